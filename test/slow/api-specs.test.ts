// Real specs: each imports, and each of its operations gives a request that says what the spec says.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { buildSchema, execute, parse, validate } from "graphql";
import { transform } from "sucrase";
import { describe, expect, test } from "vitest";
import { parse as parseYaml } from "yaml";
import { withDefinitions } from "../../src/hub/schema/refs.ts";
import { describeTypes } from "../../src/hub/schema/typescript.ts";
import { checkArguments } from "../../src/hub/schema/validate.ts";
import { connectApi } from "../../src/hub/sources/api/call.ts";
import { importApi } from "../../src/hub/sources/api/import.ts";
import { graphQlSettings, openApiSettings } from "../../src/hub/sources/api/settings.ts";
import { makeFolder, run, TEST_DATA } from "../support/talaria.ts";

const BASE = "http://127.0.0.1:9/base";
const METHODS = ["get", "put", "post", "delete", "patch", "head", "options"];
const files = TEST_DATA ? readdirSync(join(TEST_DATA, "openapi")) : [];

function readText(path) {
  return String(path.endsWith(".gz") ? gunzipSync(readFileSync(path)) : readFileSync(path));
}

async function load(file, more = { base_url: BASE }) {
  const settings = openApiSettings.parse({ openapi: join(TEST_DATA, "openapi", file), ...more });
  const spec = JSON.parse(JSON.stringify(await importApi(settings, { folder: "." })));
  return { ...spec, api: connectApi(settings, spec), tool: (name) => spec.tools.find((tool) => tool.name === name) };
}

/** A value of the schema's shape, with all its keys at the top and only the required ones below. */
function sample(schema, definitions, depth = 0) {
  if (depth > 12 || typeof schema !== "object") return "a b";
  const inner = (part) => sample(part, definitions, depth + 1);
  if (schema.$ref) return inner(definitions[schema.$ref.split("/").pop()]);
  if (schema.const !== undefined || schema.enum?.length) return schema.const ?? schema.enum[0];
  const type = [schema.type].flat().find((name) => name !== "null");
  const parts = [...(schema.allOf ?? []), ...(schema.anyOf ?? schema.oneOf ?? []).slice(0, 1)].map(inner);
  if (type === "object" || schema.properties) {
    const names = depth === 0 ? Object.keys(schema.properties) : (schema.required ?? []);
    const own = Object.fromEntries(names.map((name) => [name, inner(schema.properties?.[name])]));
    return Object.assign({}, ...parts.filter((part) => typeof part === "object"), own);
  }
  if (type === "array") return [inner(schema.items), inner(schema.items)];
  if (parts.length > 0)
    return typeof parts[0] === "object" && !Array.isArray(parts[0])
      ? Object.assign({}, ...parts.filter((part) => typeof part === "object"))
      : parts[0];
  return { integer: schema.minimum ?? 1, number: schema.minimum ?? 1, boolean: true }[type] ?? "a b";
}

function expectTypeScript(tool, definitions) {
  const types = describeTypes({ inputSchema: tool.inputSchema, outputSchema: tool.returns }, definitions);
  const all = { _Input: types.inputTypeScript, _Output: types.outputTypeScript, ...types.typeScriptDefinitions };
  const source = Object.entries(all)
    .map(([name, type]) => `type ${name} = ${type};`)
    .join("\n");
  expect(transform(source, { transforms: ["typescript"] }).code.trim(), tool.name).toBe("");
}

