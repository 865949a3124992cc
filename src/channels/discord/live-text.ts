// What the model writes before its turn is over: the growing draft, and remarks between tool calls.
import type { Address } from "../../gateway/channel.ts";
import { sleep } from "../../runtime/time.ts";
import { isRateLimit } from "./api.ts";
import type { Context } from "./context.ts";
import type { Drafts } from "./drafts.ts";
import { newNonce, type Poster } from "./poster.ts";
import { makeReadable } from "./readable.ts";
import { MESSAGE_LENGTH, splitMessage } from "./split-message.ts";

/** An answer that is complete by then is posted whole, in one request. */
const FIRST_DRAFT_MS = 200;
/** A remark longer than this many messages is cut; the answer never is. */
const REMARK_PARTS = 4;

export class LiveText {
  readonly #context: Context;
  readonly #poster: Poster;
  readonly #drafts: Drafts;
  readonly #to: Address;
  readonly #replyId: string;
  #text = "";
  /** Set while the text of one model request is being followed. */
  #following: AbortController | undefined;

  constructor(context: Context, poster: Poster, drafts: Drafts, to: Address, replyId: string) {
    this.#context = context;
    this.#poster = poster;
    this.#drafts = drafts;
    this.#to = to;
    this.#replyId = replyId;
  }

  grow(text: string): void {
    const { streaming, buffer_threshold } = this.#context.settings().display;
    this.#text = text;
    // A slash command has its "thinking" message instead.
    if (this.#following || !streaming || this.#to.extra?.token || text.trim().length < Math.max(1, buffer_threshold))
      return;
    this.#following = new AbortController();
    this.#follow(this.#following.signal).catch(() => {});
  }

  /** The text so far was not the answer. It stays as a message of its own, or goes. */
  async remark(text: string): Promise<void> {
    const { settings } = this.#context;
    const { chat } = this.#to;
    const isShown = settings().display.interim_assistant_messages;
    const [first, ...others] = isShown ? splitMessage(makeReadable(text)).slice(0, REMARK_PARTS) : [];
    if (first === undefined) return await this.discard();
    this.stop();
    await this.#poster.lanes.run(chat, async () => {
      const { id, nonce = newNonce() } = await this.#drafts.finish(this.#replyId, { content: first });
      if (!id) await this.#poster.postOver(chat, { content: first, nonce });
      await this.#drafts.forget(this.#replyId);
      for (const content of others) await this.#poster.post(chat, { content, nonce: newNonce() });
    });
  }

  /** Leaves the draft for the answer to replace. */
  stop(): void {
    this.#following?.abort();
    this.#following = undefined;
  }

  async discard(): Promise<void> {
    this.stop();
    await this.#poster.lanes.run(this.#to.chat, () => this.#drafts.discard(this.#replyId));
  }

  async #follow(signal: AbortSignal): Promise<void> {
    const { api, settings, runtime } = this.#context;
    const { chat, replyTo } = this.#to;
    const pauseMs = (): number => Math.max(50, settings().display.edit_interval * 1000);
    let shown = "";
    await sleep(Math.min(FIRST_DRAFT_MS, pauseMs()), signal);
    for (; ; await sleep(pauseMs(), signal)) {
      if (this.#preview() === shown) continue;
      await api.room(...this.#drafts.routeOf(this.#replyId, chat), signal);
      try {
        await this.#poster.lanes.run(chat, async () => {
          const content = this.#preview();
          if (signal.aborted || content === "") return;
          await this.#drafts.show(
            this.#replyId,
            chat,
            content,
            settings().reply_to_mode === "off" ? undefined : replyTo,
          );
          shown = content;
        });
      } catch (error) {
        runtime.log.debug({ chat, error }, "A draft could not be shown.");
        if (!isRateLimit(error)) return;
      }
    }
  }

  /** As much as one message holds. */
  #preview(): string {
    const { cursor } = this.#context.settings().display;
    const [first] = splitMessage(makeReadable(this.#text.slice(0, 2 * MESSAGE_LENGTH)), MESSAGE_LENGTH - cursor.length);
    return first === undefined ? "" : first + cursor;
  }
}
