// Shows each part of a delivery exactly once. Before a part is posted, a mark is stored; if the attempt is cut short,
// the next one looks for the part after that mark. The nonce covers a request that is still on its way.
import { readFile, stat } from "node:fs/promises";
import type { RawFile } from "@discordjs/rest";
import { MessageFlags, Routes, type APIMessage } from "discord-api-types/v10";
import type { Delivery, Settlement } from "../../gateway/channel.ts";
import { codeOf, explain, TalariaError } from "../../runtime/errors.ts";
import { shorten } from "../../runtime/text.ts";
import { isRefusal } from "./api.ts";
import { labelsOn, recordOf } from "./buttons.ts";
import type { Context } from "./context.ts";
import type { Drafts } from "./drafts.ts";
import { forumMark, openPost } from "./forum.ts";
import { timeOf } from "./ids.ts";
import { originalRoute } from "./interactions.ts";
import { layOut, type Layout, type Part } from "./layout.ts";
import { shows, type Poster } from "./poster.ts";

interface Progress {
  layout: Layout;
  /** Where the next part goes. A forum gives way to the post that the first part opens. */
  chat: string;
  sent: number;
  /** The next part, if it exists already, comes after this id. */
  after: string;
  /** The first part replaces a slash command's "thinking" message. */
  asResponse?: boolean;
  /** Why files were left out. */
  failures: string[];
}

const MAX_REQUEST_BYTES = 24 * 1024 * 1024;
const TOKEN_LIFE_MS = 15 * 60_000;

export class Deliverer {
  readonly #context: Context;
  readonly #poster: Poster;
  readonly #drafts: Drafts;

  constructor(context: Context, poster: Poster, drafts: Drafts) {
    this.#context = context;
    this.#poster = poster;
    this.#drafts = drafts;
  }

  async send(delivery: Delivery): Promise<void> {
    try {
      await this.#poster.lanes.run(delivery.to.chat, () => this.#sendParts(delivery));
    } catch (cause) {
      if (!isRefusal(cause)) throw cause;
      await this.#drafts.forget(delivery.id);
      const hint = "Check that the channel exists, and that the bot may view it and send messages there.";
      throw new TalariaError("undeliverable", `Discord refused it: ${cause.message}.`, { hint, cause });
    }
  }

  async closeQuestion(id: string, settlement: Settlement | undefined): Promise<void> {
    const { api, reception } = this.#context;
    const asked = await reception.state.get<Pick<Progress, "chat" | "after">>(askedKey(id));
    if (!asked) return;
    const { chat, after } = asked;
    await reception.state.set(askedKey(id), undefined);
    // The question may still be on its way.
    await this.#poster.lanes.run(chat, async () => {});
    const shown = await this.#poster.find(chat, after, (message) => labelsOn(message, id).length > 0);
    if (shown) await api.request("PATCH", Routes.channelMessage(chat, shown), { body: recordOf(settlement) });
  }

