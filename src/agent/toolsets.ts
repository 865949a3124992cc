// Which groups of tools a platform gets, by Hermes's keys `toolsets`, `platform_toolsets` and `agent.disabled_toolsets`.
import type { Config } from "../config/load.ts";

/** The list of a platform. The plugin's name for Discord falls back on Discord's, so that a restriction is never lost. */
function listOf(config: Config, platform: string): string[] | undefined {
  const lists = config.platform_toolsets;
  return lists[platform] ?? (platform.startsWith("discord") ? lists.discord : undefined) ?? config.toolsets;
}

/** A name such as `hermes-cli` is the bundle of all built-in toolsets. */
export function hasToolset(config: Config, platform: string, toolset: string): boolean {
  if (config.agent.disabled_toolsets.includes(toolset)) return false;
  return (
    listOf(config, platform)?.some((name) => name === toolset || name === "all" || name.startsWith("hermes-")) ?? true
  );
}

/** A list that names no MCP server admits them all, unless it says `no_mcp`. */
export function hasServer(config: Config, platform: string, server: string): boolean {
  const names = (each: string): string[] => [each, `mcp-${each}`];
  if (names(server).some((name) => config.agent.disabled_toolsets.includes(name))) return false;
  const list = listOf(config, platform) ?? [];
  if (list.includes("no_mcp")) return false;
  const isListed = (each: string): boolean => names(each).some((name) => list.includes(name));
  return isListed(server) || !["hub", ...Object.keys(config.mcp_servers)].some(isListed);
}
