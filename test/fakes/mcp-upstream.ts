// An MCP server on the official SDK, which checks what a client sends. Its tools do the awkward things that real ones do.
import { randomUUID } from "node:crypto";
import { createServer as createTlsServer } from "node:https";
import { setTimeout as delay } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import {
  createMcpHandler,
  inputRequired,
  ProtocolError,
  Server,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { serveHttp } from "../support/http.ts";

const said = (value) => ({
  content: [{ type: "text", text: typeof value === "string" ? value : JSON.stringify(value) }],
});

/** The SDK turns this into a request of the server's own for a client of an earlier revision. */
function asking(request, question) {
  const answer = request.inputResponses?.answer;
  return answer ? said(answer) : inputRequired({ inputRequests: { answer: question } });
}

const TOOLS = {
  echo: ({ text = "" }) => said(text),
  large: ({ bytes, letter = "x" }) => said(letter.repeat(bytes / Buffer.byteLength(letter))),
  about: (_, { state }) => said({ pid: process.pid, env: process.env, cwd: process.cwd(), cancelled: state.cancelled }),
  exit: () => process.exit(3),
  refuse() {
    throw new ProtocolError(-32602, "No such city.", { city: "Atlantis" });
  },
  async work({ steps = 1, stepMs, quiet }, { request, state }) {
    request.signal.addEventListener("abort", () => state.cancelled++);
    const overlap = ++state.working;
    for (let progress = 1; progress <= steps && !request.signal.aborted; progress++) {
      const params = { progressToken: request._meta.progressToken, progress, total: steps };
      if (!quiet) await request.notify({ method: "notifications/progress", params });
      await delay(stepMs);
    }
    state.working--;
    return said({ pid: process.pid, overlap });
  },
  async log({ text }, { request }) {
    await request.log("info", text);
    return said("logged");
  },
  ask({ text }, { request }) {
    const properties = { name: { type: "string" }, size: { type: "integer", default: 3 } };
    return asking(request, inputRequired.elicit({ message: text, requestedSchema: { type: "object", properties } }));
  },
  sample({ text }, { request }) {
    const messages = [{ role: "user", content: { type: "text", text } }];
    return asking(request, inputRequired.createMessage({ messages, maxTokens: 100_000 }));
  },
  async add({ name, silently }, { state }) {
    state.names.push(name);
    if (!silently) await state.notify.toolsChanged();
    return said("added");
  },
  async touch({ uri }, { state }) {
    await state.notify.resourceUpdated(uri);
    return said("touched");
  },
};

export const TOOL_NAMES = Object.keys(TOOLS);

/** What outlives one session or request. */
export function upstreamState() {
  return { names: [...TOOL_NAMES], calls: [], subscribed: new Set(), cancelled: 0, working: 0, notify: undefined };
}

/** `pushes` says that this instance holds the client's connection, and so sends the notifications itself. */
export function createUpstream(state, { pushes = true } = {}) {
  const capabilities = { tools: { listChanged: true }, resources: { subscribe: true }, logging: {} };
  const server = new Server({ name: "upstream", version: "1.0.0" }, { capabilities });
  if (pushes) {
    state.notify = {
      toolsChanged: () => server.sendToolListChanged(),
      resourceUpdated: (uri) => server.sendResourceUpdated({ uri }),
    };
  }
  server.setRequestHandler("tools/list", ({ params }) => {
    const from = Number(params?.cursor ?? 0);
    const tools = state.names.slice(from, from + 5).map((name) => ({ name, inputSchema: { type: "object" } }));
    return { tools, nextCursor: from + 5 < state.names.length ? String(from + 5) : undefined };
  });
  server.setRequestHandler("tools/call", ({ params }, { mcpReq }) => {
    state.calls.push(params.name);
    if (!TOOLS[params.name]) throw new ProtocolError(-32602, `Unknown tool ${params.name}.`);
    return TOOLS[params.name](params.arguments ?? {}, { request: mcpReq, state });
  });
  server.setRequestHandler("resources/read", ({ params: { uri } }) => ({ contents: [{ uri, text: "A note." }] }));
  server.setRequestHandler("resources/subscribe", ({ params }) => (state.subscribed.add(params.uri), {}));
  return server;
}

/** Serves revision 2025-11-25 with sessions or, with `stateless`, 2026-07-28 alone. */
export async function serveUpstream({ stateless = false, json = false, token, tls, port } = {}) {
  const state = upstreamState();
  const sessions = new Map();
  const requests = [];
  const modern = createMcpHandler(() => createUpstream(state, { pushes: false }), { legacy: "reject" });
  if (stateless) state.notify = modern.notify;

  async function withSession(request) {
    const id = request.headers.get("mcp-session-id");
    if (id)
      return (await sessions.get(id)?.handleRequest(request)) ?? new Response("Session not found", { status: 404 });
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      enableJsonResponse: json,
      onsessioninitialized: (opened) => void (upstream.opened++, sessions.set(opened, transport)),
      onsessionclosed: (closed) => void sessions.delete(closed),
    });
    await createUpstream(state).connect(transport);
    return await transport.handleRequest(request);
  }

  const handler = getRequestListener(
    (request, { incoming }) => {
      requests.push({ headers: incoming.headers, client: tls && incoming.socket.getPeerCertificate().subject?.CN });
      const given = request.headers.get("authorization");
      if (token && given !== `Bearer ${token}`) return new Response(`Unknown credential ${given}`, { status: 401 });
      return stateless ? modern.fetch(request) : withSession(request);
    },
    { overrideGlobalObjects: false },
  );
  const http = await serveHttp(handler, {
    port,
    server: tls && createTlsServer(tls, (...exchange) => void handler(...exchange)),
  });
  const url = `${tls ? "https" : "http"}://127.0.0.1:${http.port}/mcp`;
  const upstream = { ...http, url, state, sessions, requests, opened: 0 };
  return upstream;
}
