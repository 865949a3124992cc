// Decides when the index is brought up to date, and says how far it can be trusted. Nothing runs while nobody asks.
import { explain, TalariaError } from "../../runtime/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { within } from "../../runtime/time.ts";
import { tryLock } from "../../store/lock.ts";
import type { Meanings } from "./meanings.ts";
import type { Source } from "./source.ts";
import type { Problem, Store } from "./store.ts";
import { sync, type Run } from "./sync.ts";

/** A call waits for a run that is no older than this, which is enough for a few changes. */
const PATIENCE_MS = 2000;

interface Parts {
  runtime: Runtime;
  source: Source;
  store: Store;
  meanings: Meanings | undefined;
  lockPath: string;
  maxAgeMs: number;
}

export interface Caveats {
  indexing?: string;
  stale?: string;
  /** How many files and folders were left out or kept as they were. */
  problems?: number;
}

export class Indexer {
  readonly #parts: Parts;
  readonly #closing = new AbortController();
  #active: { run: Run; began: number; ended: Promise<void> } | undefined;
  #isElsewhere = false;
  #endedAt = -Infinity;
  /** Of the last run of this process. */
  last: { changed: Run["changed"]; failure?: TalariaError; embeddings?: string } | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Starts a run if the last one is too old, and gives it a moment. */
  async freshen(): Promise<void> {
    if (this.#isElsewhere || performance.now() - this.#endedAt >= this.#parts.maxAgeMs) this.start();
    const waitMs = this.#active ? this.#active.began + PATIENCE_MS - performance.now() : 0;
    if (this.#active && waitMs > 0) await within(waitMs, this.#active.ended);
  }

  /** Waits for a run that begins after this call, since one under way may have passed a change by. */
  async refresh(waitMs: number): Promise<void> {
    const earlier = this.#active;
    const next = async (): Promise<void> => {
      await earlier?.ended;
      this.start();
      await this.#active?.ended;
      if (!earlier || !this.last) return;
      for (const kind of ["added", "updated", "removed"] as const) this.last.changed[kind] += earlier.run.changed[kind];
    };
    await within(waitMs, next());
  }

  start(): void {
    if (this.#active || this.#closing.signal.aborted) return;
    const { source, store, lockPath } = this.#parts;
    const release = tryLock(lockPath);
    this.#isElsewhere = !release;
    if (!release) return;
    const changed = { added: 0, updated: 0, removed: 0 };
    const run: Run = {
      source,
      store,
      signal: this.#closing.signal,
      changed,
      progress: { stage: "listing", done: 0, total: 0 },
    };
    const ended = this.#perform(run).finally(() => {
      this.#active = undefined;
      this.#endedAt = performance.now();
      release();
    });
    this.#active = { run, began: performance.now(), ended };
  }

  problems(): Problem[] {
    const { store } = this.#parts;
    const lasting = store.all<Problem>("select path, problem from files where problem is not null");
    return [...(store.note("run")?.problems ?? []), ...lasting];
  }

  caveats(): Caveats {
    const failure = this.last?.failure;
    return {
      indexing: this.#activity(),
      stale: failure && `${explain(failure)} The index is kept as it was.`,
      problems: this.problems().length || undefined,
    };
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#active?.ended;
  }

  #activity(): string | undefined {
    if (this.#isElsewhere) return "Another process is indexing. Results may be incomplete.";
    if (!this.#active) return undefined;
    const { stage, done, total } = this.#active.run.progress;
    if (stage === "embedding") return `Embedding passages: ${done} of ${total}. Search by meaning is incomplete.`;
    return `${stage === "listing" ? "Listing the files" : `Reading files: ${done} of ${total}`}. Results may be incomplete.`;
  }

  /** Never rejects. */
  async #perform(run: Run): Promise<void> {
    const { runtime, store, meanings } = this.#parts;
    try {
      store.setNote("run", { at: runtime.now(), problems: await sync(run) });
      this.last = { changed: run.changed };
    } catch (error) {
      this.last = { changed: run.changed, failure: this.#report(error) };
    }
    try {
      if (!run.signal.aborted) await meanings?.update(run);
    } catch (error) {
      this.last.embeddings = explain(this.#report(error));
    }
  }

  #report(error: unknown): TalariaError {
    if (!this.#closing.signal.aborted) this.#parts.runtime.log.warn({ error }, "The documents were not all indexed.");
    return error instanceof TalariaError
      ? error
      : new TalariaError("index_failed", `Indexing failed: ${explain(error)}.`);
  }
}
