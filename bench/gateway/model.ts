// A model that answers at once. To "ping N" it says "pong N"; to "tool N" it calls a tool, then says "tooled N".
import { text as readAll } from "node:stream/consumers";
import { serveHttp } from "../../test/support/http.ts";

function deltaFor({ messages, tools = [] }) {
  const position = messages.findLastIndex(
    ({ role, content }) => role === "user" && /(ping|tool) \d/.test(JSON.stringify(content)),
  );
  if (position < 0) return { content: "Nothing to say." };
  const [, kind, number] = [...JSON.stringify(messages[position].content).matchAll(/(ping|tool) (\d+)/g)].at(-1);
  if (kind === "ping") return { content: `pong ${number}` };
  const result = messages.slice(position).find(({ role }) => role === "tool");
  if (result)
    return {
      content: JSON.stringify(result.content).includes("A line")
        ? `tooled ${number}`
        : `The tool failed: ${JSON.stringify(result.content)}`,
    };

  const direct = tools.find((tool) => tool.function.name.endsWith("_large"))?.function.name;
  // OpenClaw keeps MCP tools behind its tool search.
  const [name, args] = direct ? [direct, { bytes: 100 }] : ["tool_call", { id: "text__large", args: { bytes: 100 } }];
  return {
    tool_calls: [
      { index: 0, id: `call_${number}`, type: "function", function: { name, arguments: JSON.stringify(args) } },
    ],
  };
}

async function handle(request, response) {
  if (request.url !== "/v1/chat/completions") return response.writeHead(404).end();
  const delta = { role: "assistant", ...deltaFor(JSON.parse(await readAll(request))) };
  const event = (choice) =>
    `data: ${JSON.stringify({ id: "1", object: "chat.completion.chunk", model: "mock", choices: [{ index: 0, ...choice }] })}\n\n`;
  const finish_reason = delta.tool_calls ? "tool_calls" : "stop";
  response
    .writeHead(200, { "content-type": "text/event-stream" })
    .end(`${event({ delta })}${event({ delta: {}, finish_reason })}data: [DONE]\n\n`);
}

const { url, server } = await serveHttp((request, response) => void handle(request, response));
server.keepAliveTimeout = 600_000;
console.log(`ready at ${url}`);
