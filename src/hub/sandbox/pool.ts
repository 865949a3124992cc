// The sandbox threads. A script has one to itself, so whatever it does holds up no other, and can be ended at once.
import { Worker } from "node:worker_threads";
import { TalariaError } from "../../runtime/errors.ts";
import { unlessAborted } from "../../runtime/time.ts";
import { OUT_OF_TIME, type Command, type Report } from "./protocol.ts";

const MAX_THREADS = 32;
const MAX_THREADS_PER_OWNER = 8;
/** A thread takes tens of megabytes, so an owner gets more than this many only for scripts that have had to wait. */
const THREADS_AT_ONCE = 4;
/** How long a script waits before a thread is started for it. */
const PATIENCE_MS = 250;
const BETWEEN_STARTS_MS = 100;
const IDLE_MS = 60_000;
/** QuickJS stops a script on time except inside a built-in function. Then, this much later, its thread is ended. */
const GRACE_MS = 1000;
const LIMITS = { stackSizeMb: 32, maxYoungGenerationSizeMb: 4, maxOldGenerationSizeMb: 256 };

export class Thread {
  owner = "";
  isAlive = true;
  readonly #worker = new Worker(new URL("sandbox.js", import.meta.url), { env: {}, resourceLimits: LIMITS });
  #turn: { resolve: (report: Report) => void; reject: (reason: unknown) => void } | undefined;

  constructor() {
    this.#worker.on("message", (report: Report) => this.#turn?.resolve(report));
    this.#worker.on("error", (cause) =>
      this.end(new TalariaError("script_failed", "The script's sandbox failed.", { cause })),
    );
    this.#worker.unref();
  }

  async run(command: Command, signal: AbortSignal): Promise<Report> {
    signal.throwIfAborted();
    const cancel = (): void => this.end(signal.reason);
    const overrun = (): void => this.end(new TalariaError("script_failed", OUT_OF_TIME));
    const timer = setTimeout(overrun, command.budgetMs + GRACE_MS);
    signal.addEventListener("abort", cancel);
    try {
      return await new Promise((resolve, reject) => {
        this.#turn = { resolve, reject };
        this.#worker.postMessage(command);
      });
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", cancel);
    }
  }

  end(reason?: unknown): void {
    this.isAlive = false;
    this.#turn?.reject(reason);
    void this.#worker.terminate();
  }
}

/** Threads start on demand, and end once they have been idle for a while. */
export class Pool {
  readonly #busy = new Set<Thread>();
  readonly #idle = new Map<Thread, NodeJS.Timeout>();
  readonly #queue = new Set<{ owner: string; since: number; resolve: (thread: Thread) => void }>();
  #growth: NodeJS.Timeout | undefined;

  /** Waits its turn if there are too many scripts, of this owner or in all. */
  async take(owner: string, signal: AbortSignal): Promise<Thread> {
    if (this.#mayRunNow(owner)) return this.#lend(owner);
    const { promise, resolve } = Promise.withResolvers<Thread>();
    const waiter = { owner, since: performance.now(), resolve };
    this.#queue.add(waiter);
    this.#growth ??= setInterval(() => this.#grow(), BETWEEN_STARTS_MS);
    try {
      return await unlessAborted(signal, promise);
    } catch (error) {
      if (!this.#queue.delete(waiter)) this.giveBack(await promise);
      throw error;
    }
  }

  giveBack(thread: Thread): void {
    this.#busy.delete(thread);
    if (thread.isAlive) this.#idle.set(thread, setTimeout(() => this.#retire(thread), IDLE_MS).unref());
    const next = this.#queue.values().find(({ owner }) => this.#mayRunNow(owner));
    if (next && this.#queue.delete(next)) next.resolve(this.#lend(next.owner));
  }

  /** Quick scripts take turns on the threads that there are, and so never get here. */
  #grow(): void {
    const due = performance.now() - PATIENCE_MS;
    const next = this.#queue
      .values()
      .find(({ owner, since }) => since <= due && this.#hasRoom(owner, MAX_THREADS_PER_OWNER));
    if (next && this.#queue.delete(next)) next.resolve(this.#lend(next.owner));
    if (this.#queue.size > 0) return;
    clearInterval(this.#growth);
    this.#growth = undefined;
  }

  #mayRunNow(owner: string): boolean {
    return this.#hasRoom(owner, this.#idle.size > 0 ? MAX_THREADS_PER_OWNER : THREADS_AT_ONCE);
  }

  #hasRoom(owner: string, most: number): boolean {
    const owned = [...this.#busy].filter((thread) => thread.owner === owner);
    return this.#busy.size < MAX_THREADS && owned.length < most;
  }

  /** The thread that was used last is the warmest, and leaves the others to retire. */
  #lend(owner: string): Thread {
    const idle = [...this.#idle.keys()].filter((thread) => thread.isAlive);
    const thread = idle.findLast((each) => each.owner === owner) ?? idle.at(-1) ?? new Thread();
    clearTimeout(this.#idle.get(thread));
    this.#idle.delete(thread);
    this.#busy.add(thread);
    thread.owner = owner;
    return thread;
  }

  #retire(thread: Thread): void {
    this.#idle.delete(thread);
    thread.end();
  }
}
