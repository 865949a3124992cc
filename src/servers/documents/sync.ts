// One run: makes the index agree with the source. A file leaves it only if its folder was listed without it.
import { hash } from "node:crypto";
import { setImmediate as breathe } from "node:timers/promises";
import { codeOf, explain, TalariaError } from "../../runtime/errors.ts";
import { termsIn } from "../../search/terms.ts";
import { isPlain, textOf } from "./formats.ts";
import { passagesOf } from "./passages.ts";
import { lineageOf, MAX_FILE_BYTES, tooLarge, type Source } from "./source.ts";
import type { Change, IndexedPassage, Problem, Store, StoredFile, Update } from "./store.ts";
import { forEachPath, walk, type FileEntry, type Found } from "./walk.ts";

/** Changes are saved together, but soon enough for a search to see them and small enough not to hold it up. */
const BATCH = { rows: 500, ms: 500 };
const MAX_PASSAGES = 50_000;
const UNMOUNTED = "It has no documents now and is not the same folder as before. It may be unmounted.";

export interface Progress {
  stage: "listing" | "reading" | "embedding";
  done: number;
  total: number;
}

export interface Run {
  source: Source;
  store: Store;
  signal: AbortSignal;
  progress: Progress;
  changed: { added: number; updated: number; removed: number };
}

/** Returns the files and folders that the next run should try again. */
export async function sync(run: Run): Promise<Problem[]> {
  const { source, store, signal, changed } = run;
  const found = await walk(source, signal);
  const stored = new Map(store.all<StoredFile>("select * from files").map((file) => [file.path, file]));
  const unknown = [...found.unknown, ...unmountedFolders(store, found)];
  const kept = new Set(unknown.map(({ path }) => path));
  const gone = [...stored.keys()].filter(
    (path) => !found.files.has(path) && !lineageOf(path).some((at) => kept.has(at)),
  );
  // A source with no identity cannot show that it is unmounted, so only its last document is taken to be deleted.
  const isInDoubt = found.identities.has("") ? kept.has("") : gone.length > 1;
  if (found.files.size === 0 && gone.length > 0 && isInDoubt) {
    throw new TalariaError("source_empty", "The source shows no documents at all. It may be unmounted.", {
      hint: "If it was emptied on purpose, the old ones leave the index once it holds a document again.",
    });
  }

  const isCurrent = (path: string, { version }: FileEntry): boolean =>
    !!version && stored.get(path)?.version === version;
  const due = [...found.files].filter(([path, entry]) => !isCurrent(path, entry)).map(([path]) => path);

  using batch = batchFor(store);
  for (const path of gone) {
    batch.add({ removed: path });
    if (++changed.removed % BATCH.rows === 0) await breathe();
  }
  run.progress = { stage: "reading", done: 0, total: due.length };
  const failures = await forEachPath(source, due, signal, async (path) => {
    run.progress.done++;
    const change = await changeOf(run, path, found.files.get(path)!, stored.get(path));
    if (change.passages && !change.file.problem) changed[stored.has(path) ? "updated" : "added"]++;
    batch.add(await saveBulk(store, change));
  });
  return [...unknown, ...failures];
}

/** An unmounted disk leaves an empty folder in its place, with another identity. */
function unmountedFolders(store: Store, { files, identities }: Found): Problem[] {
  const filled = new Set([...files.keys()].flatMap((path) => ["", ...lineageOf(path)]));
  const replaced = (store.note("folders") ?? []).filter(
    ([path, identity]) => !filled.has(path) && (identities.get(path) ?? identity) !== identity,
  );
  // One that was not reached this time may be found unmounted later.
  const unseen = (store.note("folders") ?? []).filter(([path]) => !identities.has(path) && store.holds(path));
  store.setNote("folders", [...[...identities].filter(([path]) => filled.has(path)), ...replaced, ...unseen]);
  return replaced.map(([path]) => ({ path, problem: UNMOUNTED }));
}

/** A file that cannot be fetched throws, and keeps its passages. One that cannot be understood loses them. */
async function changeOf(
  { source, signal }: Run,
  path: string,
  { size, version, modified }: FileEntry,
  before: StoredFile | undefined,
): Promise<Update> {
  const url = source.urlOf(path) ?? null;
  const file: StoredFile = {
    path,
    version: version ?? null,
    digest: null,
    url,
    modified: modified ?? null,
    problem: null,
  };
  try {
    if (size > MAX_FILE_BYTES) throw tooLarge();
    const bytes = await source.read(path, signal);
    file.digest = hash("sha256", bytes, "base64url");
    if (file.digest === before?.digest && !before.problem) return { file };
    return { file, passages: await passagesIn(path, bytes, signal) };
  } catch (error) {
    if (codeOf(error) !== "unreadable") throw error;
    return { file: { ...file, problem: explain(error) }, passages: [] };
  }
}

async function passagesIn(path: string, bytes: Buffer, signal: AbortSignal): Promise<IndexedPassage[]> {
  const passages: IndexedPassage[] = [];
  const name = termsIn(path.replace(/\.\w+$/, ""));
  for (const passage of passagesOf(await textOf(path, bytes, signal), { hasLines: isPlain(path) })) {
    const { heading = "", text } = passage;
    const key = hash("sha256", `${path}\n${heading}\n${text}`, "base64url").slice(0, 22);
    passages.push({ ...passage, key, terms: { title: `${name} ${termsIn(heading)}`, text: termsIn(text) } });
    if (passages.length > MAX_PASSAGES) {
      throw new TalariaError("unreadable", `It has more than ${MAX_PASSAGES.toLocaleString("en")} passages.`);
    }
    if (passages.length % 100 === 0) await breathe();
  }
  return passages;
}

/**
 * Saves a long document a batch at a time, and returns its last part. Until that is saved too the file has no version,
 * so a run that stops here reads it again.
 */
async function saveBulk(store: Store, { file, passages }: Update): Promise<Update> {
  const unfinished = { ...file, version: null, digest: null };
  let after = 0;
  for (; passages && after + BATCH.rows < passages.length; after += BATCH.rows) {
    store.apply([{ file: unfinished, passages: passages.slice(after, after + BATCH.rows), after }]);
    await breathe();
  }
  return { file, passages: passages?.slice(after), after };
}

/** What is left is saved however the run ends. */
function batchFor(store: Store): Disposable & { add(change: Change): void } {
  const changes: Change[] = [];
  let rows = 0;
  let timer: NodeJS.Timeout | undefined;

  function save(): void {
    clearTimeout(timer);
    [rows, timer] = [0, undefined];
    if (changes.length > 0) store.apply(changes);
    changes.length = 0;
  }

  function saveLate(): void {
    try {
      save();
    } catch {
      // The changes stay in the batch, so the next save meets the same fault and ends the run with it.
    }
  }

  return {
    add(change) {
      changes.push(change);
      rows += 1 + ("file" in change ? (change.passages?.length ?? 0) : 0);
      if (rows >= BATCH.rows) save();
      else timer ??= setTimeout(saveLate, BATCH.ms);
    },
    [Symbol.dispose]: save,
  };
}
