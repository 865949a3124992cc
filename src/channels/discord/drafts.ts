// The message that grows while the model writes. It is stored before it is posted, so no crash can orphan it.
import { Routes } from "discord-api-types/v10";
import { isRateLimit, isRefusal } from "./api.ts";
import type { Context } from "./context.ts";
import type { Part } from "./layout.ts";
import { newNonce, shows, type Poster } from "./poster.ts";

interface Draft {
  chat: string;
  nonce: string;
  /** The mark before it and its first text: enough to find it while its id is unknown. */
  after: string;
  content: string;
  id?: string;
  /** An edit got no answer, and could yet land on top of the final text. */
  spoiled?: boolean;
}

const KEY = "discord:drafts";
/** When the edit would have to wait longer than this, the answer is a new message. */
const EDIT_PATIENCE_MS = 1000;

/** By the id of the reply. Every method but `has` and `routeOf` must run in its chat's lane. */
export class Drafts {
  readonly #drafts: Map<string, Draft>;
  readonly #context: Context;
  readonly #poster: Poster;

  static async load(context: Context, poster: Poster): Promise<Drafts> {
    return new Drafts(context, poster, new Map(await context.reception.state.get<[string, Draft][]>(KEY)));
  }

  private constructor(context: Context, poster: Poster, drafts: Map<string, Draft>) {
    this.#context = context;
    this.#poster = poster;
    this.#drafts = drafts;
  }

  has(replyId: string): boolean {
    return this.#drafts.has(replyId);
  }

  /** The request that `show` makes next. */
  routeOf(replyId: string, chat: string): ["POST" | "PATCH", string] {
    const id = this.#drafts.get(replyId)?.id;
    return id ? ["PATCH", Routes.channelMessage(chat, id)] : ["POST", Routes.channelMessages(chat)];
  }

  async show(replyId: string, chat: string, content: string, replyTo: string | undefined): Promise<void> {
    let draft = this.#drafts.get(replyId);
    if (draft) await this.#locate(draft);
    else {
      draft = { chat, content, nonce: newNonce(), after: await this.#poster.mark(chat) };
      this.#drafts.set(replyId, draft);
      await this.#save();
    }
    if (!draft.id) {
      draft.id = (await this.#poster.post(chat, { content: draft.content, nonce: draft.nonce, replyTo }, true)).id;
      return await this.#save();
    }
    try {
      await this.#context.api.decorate(
        "PATCH",
        Routes.channelMessage(chat, draft.id),
        this.#poster.bodyOf({ content }),
      );
    } catch (error) {
      draft.spoiled ||= !isRateLimit(error);
      throw error;
    }
  }

  /**
   * Turns the draft into `part`, and returns its id. If there is none that can be edited, none is left on show, and
   * the caller posts instead: under `nonce`, if one is returned, as the draft may still be on its way.
   */
  async finish(replyId: string, part: Part): Promise<{ id?: string; nonce?: string }> {
    const draft = this.#drafts.get(replyId);
    if (!draft) return {};
    if (!(await this.#locate(draft))) return { nonce: draft.nonce };
    const { api } = this.#context;
    const route = Routes.channelMessage(draft.chat, draft.id as string);
    if (!draft.spoiled && api.delay("PATCH", route) <= EDIT_PATIENCE_MS) {
      try {
        await api.request("PATCH", route, { body: this.#poster.bodyOf(part) });
        return { id: draft.id };
      } catch (error) {
        // Someone deleted it, or its thread has been archived.
        if (!isRefusal(error)) throw error;
      }
    }
    await this.discard(replyId);
    return {};
  }

  async discard(replyId: string): Promise<void> {
    const draft = this.#drafts.get(replyId);
    if (draft && (await this.#locate(draft))) {
      await this.#context.api
        .request("DELETE", Routes.channelMessage(draft.chat, draft.id as string))
        .catch((error: unknown) => {
          if (!isRefusal(error)) throw error;
        });
    }
    await this.forget(replyId);
  }

  /** Leaves the message as it is. */
  async forget(replyId: string): Promise<void> {
    if (this.#drafts.delete(replyId)) await this.#save();
  }

  async #locate(draft: Draft): Promise<boolean> {
    if (draft.id) return true;
    draft.id = await this.#poster.find(draft.chat, draft.after, (message) => shows(message, draft.content));
    // Stored before any edit, after which its first text would no longer find it.
    if (draft.id) await this.#save();
    return draft.id !== undefined;
  }

  #save(): Promise<void> {
    return this.#context.reception.state.set(KEY, [...this.#drafts]);
  }
}