describe.skipIf(!TEST_DATA)("real specs", () => {
  test.each(files)("%s gives a request for every operation", async (file) => {
    const text = readText(join(TEST_DATA, "openapi", file));
    const raw = file.includes(".json") ? JSON.parse(text) : parseYaml(text);
    const deref = (node) =>
      node?.$ref
        ? deref(
            node.$ref
              .split("/")
              .slice(1)
              .reduce((at, key) => at[key], raw),
          )
        : node;
    const { tools, definitions, api } = await load(file);
    const count = Object.values(raw.paths).flatMap((item) => METHODS.filter((method) => item[method])).length;
    expect(new Set(tools.map(({ name }) => name)).size).toBe(count);

    for (const tool of tools) {
      const { method, path } = tool.request;
      const operation = raw.paths[path][method.toLowerCase()];
      const declared = [...(raw.paths[path].parameters ?? []), ...(operation.parameters ?? [])].map(deref);
      const { bodyBase64: _bytes, ...args } = sample(tool.inputSchema, definitions);
      const request = await api.prepare(tool, args);
      const label = `${method} ${path}`;
      const valueOf = (place, name) => args[`${place}_${name}`] ?? args[name];

      expect(tool.name, label).toMatch(/^[a-z\d]\w*(\.\w+)+$/);
      expect(method === "GET" || method === "HEAD" || !tool.annotations.readOnlyHint, label).toBe(true);
      const filled = path.replace(/\{(.+?)\}/g, (_, name) => String(valueOf("path", name)));
      expect(request.url.origin + decodeURIComponent(request.url.pathname), label).toBe(BASE + filled);
      for (const parameter of declared.filter((node) => node.in === "query")) {
        const value = valueOf("query", parameter.name);
        if (typeof value === "object" && typeof value[0] !== "string" && typeof value[0] !== "number") continue;
        const explodes = raw.swagger
          ? parameter.collectionFormat === "multi"
          : (parameter.explode ?? (parameter.style ?? "form") === "form");
        const items = [value].flat().map(String);
        const expected = explodes ? items : [items.join(parameter.style === "pipeDelimited" ? "|" : ",")];
        expect(request.url.searchParams.getAll(parameter.name), `${label} ${parameter.name}`).toEqual(expected);
      }
      await expectBody(request, args, deref(operation.requestBody)?.content, declared, label);

      const alone = withDefinitions(tool.inputSchema, definitions);
      const refs = [...JSON.stringify(alone).matchAll(/"\$ref":"#\/\$defs\/(.+?)"/g)];
      expect(
        refs.filter(([, name]) => !alone.$defs[name]),
        label,
      ).toEqual([]);
      expect(() => checkArguments(tool.inputSchema, { ...args, "no such key": 1 }, definitions), label).toThrow(
        /Invalid/,
      );
      expectTypeScript(tool, definitions);
    }
  });

  async function expectBody({ method, headers, body }, args, content, declared, label) {
    const isDeclared = content !== undefined || declared.some((node) => /body|formData/.test(node.in));
    expect(method === "GET" || (body !== undefined) === isDeclared, label).toBe(true);
    if (body === undefined) return;
    const type = headers["content-type"].split(";")[0];
    expect(Object.keys(content ?? { [type]: {} }), label).toContain(type);
    const isForm = /form-data|urlencoded/.test(type);
    const sent = new Response(body, { headers });
    const read = isForm
      ? [...new Set((await sent.formData()).keys())]
      : await sent[type === "application/json" ? "json" : "text"]();
    expect(read, label).toEqual(isForm ? Object.keys(args.body) : args.body);
  }

  test.each(files)("%s is added by the command", async (file) => {
    const added = await run(makeFolder(), ["hub", "add", "api", join(TEST_DATA, "openapi", file), "--base-url", BASE]);
    expect(added.code, added.stderr).toBe(0);
  });

  test("each API is found where its spec says", async () => {
    expect((await load("open-meteo-forecast.yml", {})).baseUrl).toBe("https://api.open-meteo.com/");
    expect((await load("qdrant.json.gz", { server_variables: { hostname: "db" } })).baseUrl).toBe("http://db:6333/");
    const maps = await load("google-maps-legacy.json.gz", {});
    expect(maps.baseUrl).toBe("https://maps.googleapis.com/");
    expect(maps.warnings.join()).toContain("https://roads.googleapis.com");
    await expect(load("dockhand.json.gz", {})).rejects.toThrow("does not say at which host");
    expect((await load("spotify.yml", {})).oauth.token_url).toBe("https://accounts.spotify.com/api/token");
  });

  test("operations without ids get readable names", async () => {
    const { tool } = await load("pocket-id.swagger.yaml");
    expect(tool("users.deleteUsersById")).toMatchObject({
      alias: "users.deleteApiUsersId",
      request: { path: "/api/users/{id}" },
    });
  });

  test("a GET that deploys is not read-only", async () => {
    const { tools } = await load("dockhand.json.gz");
    const acting = tools.filter((tool) => tool.request.method === "GET" && !tool.annotations.readOnlyHint);
    const paths = acting.map(({ request }) => request.path);
    expect(paths).toEqual(expect.arrayContaining(["/api/git/stacks/{id}/webhook", "/api/git/webhook/{id}"]));
    expect(paths.length).toBeLessThan(6);
  });

  test("every field of GitHub's GraphQL schema gives a valid operation", async () => {
    const file = join(TEST_DATA, "graphql/github.graphql.gz");
    const schema = buildSchema(readText(file), { assumeValid: true });
    const settings = graphQlSettings.parse({ graphql: file, base_url: BASE });
    const spec = await importApi(settings, { folder: "." });
    const api = connectApi(settings, spec);
    const roots = [schema.getQueryType(), schema.getMutationType()];
    expect(spec.tools).toHaveLength(roots.flatMap((root) => Object.keys(root.getFields())).length);
    for (const tool of spec.tools) {
      const { select: _select, ...args } = sample(tool.inputSchema, spec.definitions);
      checkArguments(tool.inputSchema, args, spec.definitions);
      const { query, variables } = JSON.parse((await api.prepare(tool, args)).body);
      expect(validate(schema, parse(query)), query).toEqual([]);
      // A result has data only if its variables were accepted.
      expect(await execute({ schema, document: parse(query), variableValues: variables }), query).toHaveProperty(
        "data",
      );
      expectTypeScript(tool, spec.definitions);
    }
  });
});
