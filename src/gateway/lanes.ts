// One turn at a time for each conversation, in order of arrival. Conversations do not wait for each other.
import type { Log } from "../runtime/log.ts";
import { backoff, sleep, within } from "../runtime/time.ts";
import type { Claimed } from "./inbox.ts";

/** Why a turn's signal aborted. A stopped turn is over; a suspended one goes on at the next start. */
export const STOPPED = new Error("The turn was stopped.");
export const SUSPENDED = new Error("Talaria is stopping.");

export interface Job extends Claimed {
  /** It may join the running turn rather than wait for its own. */
  steers?: boolean;
}

export interface Running {
  job: Job;
  signal: AbortSignal;
  /** Removes and returns the next waiting message, if it is one that steers. */
  takeSteering(): Job | undefined;
  /** A turn that waits for a person is not waited for when Talaria stops. */
  setWaiting(waiting: boolean): void;
}

interface Lane {
  queue: Job[];
  current?: { job: Job; controller: AbortController; waiting: boolean };
  emptied?: Promise<void>;
}

export class Lanes {
  readonly #lanes = new Map<string, Lane>();
  readonly #work: (running: Running) => Promise<void>;
  readonly #log: Log;
  #closing = false;

  /** `work` throws only when it cannot store its outcome, and is then called again. */
  constructor(work: (running: Running) => Promise<void>, log: Log) {
    this.#work = work;
    this.#log = log;
  }

  add(job: Job): void {
    const { conversation } = job.message;
    const lane = this.#lanes.get(conversation) ?? { queue: [] };
    this.#lanes.set(conversation, lane);
    lane.queue.splice(lane.queue.findLastIndex(({ seq }) => seq < job.seq) + 1, 0, job);
    lane.emptied ??= this.#empty(conversation, lane);
  }

  running(conversation: string): Job | undefined {
    return this.#lanes.get(conversation)?.current?.job;
  }

  waiting(conversation: string): readonly Job[] {
    return this.#lanes.get(conversation)?.queue ?? [];
  }

  /** Takes a job that has not begun out of its queue. */
  remove(job: Job): void {
    const queue = this.#lanes.get(job.message.conversation)?.queue ?? [];
    if (queue.includes(job)) queue.splice(queue.indexOf(job), 1);
  }

  stop(conversation: string): void {
    this.#lanes.get(conversation)?.current?.controller.abort(STOPPED);
  }

  /** Begins nothing more, gives running turns time to end, and suspends the rest. */
  async close(waitMs: number): Promise<void> {
    this.#closing = true;
    const lanes = [...this.#lanes.values()];
    const emptied = Promise.all(lanes.map(async (lane) => await lane.emptied));
    for (const { current } of lanes) if (current?.waiting) current.controller.abort(SUSPENDED);
    await within(waitMs, emptied);
    for (const { current } of lanes) current?.controller.abort(SUSPENDED);
    await within(1000, emptied);
  }

  async #empty(conversation: string, lane: Lane): Promise<void> {
    // Lets `add` keep this promise before the lane can end.
    await Promise.resolve();
    for (let failures = 0; !this.#closing && lane.queue.length > 0;) {
      const current = { job: lane.queue.shift() as Job, controller: new AbortController(), waiting: false };
      const { job, controller } = (lane.current = current);
      try {
        await this.#work({
          job,
          signal: controller.signal,
          takeSteering: () => (lane.queue[0]?.steers ? lane.queue.shift() : undefined),
          setWaiting: (waiting) => {
            current.waiting = waiting;
            if (waiting && this.#closing) controller.abort(SUSPENDED);
          },
        });
        failures = 0;
      } catch (error) {
        if (this.#closing) break;
        this.#log.error({ message: job.message.key, error }, "A turn could not be stored, and will be tried again.");
        lane.queue.unshift({ ...job, resumed: true });
        await sleep(backoff(++failures, 500, 60_000), controller.signal).catch(() => {});
      }
    }
    this.#lanes.delete(conversation);
  }
}
