// The wire itself: credentials, sessions, limits and stopping.
import { request } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startFixtures } from "../fakes/fixtures/index.ts";
import { startHub } from "../support/hub.ts";
import { makeFolder, ROOT, run, serve } from "../support/talaria.ts";

const rpc = (method, params, id = 1) => ({ jsonrpc: "2.0", id, method, params });
const INITIALIZE = rpc("initialize", {
  protocolVersion: "2025-03-26",
  capabilities: {},
  clientInfo: { name: "t", version: "1" },
});
const PING = rpc("ping");
const nested = (levels) => JSON.parse("[".repeat(levels) + "]".repeat(levels));

/** Raw requests under one token. */
function wire(url, token, fixed = {}) {
  const accept = "application/json, text/event-stream";
  const base = { authorization: `Bearer ${token}`, "content-type": "application/json", accept, ...fixed };
  const post = (body, headers) =>
    fetch(url, {
      method: "POST",
      headers: { ...base, ...headers },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
  return {
    post,
    status: async (body, headers) => (await post(body, headers)).status,
    listen: () => fetch(url, { headers: base }),
    end: () => fetch(url, { method: "DELETE", headers: base }),
    as: (other) => wire(url, other, fixed),
    async open() {
      return wire(url, token, { "mcp-session-id": (await post(INITIALIZE)).headers.get("mcp-session-id") });
    },
    /** A call of revision 2026-07-28. */
    call(name, params, headers) {
      const _meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": { elicitation: {} },
      };
      const routing = { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": name };
      return post(rpc("tools/call", { name, _meta, ...params }), { ...routing, ...headers });
    },
  };
}

async function hubWithFixtures() {
  const fixtures = await startFixtures();
  onTestFinished(fixtures.close);
  const toolkits = { default: { mode: "direct", prefix: false } };
  const hub = await startHub({ integrations: { up: { url: fixtures.url } }, toolkits });
  return { hub, fixtures, client: wire(hub.urlOf(), await hub.token()) };
}

test("a toolkit needs its own token, on loopback too, and says where to get one", async () => {
  const hub = await startHub({ toolkits: { work: { include: [] } } });
  const token = await hub.token("work");
  expect(await wire(hub.urlOf("work"), token).status(INITIALIZE)).toBe(200);
  expect(await wire(hub.urlOf(), token).status(INITIALIZE)).toBe(401);
  expect(await wire(hub.urlOf("work"), token).status(INITIALIZE, { origin: "https://other.example" })).toBe(403);
  const headers = { host: "other.example", authorization: `Bearer ${token}` };
  const rebound = await new Promise((resolve) =>
    request(hub.urlOf("work"), { method: "POST", headers }, resolve).end(),
  );
  expect(rebound.resume().statusCode).toBe(403);

  const bare = await fetch(hub.urlOf("work"), { method: "POST" });
  expect(bare.status).toBe(401);
  const metadata = bare.headers.get("www-authenticate").match(/resource_metadata="(.+?)"/)[1];
  expect(await (await fetch(metadata)).json()).toMatchObject({ resource: hub.urlOf("work") });

  const unknown = await wire(hub.urlOf("wrok"), token).post(INITIALIZE);
  expect([unknown.status, (await unknown.json()).error.message]).toEqual([
    404,
    expect.stringContaining("no toolkit wrok"),
  ]);
  expect(await run(hub.home, ["hub", "stdio", "--toolkit", "wrok"])).toMatchObject({ code: 1, stdout: "" });
});

test("a session is unknown to another caller, after DELETE and after a restart", async () => {
  const hub = await startHub({});
  const client = wire(hub.urlOf(), await hub.token());
  const [ended, kept] = [await client.open(), await client.open()];
  expect(await ended.as(await hub.newToken()).status(PING)).toBe(404);
  expect(await ended.status(PING)).toBe(200);
  await ended.end();
  expect([await ended.status(PING), await kept.status(PING)]).toEqual([404, 200]);

  const stream = await kept.listen();
  expect(await hub.stop()).toBe(0);
  await stream.text();
  await startHub({}, { home: hub.home, port: hub.port });
  expect(await kept.status(PING)).toBe(404);
});

test("sessions that are left open expire or make room, but not one that listens", async () => {
  const command = [process.execPath, join(ROOT, "test/programs/short-sessions.ts")];
  const { url } = await serve(makeFolder(), ["1500"], { command });
  const alive = async () => Number(await (await fetch(`${url}/listeners`)).text());
  const listening = await wire(url, "one").open();
  const stream = await listening.listen();
  const left = [];
  for (let count = 0; count < 10; count++) left.push(await wire(url, "one").open());
  expect(await alive()).toBeLessThanOrEqual(2);

  await expect.poll(alive).toBe(1);
  expect([await left[0].status(PING), await left[9].status(PING), await listening.status(PING)]).toEqual([
    404, 404, 200,
  ]);
  await stream.body.cancel();
  await expect.poll(alive).toBe(0);
});

test("a revoked token loses its stream and its running call", async () => {
  const { hub, fixtures, client } = await hubWithFixtures();
  const stream = await (await client.open()).listen();
  const call = client.call("hang").catch(() => "cut");
  await expect.poll(() => fixtures.events).toContain("hanging");
  await hub.cli("token", "revoke", (await hub.cli("token", "list", "--json")).json()[0].id);
  expect(await call).toBe("cut");
  await stream.text();
  await expect.poll(() => fixtures.events).toContain("cancelled");
});

test("a call that waits for input goes on only for its own caller and arguments, once", async () => {
  const { hub, client } = await hubWithFixtures();
  const call = async (from, params) => await (await from.call("test_elicitation", params)).json();
  const first = { arguments: { message: "Who?" } };
  const { requestState, inputRequests } = (await call(client, first)).result;
  expect(Object.keys(inputRequests)).toEqual(["user"]);
  const again = {
    ...first,
    requestState,
    inputResponses: { user: { action: "accept", content: { username: "Ada" } } },
  };

  expect((await call(client.as(await hub.newToken()), again)).error.code).toBe(-32602);
  expect((await call(client, { ...again, arguments: { message: "Other" } })).error.code).toBe(-32602);
  expect((await call(client, again)).result.content[0].text).toContain("Ada");
  expect((await call(client, again)).error.code).toBe(-32602);
});

test("bad messages are refused with their cause, and the session goes on", async () => {
  const { client } = await hubWithFixtures();
  const session = await client.open();
  const refusal = async (answer) => [answer.status, (await answer.json()).error.message];
  const cases = [
    [session.post("{"), 400, "not valid JSON"],
    [session.post({ id: 1 }), 400, "not a valid JSON-RPC"],
    [session.post(rpc("ping", { deep: nested(200) })), 400, "100 levels"],
    [session.post(rpc("ping", { big: "x".repeat(17 * 1024 * 1024) })), 413, "16 MiB"],
    [session.post(PING, { "content-type": "text/plain" }), 415, "application/json"],
    [session.post(PING, { "mcp-protocol-version": "1999-01-01" }), 400, "2025-11-25"],
    [session.post(rpc("tools/call", { name: 7 })), 200, "name: "],
    [session.post(rpc("constructor")), 200, "no method"],
    [client.post(PING), 400, "initialize first"],
    [client.call("echo", {}, { "mcp-name": "link" }), 400, "Mcp-Name"],
    [client.call("in_region", { arguments: { region: "eu" } }, { "mcp-param-region": "us" }), 400, "Mcp-Param-Region"],
  ];
  for (const [answer, status, cause] of cases) {
    expect(await refusal(await answer)).toEqual([status, expect.stringContaining(cause)]);
  }
  const batch = await session.post([PING, { jsonrpc: "2.0", method: "notifications/initialized" }, rpc("ping", {}, 2)]);
  expect((await batch.json()).map(({ id }) => id)).toEqual([1, 2]);
});

test("hub stdio answers all that was piped to it, bad lines included, and ends with its input", async () => {
  const { hub } = await hubWithFixtures();
  const call = rpc("tools/call", { name: "echo", arguments: { text: "piped" } }, 2);
  const lines = [
    `\uFEFF${JSON.stringify(INITIALIZE)}`,
    "",
    "not JSON",
    "x".repeat(17 * 1024 * 1024),
    JSON.stringify(call),
  ];
  const { code, stdout } = await run(hub.home, ["hub", "stdio"], { input: lines.join("\r\n") });
  const answers = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(code).toBe(0);
  expect(answers.flatMap(({ error }) => error?.code ?? [])).toEqual([-32700, -32600]);
  expect(answers.find(({ id }) => id === 2).result.content[0].text).toBe("piped");
});
