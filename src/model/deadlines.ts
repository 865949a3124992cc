import type { Endpoint } from "../config/model-endpoint.ts";
import { ModelFailure } from "./failure.ts";

/** How long a server may take to close a stream that it has finished. */
const CLOSING_MS = 1000;

/** The three clocks of one request. Its signal also follows the caller's. */
export class Deadlines {
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  readonly #caller: AbortSignal;
  readonly #idleMs: number;
  readonly #total: NodeJS.Timeout;
  readonly #output: NodeJS.Timeout;
  #idle: NodeJS.Timeout | undefined;
  readonly #follow = (): void => this.#controller.abort(this.#caller.reason);

  /** A reply that is not streamed shows no sign of life before it is whole, so only the total applies. */
  constructor({ outputMs, idleMs, totalMs }: Endpoint["deadlines"], isStreamed: boolean, caller: AbortSignal) {
    caller.throwIfAborted();
    caller.addEventListener("abort", this.#follow);
    this.#caller = caller;
    this.#idleMs = isStreamed ? idleMs : totalMs;
    this.#total = this.#after(totalMs, "it did not finish in");
    this.#output = this.#after(isStreamed ? outputMs : totalMs, "it produced nothing for");
  }

  /** Any bytes, keep-alive comments included. */
  heard(): void {
    this.#idle = this.#idle?.refresh() ?? this.#after(this.#idleMs, "it went silent for");
  }

  /** A piece of the reply, reasoning included. */
  progressed(): void {
    this.#output.refresh();
  }

  stop(): void {
    for (const timer of [this.#total, this.#output, this.#idle]) clearTimeout(timer);
    this.#caller.removeEventListener("abort", this.#follow);
  }

  /** Lets the rest of a finished stream go by, so that its connection serves the next request. */
  async drain(chunks: AsyncIterator<Buffer>): Promise<void> {
    const timer = setTimeout(() => this.#controller.abort(), CLOSING_MS);
    try {
      while (!(await chunks.next()).done);
    } catch {
      // The reply is whole already.
    }
    clearTimeout(timer);
  }

  abandon(): void {
    this.#controller.abort();
  }

  #after(ms: number, what: string): NodeJS.Timeout {
    return setTimeout(() => this.#controller.abort(new ModelFailure("stalled", `${what} ${ms / 1000} s`)), ms);
  }
}
