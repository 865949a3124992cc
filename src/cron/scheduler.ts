// One timer, for the job that is due first. With no job there is no timer.
import type { Config } from "../config/load.ts";
import { explain } from "../runtime/errors.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { backoff } from "../runtime/time.ts";
import { planned, saveJob } from "./jobs.ts";
import type { Runner } from "./runner.ts";
import { claimDue, listRuns, prune } from "./runs.ts";
import { DAY, dueAfter, MINUTE } from "./schedule.ts";
import { jobOf, type CronDb } from "./schema.ts";

/**
 * Timers stand still while the machine is suspended, and do not follow the clock when it is set. So a long wait is
 * made of short ones, after each of which only the clock is read.
 */
const LONGEST_WAIT_MS = 20_000;
/** The kernel may stretch a wait by a share of its length, so the last one is short. */
const LAST_WAIT_MS = 500;

export interface CronParts {
  runtime: Runtime;
  config: () => Config;
  db: CronDb;
  notify: (text: string) => void;
}

export class Scheduler {
  readonly #parts: CronParts;
  readonly #runner: Runner;
  #timer: NodeJS.Timeout | undefined;
  #passes = Promise.resolve();
  #isPassQueued = false;
  #isStopped = false;
  #failures = 0;
  #prunedAt = 0;
  /** The clock at its last reading. It may have been set back before the first. */
  #lastRead = Infinity;
  nextAt: number | undefined;

  constructor(parts: CronParts, runner: Runner) {
    this.#parts = parts;
    this.#runner = runner;
  }

  /** Starts whatever is due or unfinished, and sets the timer again. */
  wake(): void {
    if (this.#isPassQueued) return;
    this.#isPassQueued = true;
    this.#passes = this.#passes.then(async () => {
      this.#isPassQueued = false;
      clearTimeout(this.#timer);
      if (!this.#isStopped) await this.#pass().catch((error: unknown) => this.retry(error));
    });
  }

  /** Storage has failed. */
  retry(error: unknown): void {
    if (this.#isStopped) return;
    if (++this.#failures === 1) this.#parts.notify(`Jobs are held up, and will be tried again. ${explain(error)}`);
    setTimeout(() => this.wake(), backoff(this.#failures, 1000, MINUTE));
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await this.#passes;
    clearTimeout(this.#timer);
  }

  async #pass(): Promise<void> {
    const { db, runtime, config } = this.#parts;
    if (this.#wasSetBack()) await this.#replan();
    this.#lastRead = runtime.now();
    await this.#runner.takeUp(await listRuns(db, { status: "running" }));
    while (!this.#isStopped && ((this.nextAt = await this.#firstDue()) ?? Infinity) <= runtime.now()) {
      for (const run of await claimDue(db, runtime.now(), config())) this.#runner.start(run);
      // Storage never yields, and a crowd of jobs must not hold up everything else.
      await new Promise((resolve) => setImmediate(resolve));
    }
    if (Math.abs(runtime.now() - this.#prunedAt) > DAY) await prune(db, (this.#prunedAt = runtime.now()));
    this.#failures = 0;
    this.#wait();
  }

  #wait(): void {
    if (this.nextAt === undefined) return;
    const now = this.#parts.runtime.now();
    const left = this.nextAt - now;
    if (left <= 0 || this.#wasSetBack()) return this.wake();
    this.#lastRead = now;
    const ms = left > 2 * LAST_WAIT_MS ? Math.min(left - LAST_WAIT_MS, LONGEST_WAIT_MS) : left;
    this.#timer = setTimeout(() => this.#wait(), ms);
  }

  #wasSetBack(): boolean {
    return this.#parts.runtime.now() < this.#lastRead - MINUTE;
  }

  async #firstDue(): Promise<number | undefined> {
    const scheduled = this.#parts.db.selectFrom("jobs").select("next_at").where("next_at", "is not", null);
    return (await scheduled.orderBy("next_at").limit(1).executeTakeFirst())?.next_at ?? undefined;
  }

  /** A recurring job that was planned while the clock ran ahead would sleep until that day really came. */
  async #replan(): Promise<void> {
    const now = this.#parts.runtime.now();
    await this.#parts.db.transaction().execute(async (trx) => {
      const ahead = trx.selectFrom("jobs").selectAll().where("next_at", "is not", null);
      for (const job of (await ahead.where("updated_at", ">", now + MINUTE).execute()).map(jobOf)) {
        if (job.schedule.kind !== "once") await saveJob(trx, planned(job, dueAfter(job, now)), now);
      }
    });
  }
}
