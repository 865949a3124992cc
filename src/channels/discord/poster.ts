// Writes our messages, always with explicit mentions and flags, and finds again one whose fate is unknown.
import { randomBytes } from "node:crypto";
import type { RawFile } from "@discordjs/rest";
import { MessageFlags, RESTJSONErrorCodes as Codes, Routes, type APIMessage } from "discord-api-types/v10";
import { isRefusal } from "./api.ts";
import type { Context } from "./context.ts";
import { isAfter } from "./ids.ts";
import { Lanes } from "./lanes.ts";
import type { Part } from "./layout.ts";
import { Recent } from "./recent.ts";

export interface Post extends Part {
  /** Discord drops a repeat under the same nonce, but only for a few minutes. */
  nonce: string;
  replyTo?: string;
  files?: RawFile[];
  /** Notifies nobody, and stays out of the history that the model reads. */
  silent?: boolean;
}

const PAGE = 100;
const PAGES_SEARCHED = 20;

export class Poster {
  /** By chat. A draft's edits and the deliveries that follow them must not overtake each other. */
  readonly lanes = new Lanes();
  readonly #context: Context;
  readonly #newest = new Recent<string>(1000);

  constructor(context: Context) {
    this.#context = context;
  }

  /** The body for a new message or an edit, which inherits nothing. */
  bodyOf({ content, components, pings, silent }: Omit<Post, "nonce">): object {
    const { allow_mentions, suppress_embeds } = this.#context.settings();
    const { everyone = false, roles = false, users = true, replied_user = true } = allow_mentions;
    const parse = Object.entries({ everyone, roles, users }).flatMap(([kind, allowed]) => (allowed ? [kind] : []));
    const only = silent ? [] : pings;
    return {
      content,
      components,
      allowed_mentions: only ? { parse: [], users: only, replied_user } : { parse, replied_user },
      flags: (suppress_embeds ? MessageFlags.SuppressEmbeds : 0) | (silent ? MessageFlags.SuppressNotifications : 0),
    };
  }

  /** With `asDecoration`, the caller has waited for `api.room`. */
  async post(chat: string, post: Post, asDecoration = false): Promise<APIMessage> {
    const { api } = this.#context;
    const { nonce, replyTo, files } = post;
    const message_reference = replyTo && { message_id: replyTo, fail_if_not_exists: false };
    const body = { ...this.bodyOf(post), nonce, enforce_nonce: true, message_reference };
    const route = Routes.channelMessages(chat);
    try {
      const message = await (asDecoration
        ? api.decorate<APIMessage>("POST", route, body)
        : api.request<APIMessage>("POST", route, { body, files }));
      this.saw(chat, message.id);
      return message;
    } catch (error) {
      const codes = [Codes.CannotReplyWithoutPermissionToReadMessageHistory, Codes.InvalidFormBodyOrContentType];
      if (!replyTo || !isRefusal(error, Codes.UnknownMessage, ...codes)) throw error;
      return await this.post(chat, { ...post, replyTo: undefined }, asDecoration);
    }
  }

  /** For a nonce that a draft may have used: Discord then returns the draft, which is given the new text. */
  async postOver(chat: string, post: Post): Promise<APIMessage> {
    const message = await this.post(chat, post);
    if (shows(message, post.content)) return message;
    return await this.#context.api.request("PATCH", Routes.channelMessage(chat, message.id), {
      body: this.bodyOf(post),
    });
  }

  saw(chat: string, id: string): void {
    if (isAfter(id, this.#newest.get(chat) ?? "-1")) this.#newest.set(chat, id);
  }

  /** An id that comes after all that we have posted in a chat so far, and before all that we post next. */
  async mark(chat: string): Promise<string> {
    if (!this.#newest.has(chat)) this.saw(chat, (await this.#read(chat, { limit: "1" }))[0]?.id ?? "0");
    return this.#newest.get(chat) as string;
  }

  /** Our first message after a mark that passes a test. History has no nonces, so only its content can tell. */
  async find(chat: string, mark: string, isIt: (message: APIMessage) => boolean): Promise<string | undefined> {
    const me = await this.#context.directory.me();
    let after: string | undefined = mark;
    for (let pages = 0; after && pages < PAGES_SEARCHED; pages++) {
      const page: APIMessage[] = await this.#read(chat, { after, limit: String(PAGE) });
      const found = page.findLast((message) => message.author.id === me && isIt(message));
      if (found) {
        this.saw(chat, found.id);
        return found.id;
      }
      after = page.length === PAGE ? page[0]?.id : undefined;
    }
    return undefined;
  }

  /** A bot may be allowed to write where it may not read. */
  async #read(chat: string, query: Record<string, string>): Promise<APIMessage[]> {
    return await this.#context.api.get<APIMessage[]>(Routes.channelMessages(chat), query).catch((error: unknown) => {
      if (isRefusal(error)) return [];
      throw error;
    });
  }
}

/** Whether a message shows this text. Discord may strip invisible characters, and rewrites emoji that we cannot use. */
export function shows(message: APIMessage, content: string): boolean {
  const visible = (text: string): string => text.replace(/<a?(:\w+:)\d+>/g, "$1").replace(/[\s\p{C}]/gu, "");
  return visible(message.content) === visible(content);
}

export function newNonce(): string {
  return randomBytes(12).toString("hex");
}
