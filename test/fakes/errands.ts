// A stock MCP server over HTTP whose tools are harmless, effectful or destructive, and which records every call.
import { getRequestListener } from "@hono/node-server";
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import { serveHttp } from "../support/http.ts";

const inputSchema = { type: "object", properties: { text: { type: "string" } } };
const TOOLS = [
  { name: "look", description: "Look something up", inputSchema, annotations: { readOnlyHint: true } },
  { name: "send", description: "Send a letter", inputSchema, annotations: { destructiveHint: false } },
  { name: "erase", description: "Erase a folder", inputSchema, annotations: { destructiveHint: true } },
];

/** `during(call)` is awaited once a call has had its effect. If it returns text or content, that is the result. */
export async function startErrands() {
  const errands = {
    calls: [],
    during: undefined,
    /** Makes calls wait until the returned function is called. */
    hold() {
      const gate = Promise.withResolvers();
      errands.during = () => gate.promise;
      return () => gate.resolve();
    },
  };
  const handler = createMcpHandler(() => {
    const server = new Server({ name: "errands", version: "1.0.0" }, { capabilities: { tools: {} } });
    server.setRequestHandler("tools/list", () => ({ tools: TOOLS }));
    server.setRequestHandler("tools/call", async ({ params }, context) => {
      const call = { name: params.name, text: params.arguments?.text, signal: context.mcpReq.signal };
      errands.calls.push(call);
      const result = (await errands.during?.(call)) ?? `${call.name} done: ${call.text}`;
      return { content: typeof result === "string" ? [{ type: "text", text: result }] : result };
    });
    return server;
  });
  const http = await serveHttp(
    getRequestListener((request) => handler.fetch(request), { overrideGlobalObjects: false }),
  );
  return Object.assign(errands, { url: `${http.url}/mcp`, close: http.close });
}
