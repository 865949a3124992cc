import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { hubFor, sendJson, specOf, startApi } from "../support/api.ts";
import { textOf } from "../support/hub.ts";
import { makeFolder, run } from "../support/talaria.ts";

const KEY = "key-0123456789abcdef";
const STRING = { type: "string" };
const FILE = { type: "string", format: "binary" };
const operation = (operationId, more = {}) => ({ operationId, tags: ["t"], responses: {}, ...more });
const parameter = (name, place, more = {}) => ({ name, in: place, schema: {}, ...more });
const taking = (type, schema, more = {}) => ({
  requestBody: { required: true, content: { [type]: { schema, ...more } } },
});
const bytes = (content, more = {}) => ({ encoding: "base64", data: Buffer.from(content).toString("base64"), ...more });

async function setUp(paths, { routes = {}, settings = {}, spec = {} } = {}) {
  const api = await startApi({ "/spec.json": specOf(paths, { servers: [{ url: "/v1" }], ...spec }), ...routes });
  const hub = await hubFor({ openapi: `${api.url}/spec.json`, ...settings });
  const sent = async (name, args) => {
    const result = await hub.call(name, args);
    expect(result.isError, textOf(result)).toBeFalsy();
    return api.last();
  };
  const refusal = async (name, args) => {
    const before = api.requests.length;
    const result = await hub.call(name, args);
    expect(api.requests).toHaveLength(before);
    return textOf(result);
  };
  return { api, hub, sent, refusal };
}

test("writes parameters in every style", async () => {
  const list = ["a", "b,c"];
  const map = { R: 1, G: "x y" };
  const cases = [
    ["query", "form", true, list, "/v1/0?c=a&c=b%2Cc"],
    ["query", "form", false, list, "/v1/1?c=a,b%2Cc"],
    ["query", "form", true, map, "/v1/2?R=1&G=x%20y"],
    ["query", "form", false, map, "/v1/3?c=R,1,G,x%20y"],
    ["query", "spaceDelimited", false, list, "/v1/4?c=a%20b%2Cc"],
    ["query", "pipeDelimited", false, list, "/v1/5?c=a%7Cb%2Cc"],
    ["query", "deepObject", true, { a: { b: false } }, "/v1/6?c%5Ba%5D%5Bb%5D=false"],
    ["path", "simple", false, list, "/v1/7/a,b%2Cc"],
    ["path", "simple", true, map, "/v1/8/R=1,G=x%20y"],
    ["path", "label", true, list, "/v1/9/.a.b%2Cc"],
    ["path", "matrix", false, map, "/v1/10/;c=R,1,G,x%20y"],
    ["path", "matrix", true, list, "/v1/11/;c=a;c=b%2Cc"],
  ];
  const paths = Object.fromEntries(
    cases.map(([place, style, explode], index) => [
      place === "path" ? `/${index}/{c}` : `/${index}`,
      { get: operation(`style${index}`, { parameters: [parameter("c", place, { style, explode })] }) },
    ]),
  );
  const filter = { name: "filter", in: "query", content: { "application/json": { schema: { type: "object" } } } };
  paths["/mixed/{id}"] = {
    parameters: [parameter("id", "path")],
    get: operation("mixed", {
      parameters: [parameter("id", "query"), parameter("X-Ids", "header"), parameter("c", "cookie"), filter],
    }),
  };
  const { sent } = await setUp(paths);
  for (const [index, [, , , c, url]] of cases.entries()) expect((await sent(`t.style${index}`, { c })).url).toBe(url);
  expect(await sent("t.mixed", { id: 0, query_id: 2, "X-Ids": [1, 2], c: "a; b", filter: { a: 1 } })).toMatchObject({
    url: "/v1/mixed/0?id=2&filter=%7B%22a%22%3A1%7D",
    headers: { "x-ids": "1,2", cookie: "c=a%3B%20b" },
  });
});

