import { hash } from "node:crypto";
import type { ToolEntry } from "../integration.ts";

/** What model APIs accept. */
const MAX_LENGTH = 64;

/** Some model APIs also want a letter or `_` first. */
export function validName(text: string): string {
  return text.replace(/[^\w-]/g, "_").replace(/^(?=[\d-])/, "_");
}

/**
 * A name for each tool. One that is too long, or that several tools would share, ends in a digest of its path, so that
 * a name never depends on the order of the tools, and never passes from one tool to another that stands beside it.
 */
export function directNames<Entry extends Pick<ToolEntry, "path" | "integration" | "name">>(
  tools: readonly Entry[],
  prefix: boolean,
): Map<string, Entry> {
  const prefixed = (tool: Entry): string => validName(`${tool.integration}_${tool.name}`);
  const digested = (tool: Entry): string =>
    `${prefixed(tool).slice(0, MAX_LENGTH - 9)}_${hash("sha256", tool.path).slice(0, 8)}`;
  const schemes = prefix ? [prefixed] : [(tool: Entry): string => validName(tool.name), prefixed];

  const names = new Map<Entry, string>();
  for (const scheme of schemes) {
    const taken = new Set(names.values());
    const unnamed = tools.filter((tool) => !names.has(tool));
    for (const [name, [tool, rival]] of Map.groupBy(unnamed, scheme)) {
      if (tool && !rival && name.length <= MAX_LENGTH && !taken.has(name)) names.set(tool, name);
    }
  }
  return new Map(tools.map((tool) => [names.get(tool) ?? digested(tool), tool]));
}
