// Silent messages that list a turn's tool calls as they happen.
import { Routes } from "discord-api-types/v10";
import { shorten } from "../../runtime/text.ts";
import { sleep } from "../../runtime/time.ts";
import type { Context } from "./context.ts";
import { newNonce, type Poster } from "./poster.ts";
import { MESSAGE_LENGTH } from "./split-message.ts";

/** A line must fit in a message. */
const LONGEST_PREVIEW = 1800;

export class ToolProgress {
  readonly #context: Context;
  readonly #poster: Poster;
  readonly #chat: string;
  readonly #pages: { content: string; shown?: string; id?: string }[] = [];
  readonly #ended = new AbortController();
  #painting: Promise<void> | undefined;
  #lastTool = "";

  constructor(context: Context, poster: Poster, chat: string) {
    this.#context = context;
    this.#poster = poster;
    this.#chat = chat;
  }

  add(name: string, given: string): void {
    const { tool_progress: mode, tool_preview_length, tool_progress_grouping } = this.#context.settings().display;
    if (mode === "off" || (mode === "new" && name === this.#lastTool)) return;
    this.#lastTool = name;
    const length = Math.min(LONGEST_PREVIEW, (mode !== "verbose" && tool_preview_length) || Infinity);
    const preview = /^\s*(\{\s*\})?\s*$/.test(given) ? "" : ` ${asCode(given, length)}`;
    const line = `⚙️ ${asCode(name, 100)}${preview}`;
    const page = tool_progress_grouping === "accumulate" ? this.#pages.at(-1) : undefined;
    if (page && page.content.length + line.length < MESSAGE_LENGTH) page.content += `\n${line}`;
    else this.#pages.push({ content: line });
    this.#painting ??= this.#paint();
  }

  /** Nothing new is posted after this, as it would come below the answer. */
  stop(): void {
    this.#ended.abort();
  }

  /** Follows `stop`. What was posted is completed, or else removed. */
  async end(remove: boolean): Promise<void> {
    const { api } = this.#context;
    await this.#painting;
    for (const { id, content, shown } of this.#pages) {
      if (!id || (!remove && content === shown)) continue;
      const [method, route] = [remove ? "DELETE" : "PATCH", Routes.channelMessage(this.#chat, id)] as const;
      await api.room(method, route);
      await api.decorate(method, route, remove ? undefined : this.#poster.bodyOf({ content, silent: true }));
    }
  }

  async #paint(): Promise<void> {
    const { api, settings, runtime } = this.#context;
    const { signal } = this.#ended;
    try {
      for (let page = this.#stalePage(); page; page = this.#stalePage()) {
        const route = page.id ? Routes.channelMessage(this.#chat, page.id) : Routes.channelMessages(this.#chat);
        await api.room(page.id ? "PATCH" : "POST", route, signal);
        const content = (page.shown = page.content);
        if (page.id) await api.decorate("PATCH", route, this.#poster.bodyOf({ content, silent: true }));
        else page.id = (await this.#poster.post(this.#chat, { content, nonce: newNonce(), silent: true }, true)).id;
        await sleep(settings().display.edit_interval * 1000, signal);
      }
    } catch (error) {
      if (!signal.aborted) runtime.log.debug({ error }, "Tool progress could not be shown.");
    }
    this.#painting = undefined;
  }

  #stalePage(): { content: string; shown?: string; id?: string } | undefined {
    return this.#pages.find(({ content, shown }) => content !== shown);
  }
}

function asCode(text: string, length: number): string {
  return `\`${shorten(text.replace(/\s+/g, " ").replaceAll("`", "'"), length).toWellFormed()}\``;
}
