// One of our own servers as a child process, with a stock MCP client on it.
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { variableOf } from "../../src/config/variables.ts";
import { connectClient, textOf } from "./hub.ts";
import { BIN, makeFolder } from "./talaria.ts";

/** The settings go in as the hub passes them, in variables. Pass the `home` of an earlier one to restart it. */
export async function startServer(name, settings, { home = makeFolder(), env = {}, args = [] } = {}) {
  const variables = Object.entries(settings).map(([key, value]) => [variableOf(name, key), String(value)]);
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [BIN, "server", name, ...args],
    cwd: home,
    env: { HOME: home, TALARIA_HOME: home, TZ: "UTC", ...Object.fromEntries(variables), ...env },
    stderr: "pipe",
  });
  const server = {
    home,
    stderr: "",
    client: undefined,
    /** The tool's structured result. Throws if it fails. */
    async call(tool, input = {}) {
      const result = await server.client.callTool({ name: tool, arguments: input });
      if (result.isError) throw new Error(`${tool} failed: ${textOf(result)}`);
      return result.structuredContent;
    },
    /** The `{code, message}` of a call that must fail. */
    async failure(tool, input = {}) {
      const result = await server.client.callTool({ name: tool, arguments: input });
      if (!result.isError) throw new Error(`${tool} did not fail: ${textOf(result)}`);
      return result.structuredContent.error;
    },
  };
  transport.stderr.on("data", (chunk) => (server.stderr += chunk));
  server.client = await connectClient(transport);
  return server;
}
