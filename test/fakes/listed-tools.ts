// A stock MCP server over HTTP that offers whatever tools a test lists, and records every call.
import { getRequestListener } from "@hono/node-server";
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import { serveHttp } from "../support/http.ts";

/**
 * A tool is an MCP definition, with an optional `result`: a value, or a function of the arguments and the request.
 * `guard` sees each HTTP request first, and may return the response.
 */
export async function serveTools(tools, { capabilities = {}, port, guard } = {}) {
  const calls = [];
  const handler = createMcpHandler(() => {
    const server = new Server({ name: "listed", version: "1.0.0" }, { capabilities: { tools: {}, ...capabilities } });
    server.setRequestHandler("tools/list", () => ({
      tools: tools.map(({ result: _result, ...tool }) => ({ inputSchema: { type: "object" }, ...tool })),
    }));
    server.setRequestHandler("tools/call", ({ params }, { mcpReq }) => {
      calls.push([params.name, params.arguments]);
      const { result = { content: [{ type: "text", text: `${params.name} ran` }] } } = tools.find(
        ({ name }) => name === params.name,
      );
      return typeof result === "function" ? result(params.arguments, mcpReq) : result;
    });
    return server;
  });
  const http = await serveHttp(
    getRequestListener((request) => guard?.(request) ?? handler.fetch(request), { overrideGlobalObjects: false }),
    { port },
  );
  return { url: `${http.url}/mcp`, port: http.port, calls, close: http.close };
}
