// A running hub, with tokens and stock MCP clients for it.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { onTestFinished } from "vitest";
import { makeFolder, run, serve, writeFiles } from "./talaria.ts";

/** The last revision with sessions, and the stateless one. */
export const REVISIONS = ["2025-11-25", "2026-07-28"];

/**
 * A stock client on a transport. `elicit`, `sample` and `roots` answer those requests, and declare the capability.
 * `client.heard` collects its notifications, but for progress.
 */
export async function connectClient(transport, { revision = REVISIONS[0], elicit, sample, roots } = {}) {
  const capabilities = { elicitation: elicit && { form: {} }, sampling: sample && {}, roots: roots && {} };
  const negotiation =
    revision === "2026-07-28"
      ? { versionNegotiation: { mode: { pin: revision } } }
      : { supportedProtocolVersions: [revision] };
  const client = new Client({ name: "test", version: "1.0.0" }, { capabilities, ...negotiation });
  const handlers = { "elicitation/create": elicit, "sampling/createMessage": sample, "roots/list": roots };
  for (const [method, handler] of Object.entries(handlers)) {
    if (handler) client.setRequestHandler(method, (request, context) => handler(request.params, context.mcpReq.signal));
  }
  const heard = [];
  client.fallbackNotificationHandler = async (notification) => void heard.push(notification);
  onTestFinished(() => client.close());
  await client.connect(transport);
  return Object.assign(client, { heard });
}

/** Runs `hub serve --apply` on a hub file, given as a value, if any. Pass the `home` and `port` of an earlier one to restart it. */
export async function startHub(file, { home = makeFolder(), port = 0, args = [], env } = {}) {
  if (file) writeFiles(home, { "hub.yaml": file });
  const apply = file ? ["--apply", "hub.yaml"] : [];
  const running = await serve(home, ["hub", "serve", "--port", String(port), ...apply, ...args], { env });
  const tokens = new Map();

  const hub = Object.assign(running, {
    home,
    port: Number(new URL(running.url).port),
    urlOf: (toolkit = "default") => running.url + (toolkit === "default" ? "/mcp" : `/mcp/toolkits/${toolkit}`),
    /** Runs `talaria hub ...`, and throws if it fails. */
    async cli(...words) {
      const result = await run(home, ["hub", ...words], { env });
      if (result.code !== 0) throw new Error(`hub ${words.join(" ")} failed:\n${result.stderr}`);
      return result;
    },
    async apply(changed) {
      writeFiles(home, { "hub.yaml": changed });
      await hub.cli("apply", "hub.yaml");
    },
    newToken: async (toolkit = "default") => (await hub.cli("token", "create", "--toolkit", toolkit)).stdout.trim(),
    /** The same token, and so the same caller, each time. */
    token(toolkit = "default") {
      if (!tokens.has(toolkit)) tokens.set(toolkit, hub.newToken(toolkit));
      return tokens.get(toolkit);
    },
    /** Takes the options of `connectClient`, and `token`. */
    async connect(toolkit = "default", { token, ...options } = {}) {
      const headers = { authorization: `Bearer ${token ?? (await hub.token(toolkit))}` };
      const transport = new StreamableHTTPClientTransport(new URL(hub.urlOf(toolkit)), { requestInit: { headers } });
      return await connectClient(transport, options);
    },
  });
  return hub;
}

/** The text of a tool's result. */
export function textOf(result) {
  return result.content.map((block) => block.text ?? "").join("\n");
}
