import { describe, expect, onTestFinished, test } from "vitest";
import { freePort, serveHttp } from "../../support/http.ts";
import { caller, connect, startSloppy, startUpstream, textOf, toolNames } from "../../support/mcp-client.ts";

const EVENTS = { "content-type": "text/event-stream" };
const answer = (id, text) => JSON.stringify({ jsonrpc: "2.0", id, result: { content: [{ type: "text", text }] } });

test("a call that a stateless server holds between two rounds has an unknown outcome if the next is refused", async () => {
  const { url } = await startSloppy({
    "server/discover": () => ({ supportedVersions: ["2026-07-28"], capabilities: { tools: {} } }),
    "tools/call": ({ requestState }, { response }) =>
      requestState ? void response.writeHead(429).end() : { resultType: "input_required", requestState: "halfway" },
  });
  await expect(textOf(connect({ url }), "move")).rejects.toMatchObject({ code: "outcome_unknown" });
});

describe("sessions", () => {
  test("one that the server forgot is opened anew once for all callers, and each refused call runs once", async () => {
    const upstream = await startUpstream();
    const connection = connect({ url: upstream.url });
    await connection.request("resources/subscribe", { uri: "note://1" }, caller());
    upstream.sessions.clear();
    upstream.state.subscribed.clear();

    const texts = ["a", "b", "c", "d", "e"];
    expect(await Promise.all(texts.map((text) => textOf(connection, "echo", { text })))).toEqual(texts);
    expect(upstream.opened).toBe(2);
    expect(upstream.state.calls).toHaveLength(5);
    await expect.poll(() => [...upstream.state.subscribed]).toEqual(["note://1"]);
  });

  test("ours is ended when we leave", async () => {
    const { url, sessions } = await startUpstream();
    const connection = connect({ url });
    await connection.refresh();
    expect(sessions.size).toBe(1);
    await connection.close();
    expect(sessions.size).toBe(0);
  });
});

test.each([
  ["a cut connection", "outcome_unknown", ({ request }) => request.socket.destroy()],
  ["a stream that ends early", "outcome_unknown", ({ response }) => response.writeHead(200, EVENTS).end(": bye\n\n")],
  ["half a body", "outcome_unknown", ({ response }) => response.writeHead(200).end('{"jsonrpc":')],
  ["a proxy's 502", "outcome_unknown", ({ response }) => response.writeHead(502).end("<html>Bad gateway</html>")],
  ["a 429", "unavailable", ({ response }) => response.writeHead(429).end()],
])("after %s the call fails as %s, is not sent again, and the next one works", async (_, code, fail) => {
  let calls = 0;
  const { url } = await startSloppy({
    "tools/call": (_params, exchange) => (++calls === 1 ? fail(exchange) : { content: "fine" }),
  });
  const connection = connect({ url });
  await expect(textOf(connection, "pay")).rejects.toMatchObject({ code });
  expect(calls).toBe(1);
  expect(await textOf(connection, "pay")).toBe("fine");
});

test.each(["application/json", "text/event-stream"])("refuses %s that passes the size limit", async (type) => {
  const { url } = await startSloppy({
    "tools/call": (_params, { response }) =>
      response.writeHead(200, { "content-type": type }).end(Buffer.alloc(70_000_000, "data: x")),
  });
  await expect(textOf(connect({ url }), "all")).rejects.toMatchObject({
    code: "outcome_unknown",
    message: expect.stringContaining("larger than 64 MiB"),
  });
});

test("a stream with numbered events is resumed where it broke, without repeating the call", async () => {
  const ids = [];
  const { url } = await startSloppy({
    "tools/call": (_params, { id, response }) => (
      ids.push(id),
      response.writeHead(200, EVENTS).end("id: 7\nretry: 10\ndata:\n\n")
    ),
    GET: ({ headers }, response) =>
      headers["last-event-id"] &&
      response.writeHead(200, EVENTS).write(`data: ${answer(ids[0], `after ${headers["last-event-id"]}`)}\n\n`),
  });
  expect(await textOf(connect({ url }), "slow")).toBe("after 7");
  expect(ids).toHaveLength(1);
});

test("a server that is down at the start joins when it comes up, and again after each outage", async () => {
  const port = await freePort();
  const connection = connect({ url: `http://127.0.0.1:${port}/mcp` });
  connection.start();
  for (let outage = 0; outage < 2; outage++) {
    await expect.poll(() => connection.state).toBe("failed");
    expect(connection.problem).toMatchObject({ code: "unavailable", message: expect.stringContaining("refused") });
    const upstream = await startUpstream({ port });
    upstream.state.names = [`tool${outage}`];
    await expect.poll(() => [connection.state, ...toolNames(connection)]).toEqual(["ready", `tool${outage}`]);
    expect(await textOf(connection, "echo", { text: "up" })).toBe("up");
    await upstream.close();
  }
});

