import type { ToolSchema } from "../model/types.ts";
import type { Tool, Toolbox } from "./tool.ts";

/** Built-in tools in front of a changing toolbox. */
export function withTools(builtIn: Tool[], rest: Toolbox): Toolbox {
  const byName = new Map(builtIn.map((tool) => [tool.schema.name, tool]));
  let last: { rest: readonly ToolSchema[]; all: ToolSchema[] } | undefined;
  return {
    ready: async () => await rest.ready?.(),
    note: () => rest.note?.(),
    schemas() {
      const current = rest.schemas();
      if (last?.rest !== current) last = { rest: current, all: [...builtIn.map((tool) => tool.schema), ...current] };
      return last.all;
    },
    resolve(name, args) {
      const tool = byName.get(name);
      return tool ? { tool, args } : rest.resolve(name, args);
    },
  };
}
