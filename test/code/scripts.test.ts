import { expect, onTestFinished, test } from "vitest";
import { PIXEL } from "../fakes/fixtures/tools.ts";
import { serveHttp } from "../support/http.ts";
import { textOf } from "../support/hub.ts";
import { makeFolder } from "../support/talaria.ts";
import { startScripting } from "./support.ts";

test("runs TypeScript in each form that models write", async () => {
  const client = await (await startScripting()).connect();
  const forms = [
    "const n: number = 40; enum E { A = 2 } interface I { n: number } return n + E.A;",
    "```ts\nreturn 42 as number;\n```",
    "Here is the script:\n```typescript\r\nreturn 42;\r\n```\nIt is short.",
    "async () => { return 42; }",
    "// The answer\nasync (): Promise<number> => 42;",
    "async function main() { return 42; }",
    "async function main() { return 21; }\nreturn (await main()) * 2;",
    "export default async function () { return 42; }",
    "(async () => 42)()",
    "const page = `\n\\`\\`\\`js\nreturn 1\n\\`\\`\\`\n`; return page.length + 22; // no newline",
    "/*\n```\nreturn 1\n```\n*/ return 42",
    "return Number(atob(btoa('42')))",
  ];
  for (const code of forms) expect({ code, ...(await client.execute(code)) }).toMatchObject({ code, result: 42 });
  expect(await client.execute("")).toEqual({ status: "completed", result: null, logs: [] });
});

test("gives scripts Executor's envelopes, by short and by four-part paths", async () => {
  const api = await serveHttp((request, response) => {
    const status = request.url === "/pets/7" ? 200 : 404;
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify({ url: request.url }));
  });
  onTestFinished(api.close);
  const parameters = [{ name: "id", in: "path", required: true, schema: { type: "integer" } }];
  const paths = { "/pets/{id}": { get: { operationId: "getPet", tags: ["pets"], parameters, responses: {} } } };
  const folder = makeFolder({ "spec.yaml": { openapi: "3.0.3", info: { title: "Zoo", version: "1" }, paths } });
  const integrations = { zoo: { openapi: `${folder}/spec.yaml`, base_url: api.url } };
  const client = await (await startScripting({ integrations })).connect();

  const { result } = await client.execute(`return {
    short: await tools.errands.look({ text: "a" }),
    long: await tools["errands.org.main.look"]({ text: "é\\u0000😀" }),
    pet: await tools.zoo.org.main.pets.getPet({ id: 7 }),
    lost: await tools.zoo.org.main.pets.getPet({ id: 8 }),
    typo: await tools.errands.lok(),
    wrong: await tools.errands.look({ text: 1 }),
    found: await tools.search({ query: "send letter", limit: 1 }),
    listed: await tools.search({ namespace: "errands.org.main", limit: 2 }),
    described: await tools.describe.tool({ path: "errands.org.main.look" }),
    integrations: await tools.executor.integrations.list(),
  }`);

  expect(result).toMatchObject({
    short: { ok: true, data: { content: [{ type: "text", text: "look done: a" }] } },
    long: { ok: true, data: { content: [{ text: "look done: é\0😀" }] } },
    pet: { ok: true, data: { url: "/pets/7" }, http: { status: 200 } },
    lost: { ok: false, error: { code: "upstream_http_error", status: 404 } },
    typo: { ok: false, error: { code: "tool_not_found", details: { suggestions: ["errands.look"] } } },
    wrong: { ok: false, error: { code: "invalid_tool_arguments" } },
    found: { items: [{ path: "errands.send", name: "send", integration: "errands" }], hasMore: false },
    listed: { items: [{ path: "errands.erase" }, { path: "errands.look" }], total: 3, hasMore: true, nextOffset: 2 },
    described: { path: "errands.look", inputTypeScript: expect.stringContaining("text?: string") },
    integrations: {
      items: [
        { id: "errands", kind: "mcp", toolCount: 3 },
        { id: "zoo", kind: "openapi", toolCount: 1 },
      ],
    },
  });
  expect(textOf(await client.callTool({ name: "skills", arguments: { name: "execute" } }))).toContain("tools.search");
});

