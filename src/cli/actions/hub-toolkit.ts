import type { Command } from "commander";
import { changeToolkit, createToolkit, removeToolkit, type ToolkitChanges } from "../../hub/admin/toolkits.ts";
import type { Hub } from "../../hub/hub.ts";
import { badUsage, printJson, printTable, say } from "../output.ts";
import { withHub } from "../with-hub.ts";

export const list = withHub((hub, command) => {
  const toolkits = hub.catalog.governance.toolkits.map((toolkit) => ({
    ...toolkit,
    tools: hub.toolkit(toolkit.name).tools().length,
  }));
  if (command.opts().json) return printJson(toolkits);
  printTable(
    ["NAME", "MODE", "TOOLS", "INCLUDE", "EXCLUDE"],
    toolkits.map((each) => [
      each.name,
      each.mode,
      String(each.tools),
      each.include.join(", "),
      each.exclude.join(", "),
    ]),
  );
});

export const create = withHub(async (hub, command) => {
  const [name] = command.processedArgs as [string];
  await createToolkit(hub, name, changesOf(command));
  sayHolding(hub, name);
});

export const set = withHub(async (hub, command) => {
  const [name] = command.processedArgs as [string];
  const changes = changesOf(command);
  if (Object.keys(changes).length === 0) throw badUsage("Nothing to change.", "Give --include, --exclude or --mode.");
  await changeToolkit(hub, name, changes);
  sayHolding(hub, name);
  if (hub.toolkit(name).settings.applied)
    say("It came from a file: change it there too, or the next apply undoes this.");
});

export const remove = withHub(async (hub, command) => {
  const [name] = command.processedArgs as [string];
  await removeToolkit(hub, name);
  say(`Removed the toolkit ${name}.`);
});

function changesOf(command: Command): ToolkitChanges {
  const { include, exclude, mode } = command.opts<Pick<ToolkitChanges, "include" | "exclude" | "mode">>();
  const patterns = (given: string[]): string[] => given.join(",").match(/[^,\s]+/g) ?? [];
  return {
    ...(include && { include: patterns(include) }),
    ...(exclude && { exclude: patterns(exclude) }),
    ...(mode && { mode }),
  };
}

function sayHolding(hub: Hub, name: string): void {
  const count = hub.toolkit(name).tools().length;
  say(`The toolkit ${name} holds ${count} ${count === 1 ? "tool" : "tools"}.`);
}
