// Files, commands, delegation and the to-do list, as tools. Each loads at its first use.
import { arrayOf, boolean, objectOf, oneOf, schemaOf, string } from "../agent/tool-schema.ts";
import type { Tool } from "../agent/tool.ts";
import { workspaceTools } from "../agent/workspace/tools.ts";
import type { Feature, FeatureParts } from "./feature.ts";

export function workspaceFeature({ config, db }: FeatureParts): Feature {
  const delegate: Tool = {
    schema: schemaOf(
      "delegate_task",
      "Give a large task, or several parallel tasks, to helpers with your tools. They see only goal and context, and return a summary.",
      {},
      { goal: string, context: string, tasks: arrayOf(objectOf({ goal: string }, { context: string })) },
    ),
    readOnly: false,
    resumes: true,
    verdict: "allow",
    run: async (args, context) => await (await import("./delegation/delegate.ts")).delegate(db, args, context),
  };
  const status = oneOf("pending", "in_progress", "completed", "cancelled");
  const todo: Tool = {
    schema: schemaOf(
      "todo",
      "Keep a task list for work of many steps. Without todos it reads; merge updates by id.",
      {},
      { todos: arrayOf(objectOf({ id: string }, { content: string, status })), merge: boolean },
    ),
    aliases: ["todo_list"],
    readOnly: false,
    resumes: true,
    verdict: "allow",
    run: async (args, context) => await (await import("./todo.ts")).editTodos(db, args, context),
  };
  const { toolsets, stop, close } = workspaceTools(config);
  return { toolsets: { ...toolsets, delegation: () => [delegate], todo: () => [todo] }, stop, close };
}
