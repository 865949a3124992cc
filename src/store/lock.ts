import { dirname } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { TalariaError } from "../runtime/errors.ts";
import { makePrivateFolder } from "../runtime/files.ts";
import { sleep } from "../runtime/time.ts";
import { isBusy } from "./sqlite.ts";

/** Keeps held locks from the garbage collector, which would release them. */
const held = new Set<DatabaseSync>();

/**
 * Takes a lock across processes, and returns its release; undefined if another holds it. It is SQLite's file lock,
 * which the kernel releases however its holder ends, so there is never a stale one.
 */
export function tryLock(path: string): (() => void) | undefined {
  makePrivateFolder(dirname(path));
  const file = new DatabaseSync(path);
  try {
    file.exec("pragma journal_mode = memory; begin immediate");
  } catch (error) {
    file.close();
    if (isBusy(error)) return undefined;
    throw error;
  }
  held.add(file);
  return () => {
    if (held.delete(file)) file.close();
  };
}

/** As `tryLock`, but waits for the holder for up to `waitMs`. */
export async function takeLock(path: string, waitMs: number): Promise<(() => void) | undefined> {
  const deadline = performance.now() + waitMs;
  for (;;) {
    const release = tryLock(path);
    if (release || performance.now() > deadline) return release;
    await sleep(25);
  }
}

export async function withLock<T>(path: string, work: () => Promise<T>, waitMs = 60_000): Promise<T> {
  const release = await takeLock(path, waitMs);
  if (!release) throw new TalariaError("locked", `Another process has held ${path} for too long.`);
  try {
    return await work();
  } finally {
    release();
  }
}