describe("tool lists", () => {
  const tool = (name) => ({ name, inputSchema: { type: "object" } });

  test("a change that the server does not announce is found at the next keep-alive", async () => {
    const connection = connect({ url: (await startUpstream()).url, keepalive_interval: 5 });
    await textOf(connection, "add", { name: "forecast", silently: true });
    expect(toolNames(connection)).not.toContain("forecast");
    await expect.poll(() => toolNames(connection)).toContain("forecast");
  });

  test.each([
    ["never advances", () => "same", 2],
    ["goes in a circle", (page) => `page${page % 3}`, 4],
    ["never ends", (page) => `page${page}`, 1000],
  ])("a cursor that %s stops the paging, with no tool listed twice", async (_, cursor, pages) => {
    let page = 0;
    const { url } = await startSloppy({
      "tools/list": () => ({ tools: [tool("a"), tool("b")], nextCursor: cursor(++page) }),
    });
    const connection = connect({ url });
    await connection.refresh();
    expect(toolNames(connection)).toEqual(["a", "b"]);
    expect(page).toBe(pages);
  });

  test("one sloppy definition or result does not cost the others", async () => {
    const tools = [
      null,
      { description: "No name" },
      { name: "bare", description: null },
      { ...tool("odd"), annotations: { readOnlyHint: "false" } },
    ];
    const { url } = await startSloppy({
      "tools/list": () => ({ tools, nextCursor: null }),
      "tools/call": () => ({ content: [{ type: "video", url: "v.mp4" }], structuredContent: { count: 1 } }),
    });
    const connection = connect({ url });
    expect(await connection.callTool("bare", {}, caller())).toEqual({
      content: [{ type: "text", text: '{"type":"video","url":"v.mp4"}' }],
      structuredContent: { count: 1 },
    });
    expect(connection.tools()).toEqual([tool("bare"), { ...tool("odd"), annotations: {} }]);
  });
});

test.each(["2024-11-05", "2025-03-26", "2025-06-18"])(
  "speaks revision %s to a server that asks for it",
  async (protocolVersion) => {
    const { url } = await startSloppy({
      initialize: () => ({ protocolVersion, capabilities: {} }),
      "tools/call": (_params, { request }) => ({ content: request.headers["mcp-protocol-version"] }),
    });
    expect(await textOf(connect({ url }), "revision")).toBe(protocolVersion);
  },
);

test("falls back to initialize when a server leaves server/discover unanswered", async () => {
  const { url } = await startSloppy({ "server/discover": () => new Promise(() => {}) });
  const connection = connect({ url, connect_timeout: 2 });
  connection.start();
  await expect.poll(() => [connection.state, connection.revision]).toEqual(["ready", "2025-06-18"]);
});

test("repeats marked arguments in headers for a stateless server, and leaves out a tool that marks them wrongly", async () => {
  const marked = (name, type) => ({
    name,
    inputSchema: { type: "object", properties: { city: { type, "x-mcp-header": "City" } } },
  });
  const { url } = await startSloppy({
    "server/discover": () => ({ supportedVersions: ["2026-07-28"], capabilities: { tools: {} } }),
    "tools/list": () => ({ tools: [marked("good", "string"), marked("bad", "object")] }),
    "tools/call": (_params, { request }) => ({ content: request.headers["mcp-param-city"] }),
  });
  const connection = connect({ url });
  expect(await textOf(connection, "good", { city: "Lyon" })).toBe("Lyon");
  expect(await textOf(connection, "good", { city: "a\r\nb" })).toBe("=?base64?YQ0KYg==?=");
  expect(toolNames(connection)).toEqual(["good"]);
});

test("sends the static headers with every request, and to no other origin", async () => {
  const { url, requests } = await startUpstream({ token: "right-token" });
  const headers = { Authorization: "Bearer right-token" };
  const connection = connect({ url, headers, identity_header: { name: "X-User", value: "ann" } });
  await textOf(connection, "echo");
  await connection.close();
  expect(new Set(requests.map((request) => `${request.headers.authorization} ${request.headers["x-user"]}`))).toEqual(
    new Set(["Bearer right-token ann"]),
  );

  const elsewhere = await startUpstream();
  const sender = await serveHttp((request, response) => {
    if (request.url === "/sse") response.writeHead(200, EVENTS).write(`event: endpoint\ndata: ${elsewhere.url}\n\n`);
    else response.writeHead(307, { location: elsewhere.url }).end();
  });
  onTestFinished(sender.close);
  await expect(connect({ url: sender.url, headers }).refresh()).rejects.toMatchObject({
    hint: expect.stringContaining(elsewhere.url),
  });
  await expect(connect({ url: `${sender.url}/sse`, transport: "sse", headers }).refresh()).rejects.toThrow(
    "another origin",
  );
  expect(elsewhere.requests).toEqual([]);
});
