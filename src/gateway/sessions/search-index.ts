// The full-text index of past conversations. It is a file of its own that no turn writes to: a search first brings it
// up to date with the messages, whoever stored them, and builds it again if it is damaged or belongs to other data.
import { hash } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { setImmediate as breathe } from "node:timers/promises";
import { sql } from "kysely";
import { codeOf } from "../../runtime/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { withLock } from "../../store/lock.ts";
import { openSqlite } from "../../store/sqlite.ts";
import type { Db } from "../schema.ts";
import type { Reach } from "./audience.ts";
import { POSITION, readSaid, type Said } from "./said.ts";
import { termsIn } from "../../search/terms.ts";

/** Small enough that turns go on beside a long build. */
const BATCH = 500;
const LOCK_WAIT_MS = 600_000;
/** Of a word that is in more messages than this, the latest are ranked. */
const MAX_CANDIDATES = 1000;

const TABLES = `
  create virtual table if not exists words using fts5(text, audience, content = '', tokenize = 'ascii');
  create table if not exists mark (id integer primary key, position integer not null, identity text not null);`;

export interface History {
  runtime: Runtime;
  db: Db;
  signal?: AbortSignal;
}

type OnProgress = (done: { progress: number; total: number }) => void;

export async function updateIndex(history: History, onProgress?: OnProgress): Promise<void> {
  await withIndex(history, () => {}, onProgress);
}

/** Removes the index, and with it the words of deleted messages. `alongside` runs while no search does. */
export async function dropIndex({ home }: Runtime, alongside?: () => Promise<void>): Promise<void> {
  await withLock(
    join(home, "sessions-index.lock"),
    async () => {
      removeFiles(home);
      await alongside?.();
    },
    LOCK_WAIT_MS,
  );
}

/** The positions of the messages within reach that match any of the expressions, the best first. */
export async function findPositions(history: History, expressions: string[], reach: Reach): Promise<number[]> {
  const scores = await withIndex(history, (index) => {
    const sums = new Map<number, number>();
    // A query of its own, since bm25 counts every message of each term, and an audience can have nearly all of them.
    const rank = index.prepare(
      `select rowid, bm25(words) as score from words
       where words match ? and rowid >= ? and +rowid in (select value from json_each(?))`,
    );
    for (const match of expressions.map((expression) => `text: (${expression})`)) {
      const positions = latestMatches(index, match, reach);
      const oldest = positions.at(-1);
      for (const { rowid, score } of oldest ? rank.all(match, BigInt(oldest), JSON.stringify(positions)) : [])
        sums.set(Number(rowid), (sums.get(Number(rowid)) ?? 0) + Number(score));
    }
    return sums;
  });
  return [...scores].sort((a, b) => a[1] - b[1] || b[0] - a[0]).map(([position]) => position);
}

/** The positions of the messages within reach that were stored last. */
export async function latestPositions(history: History, reach: Reach): Promise<number[]> {
  return await withIndex(history, (index) => latestMatches(index, undefined, reach));
}

function latestMatches(index: DatabaseSync, words: string | undefined, reach: Reach): number[] {
  const match = [words, reach && `audience: (${reach.map(tokenOf).join(" OR ")})`].filter(Boolean).join(" AND ");
  return index
    .prepare(`select rowid from words ${match && "where words match ?"} order by rowid desc limit ${MAX_CANDIDATES}`)
    .all(...(match ? [match] : []))
    .map(({ rowid }) => Number(rowid));
}

function tokenOf(label: string): string {
  return `a${hash("sha1", label).slice(0, 12)}`;
}

async function withIndex<T>(history: History, read: (index: DatabaseSync) => T, onProgress?: OnProgress): Promise<T> {
  const { home, log } = history.runtime;

  async function attempt(): Promise<T> {
    using index = openSqlite(join(home, "sessions-index.db"), { verify: false });
    index.exec(TABLES);
    await catchUp(history, index, onProgress);
    return read(index);
  }

  async function mendAndRetry(error: unknown): Promise<T> {
    if (codeOf(error) !== "ERR_SQLITE_ERROR" && codeOf(error) !== "database_damaged") throw error;
    log.warn({ error }, "The index of past conversations could not be used, so it is built again.");
    removeFiles(home);
    return await attempt();
  }

  return await withLock(join(home, "sessions-index.lock"), () => attempt().catch(mendAndRetry), LOCK_WAIT_MS);
}

function removeFiles(home: string): void {
  for (const suffix of ["", "-wal", "-shm", "-journal"])
    rmSync(join(home, `sessions-index.db${suffix}`), { force: true });
}

async function catchUp(
  { db, signal }: History,
  index: DatabaseSync,
  onProgress: OnProgress | undefined,
): Promise<void> {
  const { last } = await db.selectFrom("messages").select(db.fn.max(POSITION).as("last")).executeTakeFirstOrThrow();
  const add = index.prepare("insert into words (rowid, text, audience) values (?, ?, ?)");
  const mark = index.prepare("replace into mark values (1, ?, ?)");
  let done = await indexedUpTo(db, index);
  while (done < last) {
    signal?.throwIfAborted();
    const batch = await readSaid(db, sql`${POSITION} > ${done}`, POSITION, BATCH);
    const end = batch.at(-1);
    if (!end) return;
    index.exec("begin");
    for (const { position, text, audience } of batch)
      if (text) add.run(position, termsIn(text), audience.map(tokenOf).join(" "));
    mark.run(end.position, identityOf(end));
    index.exec("commit");
    done = end.position;
    onProgress?.({ progress: done, total: Math.max(done, last) });
    await breathe();
  }
}

/** After a restore, other messages may have the same positions. The index then starts afresh. */
async function indexedUpTo(db: Db, index: DatabaseSync): Promise<number> {
  const mark = index.prepare("select position, identity from mark").get();
  if (!mark) return 0;
  const [said] = await readSaid(db, sql`${POSITION} = ${mark.position}`, POSITION, 1);
  if (said && identityOf(said) === mark.identity) return said.position;
  index.exec(`begin; drop table words; drop table mark; ${TABLES} commit`);
  return 0;
}

function identityOf({ session, seq, at }: Said): string {
  return `${session} ${seq} ${at}`;
}
