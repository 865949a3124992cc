// Which groups of tools a platform gets, by Hermes's keys `toolsets`, `platform_toolsets` and `agent.disabled_toolsets`.
import type { Config } from "../config/load.ts";

/** What a turn made on another's behalf stays within: the toolsets of each of these platforms, and each of these lists. */
export interface Limits {
  platforms: string[];
  lists: string[][];
}

/** The list of a platform. The plugin's name for Discord falls back on Discord's, so that a restriction is never lost. */
function listOf(config: Config, platform: string): string[] | undefined {
  const lists = config.platform_toolsets;
  return lists[platform] ?? (platform.startsWith("discord") ? lists.discord : undefined) ?? config.toolsets;
}

function listsOf(config: Config, platform: string, limits: Limits | undefined): string[][] {
  const ofPlatforms = [platform, ...(limits?.platforms ?? [])].map((name) => listOf(config, name));
  return [...ofPlatforms.filter((list) => list !== undefined), ...(limits?.lists ?? [])];
}

/** A name such as `hermes-cli` is the bundle of all built-in toolsets. */
export function hasToolset(config: Config, platform: string, toolset: string, limits?: Limits): boolean {
  if (config.agent.disabled_toolsets.includes(toolset)) return false;
  // A job's run decides for itself.
  if (platform === "cron" && toolset === "clarify") return false;
  return listsOf(config, platform, limits).every((list) =>
    list.some((name) => name === toolset || name === "all" || name.startsWith("hermes-")),
  );
}

/** A list that names no MCP server admits them all, unless it says `no_mcp`. */
export function hasServer(config: Config, platform: string, server: string, limits?: Limits): boolean {
  const names = (each: string): string[] => [each, `mcp-${each}`];
  if (names(server).some((name) => config.agent.disabled_toolsets.includes(name))) return false;
  return listsOf(config, platform, limits).every((list) => {
    if (list.includes("no_mcp")) return false;
    const isListed = (each: string): boolean => names(each).some((name) => list.includes(name));
    return isListed(server) || !["hub", ...Object.keys(config.mcp_servers)].some(isListed);
  });
}
