// Connections to real servers, which close with the test that opened them.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { McpServerSettings } from "../../src/config/mcp-servers.ts";
import { Connection } from "../../src/mcp/client/connection.ts";
import { createLog } from "../../src/runtime/log.ts";
import { Secrets } from "../../src/runtime/secrets.ts";
import { serveUpstream } from "../fakes/mcp-upstream.ts";
import { serveHttp } from "./http.ts";
import { makeFolder, ROOT } from "./talaria.ts";

export const UPSTREAM = join(ROOT, "test/programs/mcp-upstream.ts");

export function makeRuntime(home = makeFolder()) {
  const secrets = new Secrets();
  return { home, env: {}, secrets, log: createLog(secrets, "error"), now: Date.now };
}

export function child(...flags) {
  return { command: process.execPath, args: [UPSTREAM, ...flags] };
}

export async function startUpstream(options) {
  const upstream = await serveUpstream(options);
  onTestFinished(upstream.close);
  return upstream;
}

/** A server that breaks rules which the SDK would keep. A method's function returns its result, or answers by itself. */
export async function startSloppy(methods) {
  const all = {
    initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} } }),
    "tools/list": () => ({ tools: [] }),
    ...methods,
  };
  const server = await serveHttp(async (request, response) => {
    if (request.method !== "POST")
      return void (all[request.method]?.(request, response) ?? response.writeHead(405).end());
    const { id, method, params } = JSON.parse(await text(request));
    if (id === undefined) return void response.writeHead(202).end();
    const result = await all[method]?.(params, { id, request, response });
    if (response.headersSent || request.socket.destroyed) return;
    const outcome = result ? { result } : { error: { code: -32601, message: "Method not found" } };
    response
      .writeHead(200, { "content-type": "application/json" })
      .end(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
  });
  onTestFinished(server.close);
  return server;
}

export function connect(settings, options) {
  const connection = new Connection("weather", McpServerSettings.parse(settings), makeRuntime(), options);
  onTestFinished(() => connection.close());
  return connection;
}

export function caller(context = {}) {
  return { signal: new AbortController().signal, ...context };
}

/** The text of a tool's result. */
export async function textOf(connection, tool, args = {}, context = {}) {
  return (await connection.callTool(tool, args, caller(context))).content[0].text;
}

export async function jsonOf(...call) {
  return JSON.parse(await textOf(...call));
}

export function toolNames(connection) {
  return connection.tools().map(({ name }) => name);
}

/** A process that has ended but was not yet collected by its parent counts as gone. */
export function isRunning(pid) {
  try {
    if (process.platform !== "linux") return process.kill(pid, 0);
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
