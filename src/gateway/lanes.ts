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
  /** Hands over the next waiting messages that steer this turn. One that `join` throws on keeps its place. */
  takeSteering(join: (job: Job) => Promise<void>): Promise<void>;
  /** A turn that waits for a person is not waited for when Talaria stops. */
  setWaiting(waiting: boolean): void;
  isWaiting(): boolean;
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
  readonly #closing = new AbortController();

  /** `work` throws only when it cannot store its outcome, and is then called again. */
  constructor(work: (running: Running) => Promise<void>, log: Log) {
    this.#work = work;
    this.#log = log;
  }

  /** With a `name` of its own, a job runs at once, beside its conversation's turn. */
  add(job: Job, name = job.message.conversation): void {
    const lane = this.#lanes.get(name) ?? { queue: [] };
    this.#lanes.set(name, lane);
    enqueue(lane.queue, job);
    lane.emptied ??= this.#empty(name, lane);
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
    this.#closing.abort();
    const lanes = [...this.#lanes.values()];
    const emptied = Promise.all(lanes.map(async (lane) => await lane.emptied));
    for (const { current } of lanes) if (current?.waiting) current.controller.abort(SUSPENDED);
    await within(waitMs, emptied);
    for (const { current } of lanes) current?.controller.abort(SUSPENDED);
    await within(1000, emptied);
  }

  async #empty(name: string, lane: Lane): Promise<void> {
    // Lets `add` keep this promise before the lane can end.
    await Promise.resolve();
    while (!this.#closing.signal.aborted && lane.queue.length > 0) await this.#run(lane.queue.shift() as Job, lane);
    this.#lanes.delete(name);
  }

  /** Every attempt has the same signal, so that a stopped turn stays stopped. */
  async #run(job: Job, lane: Lane): Promise<void> {
    const controller = new AbortController();
    const current = { job, controller, waiting: false };
    lane.current = current;
    const { signal: closing } = this.#closing;
    const running: Running = {
      job,
      signal: controller.signal,
      takeSteering: (join) => takeSteering(lane.queue, job, join),
      isWaiting: () => current.waiting,
      setWaiting(waiting) {
        current.waiting = waiting;
        if (waiting && closing.aborted) controller.abort(SUSPENDED);
      },
    };
    for (let attempt = 1; !closing.aborted; attempt++) {
      try {
        return await this.#work(running);
      } catch (error) {
        this.#log.error({ message: job.message.key, error }, "A turn could not be stored, and will be tried again.");
        running.job = { ...job, resumed: true };
        await sleep(backoff(attempt, 500, 60_000), closing).catch(() => {});
      }
    }
  }
}

/** A turn acts with its writer's grants, so nobody else's words join it. */
async function takeSteering(queue: Job[], turn: Job, join: (job: Job) => Promise<void>): Promise<void> {
  for (let next = queue[0]; next?.steers && next.message.from.id === turn.message.from.id; next = queue[0]) {
    queue.shift();
    try {
      await join(next);
    } catch (error) {
      enqueue(queue, next);
      throw error;
    }
  }
}

function enqueue(queue: Job[], job: Job): void {
  queue.splice(queue.findLastIndex(({ seq }) => seq < job.seq) + 1, 0, job);
}
