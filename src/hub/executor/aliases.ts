import type { Tool } from "../../mcp/service.ts";

/** Executor spells an MCP tool's name in lower case with underscores. Its users' scripts and rules use that spelling. */
export function withAliases(tools: readonly Tool[]): (Tool & { alias?: string })[] {
  const counts = new Map<string, number>();
  return tools.map((tool) => {
    const stem =
      tool.name
        .toLowerCase()
        .match(/[a-z\d]+/g)
        ?.join("_") ?? "tool";
    const count = (counts.get(stem) ?? 0) + 1;
    counts.set(stem, count);
    const alias = count === 1 ? stem : `${stem}_${count}`;
    // An upstream must not choose an alias of its own: it would pass for a tool that a rule allows.
    return { ...tool, alias: alias === tool.name ? undefined : alias };
  });
}
