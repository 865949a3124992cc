// The stored conversations as their owner looks after them: listing, reading whole, and deleting.
import { setImmediate as breathe } from "node:timers/promises";
import type { StoredMessage } from "../../agent/transcript.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { forgetFinishedChildren } from "../delegation/child-transcript.ts";
import type { Db } from "../schema.ts";
import { dropIndex, type History } from "./search-index.ts";
import { filesInUse, removeUnusedFiles } from "./unused-files.ts";

const DAY_MS = 86_400_000;
/** Conversations deleted in one transaction. A turn that wants to write waits for no more than that. */
const BATCH = 20;

export interface Session {
  id: string;
  key: string;
  channel: string;
  created_at: number;
  last_at: number;
  messages: number;
}

export interface Filter {
  /** An id, or its beginning. */
  id?: string;
  channel?: string;
  /** Last written to before this time. */
  before?: number;
  limit?: number;
}

export type ArchivedMessage = StoredMessage & { seq: number; created_at: number; undone_at: number | null };

/** The one that was last written to comes first. */
export async function listSessions(db: Db, { id, channel, before, limit }: Filter): Promise<Session[]> {
  const all = db.selectFrom("conversations").select((row) => {
    const last = row.selectFrom("messages").whereRef("conversation_id", "=", "id").orderBy("seq", "desc").limit(1);
    return [
      "id",
      "key",
      "channel",
      "created_at",
      row.fn.coalesce(last.select("messages.created_at"), "created_at").as("last_at"),
      row.fn.coalesce(last.select("seq"), row.lit(0)).as("messages"),
    ] as const;
  });
  let query = db.selectFrom(all.as("sessions")).selectAll().orderBy("last_at", "desc");
  if (id !== undefined)
    query = query.where((row) => row(row.fn("substr", ["id", row.lit(1), row.lit(id.length)]), "=", id));
  if (channel !== undefined) query = query.where("channel", "=", channel);
  if (before !== undefined) query = query.where("last_at", "<", before);
  return await (limit === undefined ? query : query.limit(limit)).execute();
}

export async function requireSession(db: Db, id: string): Promise<Session> {
  const found = id === "" ? [] : await listSessions(db, { id });
  const session = found.length === 1 ? found[0] : found.find((each) => each.id === id);
  if (session) return session;
  const cause = found.length > 0 ? `Several conversations begin with ${id}.` : `There is no conversation ${id}.`;
  throw new TalariaError("not_found", cause, { hint: "See: talaria sessions list" });
}

export async function messagesOf(db: Db, id: string): Promise<ArchivedMessage[]> {
  const rows = await db
    .selectFrom("messages")
    .select(["seq", "created_at", "undone_at", "body"])
    .where("conversation_id", "=", id)
    .orderBy("seq")
    .execute();
  return rows.map(({ body, ...row }) => ({ ...row, ...(JSON.parse(body) as StoredMessage) }));
}

export function daysAgo(now: number, days: number): number {
  return now - days * DAY_MS;
}

/** Deletes conversations with their files, except any that has a turn under way, and returns how many. */
export async function deleteSessions(history: History, sessions: Session[]): Promise<number> {
  const { runtime, db, signal } = history;
  let deleted = 0;
  if (sessions.length === 0) return deleted;
  const files = await filesInUse(history);
  await dropIndex(runtime, async () => {
    for (let start = 0; start < sessions.length && !signal?.aborted; start += BATCH) {
      await db.transaction().execute(async (trx) => {
        for (const session of sessions.slice(start, start + BATCH)) if (await deleteOne(trx, session)) deleted++;
      });
      await breathe();
    }
  });
  await forgetLeftovers(db);
  await removeUnusedFiles(history, files);
  return deleted;
}

async function forgetLeftovers(db: Db): Promise<void> {
  // Commands, and messages that joined another's turn. The keys stay, as in `deleteOne`.
  await db
    .updateTable("inbox")
    .set({ message: "{}" })
    .where("outcome", "is not", null)
    .where("message", "!=", "{}")
    .where("key", "not in", db.selectFrom("messages").select("turn"))
    .execute();
  await forgetFinishedChildren(db);
  const inUse = db.selectFrom("conversations").select("briefing").where("briefing", "is not", null);
  await db.deleteFrom("briefings").where("digest", "not in", inUse).execute();
}

async function deleteOne(trx: Db, { id, key, created_at, last_at }: Session): Promise<boolean> {
  const turns = trx.selectFrom("messages").select("turn").where("conversation_id", "=", id);
  const running = trx.selectFrom("inbox").select("key").where("key", "in", turns).where("outcome", "is", null);
  if (await running.where("lasting", "=", 1).executeTakeFirst()) return false;
  // The keys stay, so that a channel which catches up does not have these messages answered again.
  await trx.updateTable("inbox").set({ message: "{}" }).where("key", "in", turns).execute();
  await trx
    .deleteFrom("questions")
    .where("conversation", "=", key)
    .where((row) => row.between("created_at", created_at, last_at))
    .execute();
  await trx.deleteFrom("messages").where("conversation_id", "=", id).execute();
  await trx.deleteFrom("conversations").where("id", "=", id).execute();
  return true;
}
