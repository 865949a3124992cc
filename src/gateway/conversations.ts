import { randomUUID } from "node:crypto";
import type { Selectable } from "kysely";
import type { ModelChoice } from "../model/types.ts";
import type { Incoming } from "./channel.ts";
import type { Db, Tables } from "./schema.ts";

export type Conversation = Selectable<Tables["conversations"]>;

/** The conversation that a message joins. It is begun if there is none. */
export async function conversationOf(db: Db, message: Incoming, now: number): Promise<Conversation> {
  const current = db
    .selectFrom("conversations")
    .selectAll()
    .where("key", "=", message.conversation)
    .where("ended_at", "is", null);
  const found = await current.executeTakeFirst();
  if (found) return found;
  await db
    .insertInto("conversations")
    .values({ id: randomUUID(), key: message.conversation, channel: message.address.channel, created_at: now })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return await current.executeTakeFirstOrThrow();
}

/** `/model` comes before the channel's own choice. */
export function choiceOf(conversation: Conversation, message: Incoming): ModelChoice | undefined {
  return conversation.model === null ? message.model : (JSON.parse(conversation.model) as ModelChoice);
}

/** The key of the conversation of a channel that was last written to. */
export async function latestConversation(db: Db, channel: string): Promise<string | undefined> {
  const row = await db
    .selectFrom("conversations")
    .innerJoin("messages", "messages.conversation_id", "conversations.id")
    .select("key")
    .where("channel", "=", channel)
    .orderBy("messages.created_at", "desc")
    .limit(1)
    .executeTakeFirst();
  return row?.key;
}

/** The latest turn that has not been undone: its inbox key, and where its messages begin. */
export async function lastTurn(db: Db, { id }: Conversation): Promise<{ key: string; firstSeq: number } | undefined> {
  const kept = db
    .selectFrom("messages")
    .select(["turn", "seq"])
    .where("conversation_id", "=", id)
    .where("undone_at", "is", null);
  const last = await kept.orderBy("seq", "desc").limit(1).executeTakeFirst();
  if (!last) return undefined;
  const before = await kept.where("turn", "!=", last.turn).orderBy("seq", "desc").limit(1).executeTakeFirst();
  return { key: last.turn, firstSeq: (before?.seq ?? 0) + 1 };
}

/** Hides messages from the model. They stay in storage. */
export async function undoFrom(db: Db, conversation: Conversation, firstSeq: number, now: number): Promise<void> {
  const { id, summarised_to } = conversation;
  await db
    .updateTable("messages")
    .set({ undone_at: now })
    .where("conversation_id", "=", id)
    .where("seq", ">=", firstSeq)
    .execute();
  // A summary that covers them would bring them back.
  if (firstSeq <= summarised_to) {
    await db.updateTable("conversations").set({ summary: null, summarised_to: 0 }).where("id", "=", id).execute();
  }
}
