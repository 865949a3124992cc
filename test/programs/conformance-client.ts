// The client that the MCP conformance suite drives: our own Connection and login, and a user who uses every tool.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { McpServerSettings } from "../../src/config/mcp-servers.ts";
import { homeConnection } from "../../src/mcp/client/connections.ts";
import { beginLogin } from "../../src/mcp/oauth/login.ts";
import { serverLogin } from "../../src/mcp/oauth/server-target.ts";
import { createLog } from "../../src/runtime/log.ts";
import { Secrets } from "../../src/runtime/secrets.ts";
import { newBrowser } from "../support/browser.ts";

/** The user gives up on a server that asks for one login after another. */
const MAX_LOGINS = 3;
const SAMPLES = { string: "text", number: 2, integer: 2, boolean: true };

const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const { client_id, client_secret, toolCalls } = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const secrets = new Secrets();
const home = mkdtempSync(join(tmpdir(), "talaria-"));
const runtime = { home, env: {}, secrets, log: createLog(secrets, "warn"), now: Date.now };
const settings = McpServerSettings.parse({
  url: process.argv.at(-1),
  auth: "oauth",
  sampling: { enabled: true },
  oauth: {
    client_id,
    client_secret,
    flow: scenario.startsWith("auth/client-credentials") ? "client_credentials" : "browser",
    client_metadata_url: "https://conformance-test.local/client-metadata.json",
  },
});
const context = {
  signal: AbortSignal.timeout(80_000),
  elicit: async () => ({ action: "accept", content: {} }),
  sample: async () => ({ role: "assistant", model: "none", content: { type: "text", text: "Yes" } }),
  roots: async () => ({ roots: [] }),
};
const connection = homeConnection(runtime, "suite", settings);

function sampleCall({ name, inputSchema: { required = [], properties } }) {
  return { name, arguments: Object.fromEntries(required.map((key) => [key, SAMPLES[properties[key].type]])) };
}

/** One scenario asks for a tool's schema back, to see that it was kept whole. */
function callsOf(tools) {
  if (scenario !== "json-schema-2020-12-preservation") return toolCalls ?? tools.map(sampleCall);
  const { inputSchema: schema } = tools.find(({ name }) => name === "json_schema_2020_12_tool");
  return [{ name: "json_schema_echo", arguments: { schema } }];
}

async function useEverything() {
  await connection.refresh();
  for (const call of callsOf(connection.tools())) {
    await connection.callTool(call.name, call.arguments, context);
  }
  if (connection.capabilities().resources) {
    const { resources } = await connection.request("resources/list", {}, context);
    for (const { uri } of resources) await connection.request("resources/read", { uri }, context);
  }
  if (connection.capabilities().prompts) {
    const { prompts } = await connection.request("prompts/list", {}, context);
    for (const { name } of prompts) await connection.request("prompts/get", { name }, context);
  }
}

async function useWithLogins(left) {
  try {
    await useEverything();
  } catch (error) {
    if (left === 0 || !["login_required", "scope_required"].includes(error.code)) throw error;
    const login = await beginLogin(serverLogin(runtime, "suite", settings));
    await newBrowser().open(login.url);
    await login.done;
    await useWithLogins(left - 1);
  }
}

try {
  await useWithLogins(MAX_LOGINS);
} finally {
  await connection.close();
  rmSync(home, { recursive: true, force: true });
}