test("sends JSON, form, multipart, text and binary bodies", async () => {
  const upload = {
    type: "object",
    properties: { files: { type: "array", items: FILE }, note: STRING, meta: { type: "object" } },
  };
  const { sent, refusal } = await setUp({
    "/json": { delete: operation("json", taking("application/json", { type: "object" })) },
    "/form": {
      post: operation(
        "form",
        taking(
          "application/x-www-form-urlencoded",
          { type: "object" },
          { encoding: { deep: { style: "deepObject" } } },
        ),
      ),
    },
    "/multipart": { post: operation("multipart", taking("multipart/form-data", upload)) },
    "/text": { post: operation("text", taking("text/plain", STRING)) },
    "/binary": { put: operation("binary", taking("application/octet-stream", FILE)) },
  });
  expect(String((await sent("t.json", { body: { name: "é" } })).body)).toBe('{"name":"é"}');
  expect(String((await sent("t.form", { body: { a: "1&2", b: [1, 2], deep: { k: "v" } } })).body)).toBe(
    "a=1%262&b=1&b=2&deep%5Bk%5D=v",
  );
  expect(await sent("t.text", { body: "hi" })).toMatchObject({
    body: Buffer.from("hi"),
    headers: { "content-type": "text/plain" },
  });
  expect([...(await sent("t.binary", { bodyBase64: "AP8=" })).body]).toEqual([0, 255]);
  expect(await refusal("t.binary", { bodyBase64: "not base64!" })).toContain("must be base64");
  expect(await refusal("t.binary", {})).toContain("body is required");

  const files = [bytes([0, 255], { name: 'a"\r\nX: 1.png', mimeType: "image/png" }), "plain"];
  const { body, headers } = await sent("t.multipart", { body: { files, note: "n", meta: { a: 1 } } });
  const form = await new Response(body, { headers }).formData();
  const [image, plain] = form.getAll("files");
  expect([image.type, [...(await image.bytes())], await plain.text()]).toEqual(["image/png", [0, 255], "plain"]);
  expect([form.get("note"), form.get("meta")]).toEqual(["n", '{"a":1}']);
  expect(String(body)).not.toContain("\r\nX: 1");
});

test("no argument changes the host, leaves the path, adds a header or replaces a key", async () => {
  const parameters = [
    parameter("id", "path"),
    parameter("rest", "query", { allowReserved: true }),
    parameter("filter", "query"),
    ...["X-Note", "Host", "Authorization", "X-HTTP-Method-Override"].map((name) => parameter(name, "header")),
  ];
  const paths = {
    "/items/{id}": { get: operation("get", { parameters }) },
    "/files/{+path}": { get: operation("file") },
  };
  const { sent, refusal } = await setUp(paths, { settings: { query: { key: KEY } } });
  for (const id of ["..", ".", "../admin", "a\\..\\b", "%2e%2e", "..;x", ""])
    expect(await refusal("t.get", { id })).toContain("invalid_tool_arguments");
  expect(await refusal("t.file", { path: "a/../../admin" })).toContain("segment");
  expect(await refusal("t.get", { id: 1, "X-Note": "a\r\nX-Other: 1" })).toContain("one line");
  for (const name of ["Host", "Authorization", "X-HTTP-Method-Override", "server"]) {
    expect(await refusal("t.get", { id: 1, [name]: "x" })).toContain("not a known key");
  }
  expect((await sent("t.get", { id: "//other/a?b#c", rest: "a/b&admin=1#", filter: { key: "mine" } })).url).toBe(
    `/v1/items/%2F%2Fother%2Fa%3Fb%23c?rest=a/b%26admin%3D1%23&key=${KEY}`,
  );
  expect((await sent("t.file", { path: "a b/.env..bak" })).url).toBe(`/v1/files/a%20b/.env..bak?key=${KEY}`);
});

