import { loadConfig } from "../config/load.ts";
import type { McpServerSettings } from "../config/mcp-servers.ts";
import { TalariaError } from "../runtime/errors.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { suggest } from "../runtime/text.ts";

/** The settings of the server that a command names. */
export function findServer(runtime: Runtime, name: string): McpServerSettings {
  const servers = new Map(Object.entries(loadConfig(runtime).mcp_servers));
  const settings = servers.get(name);
  if (settings) return settings;
  const meant = suggest(name, servers.keys());
  const known = servers.size > 0 ? `There are: ${[...servers.keys()].join(", ")}.` : "Add it with: talaria mcp add";
  throw new TalariaError("unknown_server", `There is no server ${name} in mcp_servers.`, {
    hint: meant ? `Did you mean ${meant}?` : known,
  });
}
