// What Talaria says in a chat unasked, such as a job's result. The record makes it leave once, keeps its fate, and lets
// the chat's conversations read it.
import type { Selectable } from "kysely";
import { shorten } from "../runtime/text.ts";
import type { Claimed } from "./inbox.ts";
import type { Letter } from "./outbox.ts";
import type { Db, Tables } from "./schema.ts";
import type { Services } from "./services.ts";

const DAY_MS = 86_400_000;
const KEEP_MS = 90 * DAY_MS;
const MAX_SHOWN = 5;
const SHOWN_CHARACTERS = 16_000;

export type Fate = Pick<Selectable<Tables["announcements"]>, "id" | "channel" | "chat" | "status" | "error">;

/** Does nothing if a letter with this id has been announced before. */
export async function announce({ db, outbox, runtime }: Services, letter: Letter): Promise<void> {
  const { id, to } = letter;
  if ((await fatesOf(db, [id])).length > 0) return;
  const now = runtime.now();
  const text = letter.kind === "answer" ? shorten(runtime.secrets.mask(letter.text), SHOWN_CHARACTERS) : null;
  await outbox.post(letter, async (trx) => {
    await trx
      .deleteFrom("announcements")
      .where("created_at", "<", now - KEEP_MS)
      .execute();
    await trx
      .insertInto("announcements")
      .values({ id, channel: to.channel, chat: to.chat, text, status: "pending", created_at: now })
      .execute();
  });
}

export async function fatesOf(db: Db, ids: string[]): Promise<Fate[]> {
  if (ids.length === 0) return [];
  return await db
    .selectFrom("announcements")
    .select(["id", "channel", "chat", "status", "error"])
    .where("id", "in", ids)
    .execute();
}

/** What was announced in a message's chat since its conversation's last message, or else in the past day. */
export async function unheard(db: Db, { message, at }: Claimed): Promise<string | undefined> {
  const latest = await db
    .selectFrom("announcements")
    .select(["text", "created_at"])
    .where("channel", "=", message.address.channel)
    .where("chat", "=", message.address.chat)
    .where("created_at", "<=", at)
    .where("status", "!=", "failed")
    .where("text", "is not", null)
    .orderBy("created_at", "desc")
    .limit(MAX_SHOWN)
    .execute();
  if (latest.length === 0) return undefined;
  const since = (await lastHeard(db, message.conversation)) ?? at - DAY_MS;
  let room = SHOWN_CHARACTERS;
  const texts = latest
    .flatMap(({ text, created_at }) => (text && created_at > since ? [text] : []))
    .filter((text) => (room -= text.length) >= 0);
  const quoted = texts.reverse().map((text) => `[A job posted this here]\n${text.replace(/^/gm, "> ")}`);
  return quoted.join("\n\n") || undefined;
}

/** When the message that began a conversation's last turn arrived. */
async function lastHeard(db: Db, key: string): Promise<number | undefined> {
  const current = db.selectFrom("conversations").select("id").where("key", "=", key).where("ended_at", "is", null);
  const row = await db
    .selectFrom("messages")
    .innerJoin("inbox", "inbox.key", "messages.turn")
    .select("received_at")
    .where("conversation_id", "=", current)
    .where("undone_at", "is", null)
    .orderBy("messages.seq", "desc")
    .limit(1)
    .executeTakeFirst();
  return row?.received_at;
}
