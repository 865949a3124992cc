import type { ToolSchema } from "../model/types.ts";
import type { Tool, Toolbox } from "./tool.ts";

/** Built-in tools in front of another toolbox. Both may change as the settings do. */
export function withTools(builtIn: () => Tool[], rest: Toolbox): Toolbox {
  let last: readonly ToolSchema[] = [];
  return {
    ready: async () => await rest.ready?.(),
    note: () => rest.note?.(),
    schemas() {
      const current = [...builtIn().map(({ schema }) => schema), ...rest.schemas()];
      if (current.length !== last.length || current.some((schema, index) => schema !== last[index])) last = current;
      return last;
    },
    resolve(name, args) {
      const tool = builtIn().find(({ schema, aliases }) => schema.name === name || aliases?.includes(name));
      return tool ? { tool, args } : rest.resolve(name, args);
    },
  };
}

/** Whether other ways to a file of the workspace, such as sending it, are open to a turn. */
export function readsWorkspace(toolbox: Toolbox): boolean {
  return ["read_file", "terminal"].some((name) => toolbox.resolve(name, {}) !== undefined);
}