test("a script reaches no hidden tool, no management tool and nothing of the host", async () => {
  const rig = await startScripting({
    toolkit: { exclude: ["errands.erase"] },
    policies: [{ match: "errands.send", action: "block" }],
  });
  const client = await rig.connect();
  const { result } = await client.execute(`return {
    codes: (await Promise.all([
      tools.errands.erase(), tools.errands.send(), tools.executor.coreTools.policies.create({ pattern: "*" }),
    ])).map(({ error }) => error.code),
    found: (await tools.search({ query: "errands erase folder send letter" })).items.map(({ path }) => path),
    described: await tools.describe.tool({ path: "errands.send" }),
    globals: Function("return [typeof process, typeof require, typeof std, typeof os]")(),
    imported: await import("node:fs").then(() => "yes", () => "no"),
  }`);

  expect(result).toMatchObject({
    codes: ["tool_not_found", "tool_blocked", "tool_not_found"],
    found: ["errands.look"],
    described: { error: { code: "tool_not_found", suggestions: [] } },
    globals: ["undefined", "undefined", "undefined", "undefined"],
    imported: "no",
  });
  expect((await client.execute("await fetch('/')")).error).toContain("fetch is not available");
  expect(rig.made()).toEqual([]);
});

test("nothing of one script is left for the next", async () => {
  const client = await (await startScripting()).connect();
  const dirty = `globalThis.kept = Array.from({ length: 20000 }, (_, n) => ({ ["key" + n]: Symbol.for("s" + n) }));
    Object.prototype.polluted = 1; Array.prototype.map = () => "broken"; JSON.parse = null; globalThis.tools = null;
    return Math.random();`;
  const clean = `const { ok } = await tools.errands.look({ text: "a" });
    return [typeof kept, typeof {}.polluted, [1].map((n) => n + 1), JSON.parse("3"), ok];`;
  const randoms = new Set();
  for (let round = 0; round < 5; round++) {
    randoms.add((await client.execute(dirty)).result);
    expect((await client.execute(clean)).result).toEqual(["undefined", "undefined", [2], 3, true]);
  }
  expect([...randoms].filter((random) => random >= 0 && random < 1)).toHaveLength(5);
});

test("an error names the script's own line and nothing of the server", async () => {
  const client = await (await startScripting()).connect();
  const errors = {
    "type T = {\n  a: 1;\n};\nconst t: any = null;\nt.a.b;": /^TypeError: [^\n]* \(line 5\)$/,
    "```ts\nawait tools.errands.look({});\nthrow new Error('no');\n```": /^Error: no \(line 3\)$/,
    "const a = 1;\nconst = 2;": /^SyntaxError: [^\n]* \(line 2\)$/,
    "let a;\n\nlet a;": /^SyntaxError: [^\n]* \(line 3\)$/,
    "\nawait tools.search({ limit: -1 });": /^Error: limit must be a number from 1. \(line 2\)$/,
    "\nfunction down() { return down() + 1; }\ndown();": /^InternalError: stack overflow \(line 2\)$/,
    "throw { why: 1 }": /^Uncaught {"why":1}$/,
    "const a = {}; a.a = a; return a;": /^TypeError: circular reference$/,
    "await new Promise(() => {});": /^The script waits for a promise/,
    "Object.keys(tools)": /Use tools.search/,
  };
  for (const [code, pattern] of Object.entries(errors)) {
    const { status, error, reply } = await client.execute(code);
    expect(error).toMatch(pattern);
    expect([status, reply.isError]).toEqual(["error", true]);
  }
  expect(await client.execute("console.warn('a', { b: 1 }); null.x")).toMatchObject({ logs: ['[warn] a {"b":1}'] });
});

test("the returned value stays in the text beside what is emitted", async () => {
  const client = await (await startScripting()).connect();
  const { emitted, reply } = await client.execute(`
    emit({ n: 1 });
    emit({ _tag: "ToolFile", mimeType: "image/png", encoding: "base64", data: "${PIXEL}", byteLength: 70 });
    emit({ type: "image", mimeType: "image/png", data: "not base64" });
    return "the result";`);

  expect(emitted).toBe(3);
  expect(reply.content).toEqual([
    { type: "text", text: '{"n":1}' },
    { type: "image", mimeType: "image/png", data: PIXEL },
    { type: "text", text: expect.stringContaining("not base64") },
    { type: "text", text: "the result" },
  ]);
});

test("a call that the script did not await is still made", async () => {
  const rig = await startScripting();
  const code = `["a", "b"].forEach(async (text) => { await tools.errands.look({ text }); await tools.errands.send({ text }); });`;
  expect(await (await rig.connect()).execute(code)).toMatchObject({ status: "completed" });
  expect(rig.made().sort()).toEqual(["look a", "look b", "send a", "send b"]);
});
