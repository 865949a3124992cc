import type { Db } from "./schema.ts";

/** What the gateway has accepted and not yet finished. */
export async function backlog(db: Db): Promise<{ unanswered: number; undelivered: number }> {
  const count = db.fn.countAll<number>().as("count");
  const inbox = await db
    .selectFrom("inbox")
    .select(count)
    .where("outcome", "is", null)
    .where("lasting", "=", 1)
    .executeTakeFirstOrThrow();
  const outbox = await db.selectFrom("outbox").select(count).executeTakeFirstOrThrow();
  return { unanswered: inbox.count, undelivered: outbox.count };
}
