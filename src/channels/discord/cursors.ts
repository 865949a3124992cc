// How far each chat has been read. A cursor that lags does no harm, as the inbox drops repeats, so writes are lazy.
import type { Context } from "./context.ts";
import { isAfter } from "./ids.ts";
import { Recent } from "./recent.ts";

interface Saved {
  since: number;
  chats: [chat: string, cursor: string][];
}

const KEY = "discord:cursors";
const CHATS = 500;
const SAVE_AFTER_MS = 5000;

export class Cursors {
  /** The first start. What was written before was for whichever bot ran then. */
  readonly since: number;
  readonly #chats = new Recent<string>(CHATS);
  readonly #context: Context;
  #timer: NodeJS.Timeout | undefined;

  static async load(context: Context): Promise<Cursors> {
    const saved = await context.reception.state.get<Saved>(KEY);
    const cursors = new Cursors(context, saved ?? { since: context.runtime.now() - performance.now(), chats: [] });
    if (!saved) await cursors.save();
    return cursors;
  }

  private constructor(context: Context, { since, chats }: Saved) {
    this.#context = context;
    this.since = since;
    for (const [chat, cursor] of chats) this.#chats.set(chat, cursor);
  }

  /** The most recently active first. */
  chats(): string[] {
    return [...this.#chats.keys()].reverse();
  }

  of(chat: string): string {
    return this.#chats.get(chat) ?? "0";
  }

  /** A new chat is stored at once: nothing else would tell the next process of a DM. */
  async track(chat: string): Promise<void> {
    if (this.#chats.has(chat)) return;
    this.#chats.set(chat, "0");
    await this.save();
  }

  advance(chat: string, id: string): void {
    if (!isAfter(id, this.of(chat))) return;
    this.#chats.set(chat, id);
    this.#timer ??= setTimeout(() => void this.save(), SAVE_AFTER_MS).unref();
  }

  forget(chat: string): void {
    this.#chats.delete(chat);
  }

  async save(): Promise<void> {
    const { reception, runtime } = this.#context;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    await reception.state
      .set(KEY, { since: this.since, chats: [...this.#chats] } satisfies Saved)
      .catch((error: unknown) => runtime.log.warn({ error }, "Discord's read positions could not be stored."));
  }
}
