// An MCP server that does next to nothing, so that a timing shows the client's share. `large` returns text of a given size.
// With `http` it answers with JSON at /json and with an event stream at /events; `sdk` serves the official SDK instead.
import { createInterface } from "node:readline";
import { serveHttp } from "../../test/support/http.ts";

const LINE = 'A line of a "result", as tools return them: words, numbers such as 1234.\n';
const results = new Map();

function resultOf({ method, params }) {
  if (method === "initialize") {
    return JSON.stringify({
      protocolVersion: "2025-11-25",
      capabilities: { tools: {} },
      serverInfo: { name: "text", version: "1" },
    });
  }
  if (method === "tools/list") return JSON.stringify({ tools: [{ name: "large", inputSchema: { type: "object" } }] });
  if (method !== "tools/call") return undefined;
  const { bytes } = params.arguments;
  if (!results.has(bytes))
    results.set(bytes, JSON.stringify({ content: [{ type: "text", text: "".padEnd(bytes, LINE) }] }));
  return results.get(bytes);
}

function answer(text) {
  const request = JSON.parse(text);
  if (request.id === undefined) return undefined;
  const result = resultOf(request);
  const outcome = result ? `"result":${result}` : '"error":{"code":-32601,"message":"Method not found"}';
  return `{"jsonrpc":"2.0","id":${JSON.stringify(request.id)},${outcome}}`;
}

function handle(request, response) {
  if (request.method !== "POST") return void response.writeHead(405).end();
  let body = "";
  request.on("data", (chunk) => (body += chunk));
  request.on("end", () => {
    const reply = answer(body);
    if (!reply) response.writeHead(202).end();
    else if (request.url === "/json") response.writeHead(200, { "content-type": "application/json" }).end(reply);
    else response.writeHead(200, { "content-type": "text/event-stream" }).end(`event: message\ndata: ${reply}\n\n`);
  });
}

if (process.argv[2] === "stdio") {
  createInterface({ input: process.stdin }).on("line", (line) => {
    const reply = answer(line);
    if (reply) process.stdout.write(`${reply}\n`);
  });
} else if (process.argv[2] === "sdk") {
  const { serveUpstream } = await import("../../test/fakes/mcp-upstream.ts");
  console.log(`ready at ${(await serveUpstream()).url}`);
} else {
  console.log(`ready at ${(await serveHttp(handle)).url}`);
}
