// The one light client with which every contender is measured.
import { Agent, request } from "node:http";
import { atEnd } from "../harness.ts";

const STATELESS = "2026-07-28";
const agent = new Agent({ keepAlive: true, timeout: 4000 });

/** Resolves to the JSON of a successful answer, be it plain or the last event of a stream. */
export function send(url, { body, headers } = {}) {
  return new Promise((resolve, reject) => {
    const method = body ? "POST" : "GET";
    const sent = { "content-type": "application/json", accept: "application/json, text/event-stream", ...headers };
    const outgoing = request(url, { method, agent, headers: sent }, (response) => {
      let text = "";
      response.setEncoding("utf8").on("data", (piece) => (text += piece));
      response.on("end", () => {
        if (response.statusCode >= 300) return reject(new Error(`${url} answered ${response.statusCode}: ${text}`));
        const isStream = response.headers["content-type"]?.includes("text/event-stream");
        const last = isStream ? text.slice(text.lastIndexOf("\ndata:") + "\ndata:".length) : text;
        resolve({ headers: response.headers, json: last && JSON.parse(last) });
      });
    });
    outgoing.on("error", reject).end(body && JSON.stringify(body));
  });
}

/** Opens a session of revision 2025-11-25, and returns a function that calls a tool in it. */
export async function connect(url, token = "none") {
  atEnd(() => agent.destroy());
  const headers = { authorization: `Bearer ${token}` };
  let id = 0;
  const post = (message) => send(url, { headers, body: { jsonrpc: "2.0", ...message } });
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "bench", version: "1" } };
  const session = (await post({ id: ++id, method: "initialize", params })).headers["mcp-session-id"];
  Object.assign(headers, { "mcp-protocol-version": params.protocolVersion }, session && { "mcp-session-id": session });
  await post({ method: "notifications/initialized" });

  return async (name, args) =>
    resultOf(name, await post({ id: ++id, method: "tools/call", params: { name, arguments: args } }));
}

/** A function that calls a tool as a client of revision 2026-07-28 does. */
export function stateless(url, token = "none") {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": STATELESS,
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const headers = { authorization: `Bearer ${token}`, "mcp-protocol-version": STATELESS, "mcp-method": "tools/call" };
  return async (name, args) => {
    const body = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args, _meta } };
    return resultOf(name, await send(url, { headers: { "mcp-name": name, ...headers }, body }));
  };
}

function resultOf(tool, { json }) {
  if (!json.result || json.result.isError) throw new Error(`${tool} failed: ${JSON.stringify(json).slice(0, 2000)}`);
  return json.result;
}

/** A function that runs a script through `execute`, and resolves to what it returns. */
export function executor(call) {
  return async (code) => (await call("execute", { code })).structuredContent.result;
}
