// The bot's one reaction on a person's message: 👀 while it waits or works, then ✅ or ❌.
import { Routes } from "discord-api-types/v10";
import type { Address } from "../../gateway/channel.ts";
import { isRateLimit, type Method } from "./api.ts";
import type { Context } from "./context.ts";
import { Lanes } from "./lanes.ts";
import { Recent } from "./recent.ts";

export const WORKING = "👀";
/** Under such load that reactions lag this far, the oldest are given up. */
const BACKLOG = 200;

export class Reactions {
  readonly lanes = new Lanes();
  readonly #context: Context;
  readonly #wishes = new Recent<{ wanted: string | undefined; shown?: string }>(BACKLOG);

  constructor(context: Context) {
    this.#context = context;
  }

  /** `resumed` says that an earlier process may have left its 👀. A state that is out of date by its turn is skipped. */
  set({ extra }: Address, emoji: string | undefined, resumed = false): void {
    if (!extra?.message || !this.#context.settings().reactions) return;
    const [chat, message] = [String(extra.chat), String(extra.message)];
    const wish = this.#wishes.get(message) ?? { wanted: emoji, shown: undefined };
    this.#wishes.set(message, Object.assign(wish, { wanted: emoji }));

    const react = async (method: Method, name: string): Promise<void> => {
      const route = Routes.channelMessageOwnReaction(chat, message, encodeURIComponent(name));
      await this.#context.api.room(method, route);
      await this.#context.api.decorate(method, route).catch((error: unknown) => {
        if (isRateLimit(error)) return react(method, name);
        this.#context.runtime.log.debug({ chat, error }, "A reaction could not be changed.");
      });
    };

    // Only a wait that is cut short by closing can fail here.
    this.lanes
      .run(chat, async () => {
        if (this.#wishes.get(message) !== wish) return;
        const { wanted, shown } = wish;
        if (wanted !== WORKING) this.#wishes.delete(message);
        if (wanted && wanted !== shown) await react("PUT", (wish.shown = wanted));
        if (wanted !== WORKING && (shown === WORKING || resumed)) await react("DELETE", WORKING);
      })
      .catch(() => {});
  }
}
