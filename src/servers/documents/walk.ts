// Finds every document of a source, and the places where it could not look.
import { explain, TalariaError } from "../../runtime/errors.ts";
import { isDocument, isIgnored } from "./formats.ts";
import { pathIn, type Entry, type Source } from "./source.ts";
import type { Problem } from "./store.ts";

const AT_ONCE = 4;
const MAX_DEPTH = 40;
const MAX_ENTRIES = 500_000;
/** After this many failures in a row, the source itself is asked whether it is still there. */
const FAILURES_IN_DOUBT = 8;

export type FileEntry = Extract<Entry, { kind: "file" }>;

export interface Found {
  files: Map<string, FileEntry>;
  identities: Map<string, string>;
  /** Files and folders of which nothing is known for now. */
  unknown: Problem[];
}

/** Throws if the top cannot be listed. */
export async function walk(source: Source, signal: AbortSignal): Promise<Found> {
  const found: Found = { files: new Map(), identities: new Map(), unknown: [] };
  let folders: string[] = [];
  let count = 0;

  async function visit(folder: string): Promise<void> {
    const { entries, identity } = await source.list(folder, signal);
    if (identity) found.identities.set(folder, identity);
    for (const entry of entries.filter(({ name }) => !isIgnored(name))) {
      const path = pathIn(folder, entry.name);
      if (entry.kind === "folder") folders.push(path);
      else if (entry.kind === "unavailable") found.unknown.push({ path, problem: entry.problem });
      else if (isDocument(path)) found.files.set(path, entry);
    }
  }

  await visit("");
  for (let depth = 1; folders.length > 0 && depth <= MAX_DEPTH; depth++) {
    count += folders.length;
    if (count + found.files.size > MAX_ENTRIES) {
      const message = `The source has more than ${MAX_ENTRIES.toLocaleString("en")} documents and folders.`;
      throw new TalariaError("too_large", message, { hint: "Choose a folder inside it." });
    }
    const level = folders;
    folders = [];
    const failures = await forEachPath(source, level, signal, visit);
    found.unknown = found.unknown.concat(failures);
  }
  for (const path of folders) found.unknown.push({ path, problem: `It is more than ${MAX_DEPTH} folders deep.` });
  return found;
}

/** Works on a few paths at a time, and returns those that failed. Throws if the whole source is down. */
export async function forEachPath(
  source: Source,
  paths: string[],
  signal: AbortSignal,
  work: (path: string) => Promise<void>,
): Promise<Problem[]> {
  const problems: Problem[] = [];
  const ending = new AbortController();
  const ended = AbortSignal.any([signal, ending.signal]);
  const waiting = paths.values();
  let failures = 0;

  async function lane(): Promise<void> {
    for (const path of waiting) {
      if (ended.aborted) return;
      try {
        await work(path);
        failures = 0;
      } catch (error) {
        if (!(error instanceof TalariaError)) throw error;
        problems.push({ path, problem: explain(error) });
        if (++failures % FAILURES_IN_DOUBT === 0) await source.list("", signal);
      }
    }
  }

  await Promise.all(Array.from({ length: AT_ONCE }, () => lane().catch((error) => ending.abort(error))));
  ended.throwIfAborted();
  return problems;
}
