// A conversation's briefing is stored, so that its requests keep one beginning through edits and restarts.
import { digest } from "../runtime/digest.ts";
import type { Db } from "./schema.ts";

export async function storedBriefing(db: Db, conversationId: string): Promise<string | undefined> {
  const row = await db
    .selectFrom("conversations")
    .innerJoin("briefings", "briefings.digest", "conversations.briefing")
    .select("text")
    .where("id", "=", conversationId)
    .executeTakeFirst();
  return row?.text;
}

export async function storeBriefing(db: Db, conversationId: string, text: string): Promise<void> {
  const briefing = digest(text);
  await db
    .insertInto("briefings")
    .values({ digest: briefing, text })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  await db.updateTable("conversations").set({ briefing }).where("id", "=", conversationId).execute();
}

/** Has every conversation read the files again at its next turn. */
export async function dropBriefings(db: Db): Promise<void> {
  await db.deleteFrom("briefings").execute();
}
