import { TalariaError } from "../../runtime/errors.ts";
import { timerMs } from "../../runtime/time.ts";
import type { CallContext } from "../service.ts";

export interface Limits {
  /** Seconds of silence. */
  timeout: number;
  /** Seconds in all, however much progress is reported. */
  maxTimeout: number;
  /** The setting that gives more time. */
  setting: string;
}

/** One request in flight, over all its round trips: whose it is, and how long it may still take. */
export class Call {
  readonly context: CallContext;
  /** Aborts when the caller gives up, the time runs out or the connection is lost. */
  readonly signal: AbortSignal;
  readonly #controller = new AbortController();
  readonly #server: string;
  readonly #limits: Limits;
  readonly #giveUp = (): void => this.abort(this.context.signal.reason);
  #timer: NodeJS.Timeout | undefined;
  #deadline: number;
  #pauses = 0;
  #pausedAt = 0;
  #hasEnded = false;

  constructor(server: string, context: CallContext, limits: Limits) {
    context.signal.throwIfAborted();
    this.context = context;
    this.signal = this.#controller.signal;
    this.#server = server;
    this.#limits = limits;
    this.#deadline = performance.now() + Math.max(timerMs(limits.maxTimeout), timerMs(limits.timeout));
    context.signal.addEventListener("abort", this.#giveUp);
    this.extend();
  }

  /** Starts the timeout anew, as far as the cap allows. */
  extend(): void {
    clearTimeout(this.#timer);
    if (this.#pauses > 0 || this.#hasEnded) return;
    const { timeout, maxTimeout, setting } = this.#limits;
    const left = Math.ceil(this.#deadline - performance.now());
    const isCapped = maxTimeout > timeout && left < timerMs(timeout);
    this.#timer = setTimeout(
      () => {
        const message = `The server ${this.#server} did not answer within ${isCapped ? maxTimeout : timeout} s.`;
        const hint = `If it needs longer, raise its ${isCapped ? "max_timeout" : setting}.`;
        this.abort(new TalariaError("timeout", message, { hint }));
      },
      Math.max(1, Math.min(timerMs(timeout), left)),
    );
  }

  /** Stops the clock while the server waits for us, and we for a person or a model. */
  async pausedFor<T>(work: () => Promise<T>): Promise<T> {
    if (this.#pauses++ === 0) this.#pausedAt = performance.now();
    clearTimeout(this.#timer);
    try {
      return await work();
    } finally {
      if (--this.#pauses === 0) this.#deadline += performance.now() - this.#pausedAt;
      this.extend();
    }
  }

  abort(reason: unknown): void {
    this.#controller.abort(reason);
  }

  end(): void {
    this.#hasEnded = true;
    clearTimeout(this.#timer);
    this.context.signal.removeEventListener("abort", this.#giveUp);
  }
}