test("credentials go to the integration's origin alone, and never come back", async () => {
  const other = await startApi({ "/upload": (response) => sendJson(response, 401, {}) });
  const api = await startApi({
    "/echo": (response, seen) =>
      sendJson(response, 400, { message: `${seen.url} ${seen.headers.authorization} ${seen.headers["x-key"]}` }),
    "/away": (response) => response.writeHead(302, { location: `${other.url}/file` }).end(),
  });
  const paths = {
    "/echo": { get: operation("echo") },
    "/away": { get: operation("away") },
    "/upload": { post: operation("upload", { servers: [{ url: other.url }] }) },
  };
  const variables = { port: { default: "1" } };
  other.routes["/spec.json"] = specOf(paths, { servers: [{ url: "http://127.0.0.1:{port}", variables }] });
  const hub = await hubFor({
    openapi: `${other.url}/spec.json`,
    server_variables: { port: api.port },
    headers: { "X-Key": KEY },
    query: { key: KEY },
    basic: { username: "me", password: "pass-0123456789" },
  });
  const basic = btoa("me:pass-0123456789");
  const echoed = JSON.stringify(await hub.call("t.echo"));
  expect(api.last()).toMatchObject({
    url: `/echo?key=${KEY}`,
    headers: { authorization: `Basic ${basic}`, "x-key": KEY },
  });
  expect(echoed).toContain("key=[secret] Basic [secret] [secret]");
  expect((await hub.call("t.away")).structuredContent).toEqual({ location: `${other.url}/file` });
  expect(textOf(await hub.call("t.upload"))).toContain("credential_origins");
  expect(other.requests.map(({ url }) => url)).toEqual(["/spec.json", "/upload"]);
  expect(JSON.stringify(other.requests) + echoed).not.toMatch(new RegExp(`${KEY}|${basic}`));
});

test("gives JSON, text, files and event streams as they came", async () => {
  const answer = (type, body) => (response) =>
    response.writeHead(200, { "content-type": type, "set-cookie": "s=1" }).end(body);
  const routes = {
    "/v1/list": answer("application/json", '\uFEFF[{"id":9007199254740993,"n":1.5}]'),
    "/v1/latin": answer("text/plain; charset=iso-8859-1", Buffer.from("é", "latin1")),
    "/v1/image": answer("image/png", Buffer.from([137, 0])),
    "/v1/archive": answer("application/zip", Buffer.from([80, 0])),
    "/v1/empty": (response) => response.writeHead(204).end(),
    "/v1/events": (response) => response.writeHead(200, { "content-type": "text/event-stream" }).write("data: 1\n\n"),
  };
  const names = Object.keys(routes).map((path) => path.slice(4));
  const { hub } = await setUp(Object.fromEntries(names.map((name) => [`/${name}`, { get: operation(name) }])), {
    routes,
  });
  const [list, latin, image, archive, empty, events] = await Promise.all(names.map((name) => hub.call(`t.${name}`)));
  expect(textOf(list)).toBe('[{"id":"9007199254740993","n":1.5}]');
  expect(list._meta["talaria/http"].headers).not.toHaveProperty("set-cookie");
  expect(textOf(latin)).toBe("é");
  expect(image.content).toEqual([{ type: "image", mimeType: "image/png", data: "iQA=" }]);
  expect(archive.content[0].resource).toMatchObject({ mimeType: "application/zip", blob: "UAA=" });
  expect(empty._meta["talaria/http"].status).toBe(204);
  expect(textOf(events)).toBe("data: 1\n\n");
});

