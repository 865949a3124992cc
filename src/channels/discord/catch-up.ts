// Feeds each chat's messages to the intake in order, beginning with those written while we were not listening.
import { Routes } from "discord-api-types/v10";
import { backoff } from "../../runtime/time.ts";
import { isRefusal } from "./api.ts";
import type { Context } from "./context.ts";
import type { Cursors } from "./cursors.ts";
import type { Place, RawChannel } from "./directory.ts";
import { admitsPlace, isListed } from "./gate.ts";
import { isAfter, timeOf } from "./ids.ts";
import type { Intake } from "./intake.ts";
import { Lanes } from "./lanes.ts";
import type { Message } from "./message-text.ts";

const PAGE = 100;

export class CatchUp {
  readonly lanes = new Lanes();
  readonly #context: Context;
  readonly #intake: Intake;
  readonly #cursors: Cursors;
  /** The chats in which nothing is missing. Only their cursors may move. */
  #current = new Set<string>();
  readonly #retries = new Map<string, { attempt: number; timer: NodeJS.Timeout }>();
  #stopped = false;

  constructor(context: Context, intake: Intake, cursors: Cursors) {
    this.#context = context;
    this.#intake = intake;
    this.#cursors = cursors;
  }

  /** Events were missed. Chats are read one at a time; a live message moves its own to the front. */
  async afterGap(): Promise<void> {
    this.#current = new Set();
    const { allowed_channels, free_response_channels, missed_message_backfill } = this.#context.settings();
    const listed = [...missed_message_backfill.channels, ...free_response_channels, ...allowed_channels];
    await this.#visit([...listed.filter((name) => /^\d+$/.test(name)), ...this.#cursors.chats()]);
  }

  /** A server's channels and active threads, each of which says what its last message is. */
  async survey(channels: RawChannel[]): Promise<void> {
    const behind: string[] = [];
    for (const { id, last_message_id: last } of channels) {
      if (last && isAfter(last, this.#cursors.of(id)) && timeOf(last) >= this.#cursors.since) behind.push(id);
      else if (last !== undefined) this.#current.add(id);
    }
    await this.#visit(behind);
  }

  onMessage(message: Message): Promise<void> {
    const chat = message.channel_id;

    return this.lanes.run(chat, async () => {
      try {
        if (!this.#current.has(chat) && message.author.id !== this.#context.directory.botId) {
          // This may be a replay, or have waited through a gap, so what is missing can lie on either side of it.
          await this.#read(chat, message);
          if (!isAfter(message.id, this.#cursors.of(chat))) return;
        }
        const place = await this.#intake.admit(message);
        if (place) await this.#take(message, place);
        // It moves past refused messages too, so that allowing a person or a channel revives none of them.
        if (this.#current.has(chat)) this.#cursors.advance(chat, message.id);
      } catch (error) {
        if (isRefusal(error) || !(await this.#covers(chat).catch(() => true))) throw error;
        this.#retryLater(chat, error);
      }
    });
  }

  stop(): void {
    this.#stopped = true;
    for (const { timer } of this.#retries.values()) clearTimeout(timer);
  }

  async #visit(chats: string[]): Promise<void> {
    for (const chat of chats) if (!this.#stopped) await this.lanes.run(chat, () => this.#read(chat));
  }

  /** Takes in all that lies after the cursor. A failure is tried again later. */
  async #read(chat: string, live?: Message): Promise<void> {
    const current = this.#current;
    if (current.has(chat)) return;
    try {
      if (await this.#covers(chat)) await this.#answer(chat, await this.#missed(chat), live);
      current.add(chat);
      this.#retries.delete(chat);
    } catch (error) {
      if (!isRefusal(error)) return this.#retryLater(chat, error);
      this.#context.runtime.log.warn({ chat, error }, "A Discord channel cannot be read.");
      this.#cursors.forget(chat);
      current.add(chat);
    }
  }

  async #covers(chat: string): Promise<boolean> {
    const { settings, directory } = this.#context;
    const { enabled, channels } = settings().missed_message_backfill;
    if (!enabled) return false;
    const place = await directory.place(chat);
    if (place.kind === "forum" || !(await admitsPlace(this.#context, place))) return false;
    return channels.length === 0 || isListed(channels, await directory.namesOf(place));
  }

  /** Oldest first. Pages are read backwards, so that a limit keeps the newest. */
  async #missed(chat: string): Promise<Message[]> {
    const { api, settings, reception } = this.#context;
    const missed: Message[] = [];
    for (;;) {
      const before = missed.at(-1)?.id;
      const query = { limit: String(PAGE), ...(before && { before }) };
      const page = await api.get<Message[]>(Routes.channelMessages(chat), query);
      const unread = page.filter(
        ({ id, timestamp }) => isAfter(id, this.#cursors.of(chat)) && Date.parse(timestamp) >= this.#cursors.since,
      );
      missed.push(...unread);
      const { limit } = settings().missed_message_backfill;
      if (missed.length > limit) {
        reception.notify(
          `More than ${limit} messages were written in <#${chat}> while I was away. I read only the newest.`,
        );
      }
      if (unread.length < PAGE || missed.length > limit) return missed.slice(0, limit).reverse();
    }
  }

  async #answer(chat: string, missed: Message[], live: Message | undefined): Promise<void> {
    const { settings, runtime, reception } = this.#context;
    const { window_seconds, max_dispatches } = settings().missed_message_backfill;
    let [taken, passedOver] = [0, 0];
    for (const read of missed) {
      if (this.#stopped) throw new Error("Talaria is stopping.");
      const message = read.id === live?.id ? live : { ...read, missed: true };
      const place = await this.#intake.admit(message);
      const tooOld = runtime.now() - Date.parse(message.timestamp) > window_seconds * 1000;
      if (place && message.missed && (tooOld || taken++ >= max_dispatches)) passedOver++;
      else if (place) await this.#take(message, place);
      this.#cursors.advance(chat, message.id);
    }
    if (passedOver === 0) return;
    reception.notify(
      `${passedOver} of the messages written in <#${chat}> while I was away went unanswered: they are past the limits ` +
        "of missed_message_backfill. Send them again if they still matter.",
    );
  }

  async #take(message: Message, place: Place): Promise<void> {
    await this.#cursors.track(place.id);
    await this.#intake.take(message, place);
  }

  #retryLater(chat: string, error: unknown): void {
    this.#current.delete(chat);
    if (this.#stopped) return;
    this.#context.runtime.log.warn({ chat, error }, "Discord messages could not be taken in. Trying again.");
    const earlier = this.#retries.get(chat);
    const attempt = (earlier?.attempt ?? 0) + 1;
    clearTimeout(earlier?.timer);
    const timer = setTimeout(() => void this.#visit([chat]), backoff(attempt, 500, 300_000));
    this.#retries.set(chat, { attempt, timer });
  }
}
