// The channel of someone who waits on the line for each answer: at a terminal, or in an HTTP request.
import { randomUUID } from "node:crypto";
import type { Channel, Delivery, Incoming, Reception, TurnEvent, TurnView } from "../gateway/channel.ts";

export type Said = Omit<Incoming, "key" | "address">;

export interface Asker {
  /** Aborting it stops the turn. */
  signal: AbortSignal;
  show?(event: TurnEvent): void;
  /** Puts a question to the person. Without it, nobody can be asked. Undefined is no answer. */
  answer?(question: Delivery): Promise<string | undefined>;
}

export class Line implements Channel {
  readonly name: string;
  readonly transient = true;
  readonly #reception = Promise.withResolvers<Reception>();
  readonly #waiting = new Map<string, { asker: Asker; from: Incoming["from"]; end: (reply?: Delivery) => void }>();

  constructor(name: string) {
    this.name = name;
  }

  /** Resolves to the answer or the failure, or to undefined if the turn was stopped. */
  async ask(said: Said, asker: Asker): Promise<Delivery | undefined> {
    const reception = await this.#reception.promise;
    const chat = randomUUID();
    const key = `${this.name}:${chat}`;
    const { promise: reply, resolve: end, reject } = Promise.withResolvers<Delivery | undefined>();
    const stop = (): void => void reception.amend(key, undefined).catch(reject);
    this.#waiting.set(chat, { asker, from: said.from, end });
    try {
      await reception.receive({ ...said, key, address: { channel: this.name, chat }, unattended: !asker.answer });
      if (asker.signal.aborted) stop();
      asker.signal.addEventListener("abort", stop);
      return await reply;
    } finally {
      asker.signal.removeEventListener("abort", stop);
      this.#waiting.delete(chat);
    }
  }

  async start(reception: Reception): Promise<void> {
    this.#reception.resolve(reception);
  }

  async send(delivery: Delivery): Promise<void> {
    const waiting = this.#waiting.get(delivery.to.chat);
    if (!waiting || !delivery.question) return waiting?.end(delivery);
    const answer = await waiting.asker.answer?.(delivery);
    if (answer !== undefined) await (await this.#reception.promise).answer(delivery.question.id, answer, waiting.from);
  }

  watch({ address }: Incoming): TurnView {
    const waiting = this.#waiting.get(address.chat);
    return {
      show: (event) => waiting?.asker.show?.(event),
      async end(outcome) {
        if (outcome === "stopped") waiting?.end();
      },
    };
  }

  health(): { ok: boolean; detail: string } {
    return { ok: true, detail: `${this.#waiting.size} waiting` };
  }

  async close(): Promise<void> {
    for (const { end } of this.#waiting.values()) end();
  }
}