test("each way of failing has its code", async () => {
  const routes = {
    "/v1/missing": (response) => sendJson(response, 404, { errors: [{ detail: "No such thing" }] }),
    "/v1/busy": (response) => sendJson(response, 429, {}, { "retry-after": "7" }),
    "/v1/refused": (response) => response.writeHead(401).end(),
    "/v1/silent": () => {},
    "/v1/stalled": (response) => response.writeHead(200).write("a"),
    "/v1/cut": (response) => response.destroy(),
    "/v1/huge": (response) => response.end(Buffer.alloc(2 * 1024 * 1024)),
  };
  const names = Object.keys(routes).map((path) => path.slice(4));
  const paths = Object.fromEntries(names.map((name) => [`/${name}`, { get: operation(name) }]));
  const { hub, api } = await setUp(paths, { routes, settings: { timeout: 2, max_response_mb: 1 } });
  const results = await Promise.all(names.map((name) => hub.call(`t.${name}`)));
  expect(results.map((result) => /^\w+/.exec(textOf(result))[0])).toEqual([
    "upstream_http_error",
    "upstream_http_error",
    "connection_rejected",
    "upstream_response_headers_timeout",
    "upstream_response_body_timeout",
    "upstream_outcome_unknown",
    "response_too_large",
  ]);
  expect(results[0].structuredContent.error).toMatchObject({ status: 404, message: "No such thing", retryable: false });
  expect(results[1].structuredContent.error.retryable).toBe(true);
  expect(textOf(results[1])).toContain("Retry-After: 7");
  await api.close();
  await expect.poll(async () => textOf(await hub.call("t.missing"))).toContain("upstream_unavailable");
});

test("a wrongly typed body is refused before it is sent, and a direct client gets the schemas it refers to", async () => {
  const node = {
    type: "object",
    properties: { size: { type: "integer", nullable: true }, next: { $ref: "#/components/schemas/Node" } },
  };
  const paths = {
    "/nodes": { post: operation("add", taking("application/json", { $ref: "#/components/schemas/Node" })) },
  };
  const { hub, sent, refusal } = await setUp(paths, { spec: { components: { schemas: { Node: node } } } });
  expect(await refusal("t.add", { body: { next: { size: "big" } } })).toContain(
    'body.next.size must be integer or null, not "big"',
  );
  await sent("t.add", { body: { next: { size: null } } });
  const { tools } = await hub.client.listTools();
  expect(tools[0].inputSchema.$defs.Node.properties.next).toEqual({ $ref: "#/$defs/Node" });
});

test("without the schema check, a body goes as given and the path is still guarded", async () => {
  const paths = { "/items/{id}": { post: operation("set", taking("application/json", { type: "object" })) } };
  const { sent, refusal } = await setUp(paths, { settings: { check_arguments: false } });
  expect(String((await sent("t.set", { id: 1, body: [null] })).body)).toBe("[null]");
  expect(await refusal("t.set", { id: ".." })).toContain("segment");
  expect(await refusal("t.set", {})).toContain("id must not be empty");
});

test("names tools as Executor does, and asks before any that may act", async () => {
  const paths = {
    "/repos/{repo}/issues": {
      get: { operationId: "issues/list-for-repo", tags: ["issues"] },
      post: { operationId: "issues/create", tags: ["issues"] },
    },
    "/api/v1/dns": { get: { operationId: "getDNSRecords" } },
    "/api/v2/dns": { get: { operationId: "getDNSRecords" } },
    "/api/users/{id}": { get: {}, delete: { tags: ["User Admin"] }, trace: {} },
    "/api/apps/{id}/restart": { get: { operationId: "bounce" } },
    "/api/apps/{id}/hook": { get: { operationId: "hook", summary: "Trigger a deployment" } },
    "/api/apps/{id}/updates": { get: { operationId: "pending" } },
  };
  const home = makeFolder({ "spec.json": JSON.stringify(specOf(paths)) });
  expect((await run(home, ["hub", "add", "x", "spec.json"])).stderr).toContain("does not say at which host");
  await run(home, ["hub", "add", "x", "spec.json", "--base-url", "http://127.0.0.1:9"]);
  const tools = (await run(home, ["hub", "tools", "--json"])).json();
  expect(Object.fromEntries(tools.map(({ path, policy }) => [path, policy]))).toEqual({
    "x.issues.listForRepo": "allow",
    "x.issues.create": "ask",
    "x.dns.v1.getDnsRecords": "allow",
    "x.dns.v2.getDnsRecords": "allow",
    "x.users.getUsersById": "allow",
    "x.userAdmin.deleteUsersById": "ask",
    "x.apps.bounce": "ask",
    "x.apps.hook": "ask",
    "x.apps.pending": "allow",
  });
  expect((await run(home, ["hub", "describe", "x.org.main.users.getApiUsersId"])).stdout).toContain("getUsersById");
});

