// A conversation's to-do list. It is kept beside the messages, so no summary can lose it.
import * as z from "zod";
import { parseArguments } from "../agent/arguments.ts";
import type { ToolContext, ToolResult } from "../agent/tool.ts";
import { choice, flag, text } from "../config/fields.ts";
import { TalariaError } from "../runtime/errors.ts";
import type { JsonObject } from "../runtime/json.ts";
import { shorten } from "../runtime/text.ts";
import type { Db } from "./schema.ts";

const MAX_ITEMS = 50;
const MAX_LENGTH = 300;

const Update = z.object({
  id: text.refine((id) => id !== "" && id.length <= 40, "expected 1 to 40 characters"),
  content: text.nullish(),
  status: choice(["pending", "in_progress", "completed", "cancelled"]).nullish(),
});
const Edit = z.object({ todos: z.array(Update).optional(), merge: flag.default(false) });

interface Item {
  id: string;
  content: string;
  status: NonNullable<z.output<typeof Update>["status"]>;
}

export async function editTodos(db: Db, args: JsonObject, { turn }: ToolContext): Promise<ToolResult> {
  const { todos, merge } = parseArguments(Edit, turn.runtime.secrets.maskJson(args));
  const { id, todos: stored } = await db
    .selectFrom("conversations")
    .select(["id", "todos"])
    .where("key", "=", turn.origin.conversation)
    .where("ended_at", "is", null)
    .executeTakeFirstOrThrow();
  let items = JSON.parse(stored ?? "[]") as Item[];
  if (todos) {
    items = updated(merge ? items : [], todos);
    await db
      .updateTable("conversations")
      .set({ todos: JSON.stringify(items) })
      .where("id", "=", id)
      .execute();
  }
  return { text: listOf(items) || "The list is empty." };
}

/** What follows a summary of the conversation: the items that are still to do. */
export async function openTodos(db: Db, conversation: string): Promise<string> {
  const row = await db.selectFrom("conversations").select("todos").where("id", "=", conversation).executeTakeFirst();
  const items = JSON.parse(row?.todos ?? "[]") as Item[];
  const open = items.filter(({ status }) => status === "pending" || status === "in_progress");
  return open.length === 0 ? "" : `\n\n[Still open on your todo list]\n${listOf(open)}`;
}

function updated(items: Item[], updates: z.output<typeof Update>[]): Item[] {
  const byId = new Map(items.map((item) => [item.id, item]));
  for (const { id, ...update } of updates) {
    const content = update.content?.replace(/\s+/g, " ").trim() || byId.get(id)?.content;
    if (!content) throw new TalariaError("invalid_arguments", `The new item ${id} needs its content.`);
    byId.set(id, {
      id,
      content: shorten(content, MAX_LENGTH),
      status: update.status ?? byId.get(id)?.status ?? "pending",
    });
  }
  if (byId.size <= MAX_ITEMS) return [...byId.values()];
  throw new TalariaError("limit", `A list holds at most ${MAX_ITEMS} items.`, { hint: "Write it anew, shorter." });
}

function listOf(items: Item[]): string {
  return items.map(({ id, content, status }) => `${id}. [${status}] ${content}`).join("\n");
}
