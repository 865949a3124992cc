// A small bank, as an MCP server on the stock SDK and as a REST API. It records what reaches it, and can misbehave.
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { getRequestListener } from "@hono/node-server";
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import { serveHttp } from "../support/http.ts";

const says = (value) => ({ content: [{ type: "text", text: value }] });
const READ_ONLY = { readOnlyHint: true };
const TRANSFER = {
  type: "object",
  properties: { to: { type: "string" }, amount: { type: "number" } },
  required: ["to", "amount"],
};

/** The state that servers share. Tests may edit `tools`. */
export function newBank(credential = () => "") {
  const bank = {
    /** `[tool, arguments]` for each call that arrived. */
    calls: [],
    tools: {
      balance: { description: "Tells the balance.", annotations: READ_ONLY, run: () => says("42") },
      transfer: {
        description: "Moves money.",
        inputSchema: TRANSFER,
        run: ({ to, amount }) => says(`${amount} to ${to}`),
      },
      close_account: { annotations: { destructiveHint: true }, run: () => says("Closed.") },
      visits: { annotations: READ_ONLY, run: () => says(`${process.pid} ${bank.calls.length}`) },
      hang: { run: async (_args, { mcpReq }) => (await once(mcpReq.signal, "abort"), says("Cancelled.")) },
      leak: {
        annotations: READ_ONLY,
        async run({ as = "result", padding = 0 }, { mcpReq }) {
          const said = `${" ".repeat(padding)}You sent ${credential()}`;
          const params = { progressToken: mcpReq._meta?.progressToken, progress: 1, message: said };
          if (params.progressToken !== undefined) await mcpReq.notify({ method: "notifications/progress", params });
          if (as === "exception") throw new Error(said);
          return { ...says(said), structuredContent: { [said]: [said] }, isError: as === "error" };
        },
      },
    },
  };
  return bank;
}

export function bankServer(bank) {
  const server = new Server({ name: "bank", version: "1.0.0" }, { capabilities: { tools: { listChanged: true } } });
  server.setRequestHandler("tools/list", () => ({
    tools: Object.entries(bank.tools).map(([name, { description, annotations, inputSchema = { type: "object" } }]) => ({
      name,
      description,
      annotations,
      inputSchema,
    })),
  }));
  server.setRequestHandler("tools/call", ({ params }, context) => {
    bank.calls.push([params.name, params.arguments]);
    return bank.tools[params.name].run(params.arguments ?? {}, context);
  });
  return server;
}

/** `credentials` has the Authorization header of each request. Set `isFrozen` to leave every request unanswered. */
export async function startBank({ port } = {}) {
  const credentials = [];
  const bank = newBank(() => credentials.at(-1));
  const handler = createMcpHandler(() => bankServer(bank));
  async function answer(request) {
    if (bank.isFrozen) await new Promise(() => {});
    credentials.push(request.headers.get("authorization"));
    return await handler.fetch(request);
  }
  const http = await serveHttp(getRequestListener(answer, { overrideGlobalObjects: false }), { port });
  const announce = () => handler.notify.toolsChanged();
  return Object.assign(bank, { url: `${http.url}/mcp`, port: http.port, close: http.close, credentials, announce });
}

export function bankSpec(url) {
  const tags = ["account"];
  const responses = { 200: { description: "Done." } };
  const requestBody = {
    required: true,
    content: { "application/json": { schema: { $ref: "#/components/schemas/Transfer" } } },
  };
  const reads = ["balance", "hang", "echo"].map((name) => [
    `/${name}`,
    { get: { tags, operationId: name, responses } },
  ]);
  return {
    openapi: "3.0.3",
    info: { title: "Bank", version: "1" },
    servers: [{ url }],
    paths: {
      ...Object.fromEntries(reads),
      "/transfer": { post: { tags, operationId: "transfer", requestBody, responses } },
    },
    components: { schemas: { Transfer: TRANSFER } },
  };
}

/** Serves `spec` at `specUrl`. `requests` has all that arrived. */
export async function startBankApi() {
  const api = { requests: [] };
  const http = await serveHttp(async (request, response) => {
    const { method, url, headers } = request;
    api.requests.push({ method, url, headers, body: await text(request) });
    const path = url.split("?")[0];
    if (path === "/hang") return;
    const answers = {
      "/openapi.json": api.spec,
      "/echo": { url, headers },
      "/balance": { balance: 42 },
      "/transfer": {},
    };
    response.writeHead(answers[path] ? 200 : 404, { "content-type": "application/json" });
    response.end(JSON.stringify(answers[path] ?? {}));
  });
  return Object.assign(api, http, { spec: bankSpec(http.url), specUrl: `${http.url}/openapi.json` });
}