test.each(["/docs", "/openapi.json"])("knows a spec at %s for one, and finds the API beside it", async (path) => {
  const api = await startApi({ [path]: specOf({ "/pets": { get: operation("list") } }) });
  const home = makeFolder();
  expect((await run(home, ["hub", "add", "x", api.url + path])).stdout).toContain("1 tool, 1 allowed");
  await run(home, ["hub", "call", "x.t.list"]);
  expect(api.last().url).toBe("/pets");
});

test("reads Swagger 2, gzipped, with a BOM and CRLF", async () => {
  const api = await startApi();
  const list = { type: "array", items: STRING };
  const parameters = [
    { name: "csv", in: "query", ...list },
    { name: "tsv", in: "query", ...list, collectionFormat: "tsv" },
    { name: "page[limit]", in: "query", type: "integer" },
    { name: "tags", in: "formData", ...list },
    { name: "photo", in: "formData", type: "file" },
  ];
  const paths = { "/pets": { post: operation("add", { consumes: ["multipart/form-data"], parameters }) } };
  const spec = stringify({ swagger: 2.0, host: `127.0.0.1:${api.port}`, basePath: "/v2", schemes: ["http"], paths });
  const home = makeFolder({ "spec.yaml.gz": gzipSync(`\uFEFF${spec.replaceAll("\n", "\r\n")}`) });
  const hub = await hubFor({ openapi: "./spec.yaml.gz" }, { home });
  await hub.call("t.add", {
    csv: ["a", "b"],
    tsv: ["a", "b"],
    "page[limit]": 5,
    body: { tags: ["x", "y"], photo: bytes("img") },
  });
  const { url, body, headers } = api.last();
  expect(url).toBe("/v2/pets?csv=a,b&tsv=a%09b&page%5Blimit%5D=5");
  const form = await new Response(body, { headers }).formData();
  expect([form.getAll("tags"), await form.get("photo").text()]).toEqual([["x,y"], "img"]);
});

test("reads a spec that is split over several files", async () => {
  const api = await startApi({
    "/docs/paths/pets.json": { post: operation("add", taking("application/json", { $ref: "../schemas.json#/Pet" })) },
    "/docs/schemas.json": { Pet: { type: "object", properties: { tag: { $ref: "#/Tag" } } }, Tag: { enum: ["cat"] } },
  });
  const other = await startApi();
  const paths = { "/pets": { $ref: "paths/pets.json" }, "/far": { $ref: `${other.url}/far.json` } };
  api.routes["/docs/spec.json"] = specOf(paths);
  const hub = await hubFor({ openapi: `${api.url}/docs/spec.json` });
  expect(textOf(await hub.call("t.add", { body: { tag: "dog" } }))).toContain('body.tag must be "cat"');
  expect(other.requests).toEqual([]);
});

test.each([
  ["page.json", "<!doctype html><title>Docs</title>", "is a web page"],
  ["cut.json", '{"openapi": "3.0.0", "paths": {', "not valid JSON or YAML"],
  ["empty.yaml", "openapi: 3.1.0\npaths: {}", "describes no operation"],
  ["other.json", '{"name": "package"}', "is not an OpenAPI 3 or Swagger 2 spec"],
])("says what is wrong with %s", async (name, content, problem) => {
  const { code, stderr } = await run(makeFolder({ [name]: content }), ["hub", "add", "x", name, "--kind", "openapi"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining(problem)]);
});
