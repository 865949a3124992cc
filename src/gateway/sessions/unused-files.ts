// Removes the files of `cache/attachments` that nothing stored refers to.
import { existsSync } from "node:fs";
import { lstat, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { sql } from "kysely";
import { ATTACHMENTS } from "../../agent/saved-files.ts";
import type { History } from "./search-index.ts";

/** Every file's name begins with an id or a digest, which reads the same however the rest is escaped. */
const ID = /^[\w-]+/;
const MENTION = new RegExp(`(?<=${ATTACHMENTS}/)[\\w-]+`, "g");
/** A file is saved before the message that refers to it. */
const NEW_MS = 86_400_000;
/** Rows searched at a time. Turns go on in between. */
const BATCH = 2000;
/** In the order in which a file passes through them, so that one which moves on meanwhile is still seen. */
const HOLDERS = [
  ["inbox", "message"],
  ["child_steps", "body"],
  ["messages", "body"],
  ["outbox", "body"],
] as const;

/** The ids of the files that are referred to. */
export async function filesInUse({ db, runtime, signal }: History): Promise<Set<string>> {
  const ids = new Set<string>();
  if (!existsSync(join(runtime.home, ATTACHMENTS))) return ids;
  const position = sql<number>`rowid`;
  for (const [table, column] of HOLDERS) {
    const { last } = await db.selectFrom(table).select(db.fn.max(position).as("last")).executeTakeFirstOrThrow();
    for (let done = 0; done < last; done += BATCH) {
      signal?.throwIfAborted();
      const text = sql.ref<string>(column);
      const rows = await db
        .selectFrom(table)
        .select(text.as("text"))
        .where((row) => row.between(position, done + 1, done + BATCH))
        .where(text, "like", `%${ATTACHMENTS}/%`)
        .execute();
      for (const [id] of rows.flatMap((row) => [...row.text.matchAll(MENTION)])) ids.add(id);
      await breathe();
    }
  }
  return ids;
}

/** A new file is kept, unless it is one of those that were in use `before` a deletion. */
export async function removeUnusedFiles(history: History, before = new Set<string>()): Promise<void> {
  const folder = join(history.runtime.home, ATTACHMENTS);
  if (!existsSync(folder)) return;
  const inUse = await filesInUse(history);
  for (const name of await readdir(folder)) {
    const [id = ""] = ID.exec(name) ?? [];
    const stats = inUse.has(id) ? undefined : await lstat(join(folder, name)).catch(() => undefined);
    const isOver = stats?.isFile() && (before.has(id) || stats.mtimeMs < history.runtime.now() - NEW_MS);
    if (isOver) await rm(join(folder, name), { force: true });
  }
}