  async #sendParts(delivery: Delivery): Promise<void> {
    let progress = delivery.progress as Progress | undefined;
    let mayExist = progress !== undefined;
    progress ??= await this.#begin(delivery);
    if (delivery.question && !mayExist) {
      const { chat, after } = progress;
      await this.#context.reception.state.set(askedKey(delivery.question.id), { chat, after });
    }
    let parts = layOut(delivery, progress.layout);
    while (progress.sent < parts.length) {
      // After the last part nothing is stored, as the outbox then removes the delivery.
      if (!mayExist) await delivery.saveProgress(progress);
      const part = parts[progress.sent] as Part;
      try {
        progress = { ...progress, ...(await this.#show(delivery, progress, part, mayExist)), sent: progress.sent + 1 };
      } catch (error) {
        if (!part.file || !(isRefusal(error) || codeOf(error) === "unreadable_file")) throw error;
        progress = await this.#goWithoutFile(delivery, progress, part, explain(error));
        parts = layOut(delivery, progress.layout);
      }
      mayExist = false;
    }
    if (this.#drafts.has(delivery.id)) {
      // Once the draft is forgotten, only this says that it became the first part.
      await delivery.saveProgress(progress);
      await this.#drafts.forget(delivery.id);
    }
    if (progress.failures.length > 0) {
      throw new TalariaError("undeliverable", `Its text arrived, but not every file. ${progress.failures.join(" ")}`);
    }
  }

  async #begin({ to }: Delivery): Promise<Progress> {
    const { settings, directory } = this.#context;
    const { display, approval_mentions, allow_from } = settings();
    if (!/^@?\d+$/.test(to.chat)) throw new TalariaError("undeliverable", "That is not the id of a Discord channel.");
    const chat = to.chat.startsWith("@") ? await directory.dmWith(to.chat.slice(1)) : to.chat;
    const layout = {
      reasoning: display.show_reasoning ? display.reasoning_style : undefined,
      approvers: approval_mentions ? allow_from.filter((name) => /^\d+$/.test(name)) : undefined,
    };
    const start = { layout, chat, sent: 0, failures: [] };
    if (await awaitsResponse(this.#context, to))
      return { ...start, asResponse: true, after: String(to.extra?.interaction) };
    const isForum = (await directory.place(chat)).kind === "forum";
    return { ...start, after: isForum ? await forumMark(this.#context, chat) : await this.#poster.mark(chat) };
  }

  /** Returns where the part after this one goes. */
  async #show(delivery: Delivery, progress: Progress, part: Part, mayExist: boolean): Promise<Partial<Progress>> {
    const { directory, settings } = this.#context;
    const { chat, after, sent } = progress;
    const place = sent === 0 && !progress.asResponse ? await directory.place(chat) : undefined;
    if (place?.kind === "forum") {
      const post = await openPost(this.#context, place, part.content, this.#poster.bodyOf(part), mayExist && after);
      return { chat: post, after: post };
    }

    const files = part.file && [await readUpload(part.file)];
    const response = sent === 0 && progress.asResponse && (await this.#respond(delivery, part, files));
    const draft = sent === 0 ? await this.#drafts.finish(delivery.id, part) : {};
    if (response || draft.id) return { after: await this.#poster.mark(chat) };
    const existing = mayExist && (await this.#poster.find(chat, after, (message) => isPart(message, part)));
    if (existing) return { after: existing };

    const mode = settings().reply_to_mode;
    const replyTo = mode === "all" || (mode === "first" && sent === 0) ? delivery.to.replyTo : undefined;
    const post = { ...part, files, replyTo, nonce: draft.nonce ?? `${delivery.id}${sent}` };
    const message = await (draft.nonce ? this.#poster.postOver(chat, post) : this.#poster.post(chat, post));
    return { after: message.id };
  }

  /** The response's id, or undefined once its token has expired. An edit is safe to repeat. */
  async #respond({ to }: Delivery, part: Part, files: RawFile[] | undefined): Promise<string | undefined> {
    const route = originalRoute(String(to.extra?.application), String(to.extra?.token));
    // Listing the file replaces any copy that an earlier attempt attached.
    const body = { ...this.#poster.bodyOf(part), attachments: files?.map(({ name }) => ({ id: "0", filename: name })) };
    try {
      const { id } = await this.#context.api.request<APIMessage>("PATCH", route, { body, files });
      this.#poster.saw(to.chat, id);
      return id;
    } catch (error) {
      if (isRefusal(error)) return undefined;
      throw error;
    }
  }

  async #goWithoutFile(delivery: Delivery, progress: Progress, part: Part, cause: string): Promise<Progress> {
    if (part.isOverflow) return { ...progress, layout: { ...progress.layout, noOverflow: true } };
    const failure = `${part.file?.name}: ${cause.replace(/\.?$/, ".")}`;
    const note = { content: shorten(`⚠️ I could not attach ${failure}`, 500), pings: [] };
    const shown = await this.#show(delivery, progress, note, true);
    return { ...progress, ...shown, sent: progress.sent + 1, failures: [...progress.failures, failure] };
  }
}

/** Under this key the state holds where to look for a question's buttons, until it is closed. */
function askedKey(question: string): string {
  return `discord:question:${question}`;
}

function isPart(message: APIMessage, { content, file }: Part): boolean {
  return shows(message, content) && message.attachments.length === (file ? 1 : 0);
}

/** Whether an address is that of a slash command which still shows "thinking". */
export async function awaitsResponse({ api, runtime }: Context, { extra }: Delivery["to"]): Promise<boolean> {
  if (!extra?.token || runtime.now() - timeOf(String(extra.interaction)) > TOKEN_LIFE_MS) return false;
  try {
    const { flags = 0 } = await api.get<APIMessage>(originalRoute(String(extra.application), String(extra.token)));
    return (flags & MessageFlags.Loading) !== 0;
  } catch (error) {
    if (isRefusal(error)) return false;
    throw error;
  }
}

async function readUpload(file: NonNullable<Part["file"]>): Promise<RawFile> {
  if ("text" in file)
    return { name: file.name, data: Buffer.from(file.text), contentType: "text/plain; charset=utf-8" };
  try {
    if ((await stat(file.path)).size > MAX_REQUEST_BYTES) throw new Error("It is larger than Discord allows.");
    return { name: file.name, data: await readFile(file.path) };
  } catch (cause) {
    throw new TalariaError("unreadable_file", codeOf(cause) ? "It can no longer be read." : explain(cause), { cause });
  }
}
