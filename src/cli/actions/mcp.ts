import type { Command } from "commander";
import { loadConfig } from "../../config/load.ts";
import type { McpServerSettings } from "../../config/mcp-servers.ts";
import { placeholdersIn } from "../../hub/placeholders.ts";
import type { Connection } from "../../mcp/client/connection.ts";
import { homeConnection } from "../../mcp/client/connections.ts";
import { explain, TalariaError } from "../../runtime/errors.ts";
import { shorten } from "../../runtime/text.ts";
import { unlessAborted } from "../../runtime/time.ts";
import { jsonArguments } from "../arguments.ts";
import { findServer } from "../mcp-servers.ts";
import { print, printJson, printTable, say, sayProgress } from "../output.ts";
import { startRuntime, stopRequested } from "../start.ts";

/** An overview does not wait as long for one server as `mcp test` does. */
const OVERVIEW_SECONDS = 15;

interface Status {
  name: string;
  transport: "stdio" | "http" | "sse";
  target: string;
  state: string;
  revision: string | undefined;
  tools: string[];
  problem: string | undefined;
}

export async function list(command: Command): Promise<void> {
  const [name] = command.processedArgs as [string?];
  if (name !== undefined) return await listTools(command, name);
  const runtime = startRuntime(command);
  const connections = Object.entries(loadConfig(runtime).mcp_servers).map(([server, settings]) => {
    const patience = Math.min(settings.connect_timeout || Infinity, OVERVIEW_SECONDS);
    return homeConnection(runtime, server, { ...settings, connect_timeout: patience });
  });
  const statuses = await using(connections, () => Promise.all(connections.map(examine)));
  if (command.opts().json) return printJson(statuses);
  if (statuses.length === 0) return say("There are no MCP servers. Add one with: talaria mcp add");
  printTable(
    ["SERVER", "STATE", "TOOLS", "COMMAND OR URL"],
    statuses.map((status) => [status.name, status.state.replace("_", " "), String(status.tools.length), status.target]),
  );
  for (const { problem } of statuses) if (problem) say(`\n${problem}`);
}

export async function test(command: Command): Promise<void> {
  const [name] = command.processedArgs as [string];
  const runtime = startRuntime(command);
  const connection = homeConnection(runtime, name, findServer(runtime, name));
  const status = await using([connection], () => examine(connection));
  const ok = status.state === "ready";
  if (!ok) process.exitCode = 1;
  // A child is handed the placeholder itself, and often fails only at its first call.
  for (const variable of placeholdersIn(connection.settings.env)) {
    say(`warning: ${variable} is not set. Add it to the home's .env file.`);
  }
  if (command.opts().json) return printJson({ ok, ...status });
  if (!ok) return say(`Error: ${status.problem ?? `The server ${name} is disabled. Set its enabled to true.`}`);
  const count = `${status.tools.length} ${status.tools.length === 1 ? "tool" : "tools"}`;
  print(`${name} works: ${status.transport}, MCP ${status.revision}, ${count}.`);
  for (const tool of status.tools) print(`  ${tool}`);
}

export async function call(command: Command): Promise<void> {
  const [name, tool, json] = command.processedArgs as [string, string, string?];
  const args = await jsonArguments(json);
  const runtime = startRuntime(command);
  const connection = homeConnection(runtime, name, findServer(runtime, name));
  await using([connection], async (signal) => {
    const result = await connection.callTool(tool, args, {
      signal,
      progress: sayProgress,
    });
    printJson(result);
    if (result.isError) process.exitCode = 1;
  });
}

async function listTools(command: Command, name: string): Promise<void> {
  const runtime = startRuntime(command);
  const connection = homeConnection(runtime, name, findServer(runtime, name));
  await using([connection], () => connection.refresh());
  if (command.opts().json) return printJson(connection.tools());
  const rows = connection
    .tools()
    .map((tool) => [tool.name, shorten(runtime.secrets.mask(tool.description ?? ""), 100)]);
  printTable(["TOOL", "DESCRIPTION"], rows);
}

/** Children have process groups of their own, which Ctrl-C does not reach: they are closed here in every case. */
async function using<T>(connections: Connection[], work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const stop = new AbortController();
  void stopRequested().then(() => stop.abort(new TalariaError("interrupted", "Interrupted.")));
  try {
    return await unlessAborted(stop.signal, work(stop.signal));
  } finally {
    await Promise.all(connections.map((connection) => connection.close()));
  }
}

async function examine(connection: Connection): Promise<Status> {
  const { name, settings } = connection;
  const problem = settings.enabled ? await connection.refresh().then(() => undefined, explain) : undefined;
  return {
    name,
    transport: settings.url ? (settings.transport === "sse" ? "sse" : "http") : "stdio",
    target: targetOf(settings),
    state: settings.enabled ? connection.state : "disabled",
    revision: connection.revision,
    tools: connection.tools().map((tool) => tool.name),
    problem,
  };
}

function targetOf({ url, command = "", args }: McpServerSettings): string {
  return url?.replace(/\/\/[^/]*@/, "//") ?? [command, ...args].join(" ");
}
