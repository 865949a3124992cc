// A program: the least that can be an MCP server (at /mcp) and a REST API, so that its own time hides nothing.
// It also hands out the file named by its argument, at /file.json.
import { createReadStream } from "node:fs";
import { json } from "node:stream/consumers";
import { serveHttp } from "../../test/support/http.ts";

const inputSchema = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };
const TOOLS = [
  { name: "echo", description: "Repeats a text.", inputSchema, annotations: { readOnlyHint: true } },
  { name: "write", description: "Repeats a text, and is not read-only.", inputSchema },
];
const SPEC = {
  openapi: "3.0.3",
  info: { title: "Echo", version: "1" },
  paths: {
    "/echo": {
      get: {
        operationId: "echo",
        tags: ["texts"],
        parameters: [{ name: "text", in: "query", required: true, schema: { type: "string" } }],
        responses: { 200: { description: "The text.", content: { "application/json": { schema: inputSchema } } } },
      },
    },
  },
};

const RESULTS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "echo", version: "1" },
  }),
  ping: () => ({}),
  "tools/list": () => ({ tools: TOOLS }),
  "tools/call": (params) => ({ content: [{ type: "text", text: params.arguments.text }] }),
};

const { url } = await serveHttp(async (request, response) => {
  const send = (value) => response.setHeader("content-type", "application/json").end(JSON.stringify(value));
  const [path, query] = request.url.split("?");
  if (path === "/echo") return send({ text: new URLSearchParams(query).get("text") });
  if (path === "/openapi.json") return send(SPEC);
  if (path === "/file.json")
    return createReadStream(process.argv[2]).pipe(response.setHeader("content-type", "application/json"));
  if (path !== "/mcp" || request.method !== "POST") return response.writeHead(path === "/mcp" ? 405 : 404).end();
  const { id, method, params } = await json(request);
  if (id === undefined) return response.writeHead(202).end();
  const answer = RESULTS[method]
    ? { result: RESULTS[method](params) }
    : { error: { code: -32601, message: "Unknown." } };
  send({ jsonrpc: "2.0", id, ...answer });
});
console.log(`ready at ${url}`);
