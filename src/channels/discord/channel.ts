// The Discord channel as the gateway sees it. All the rest loads in the background, so start-up waits for none of it.
import { setImmediate } from "node:timers/promises";
import type { DiscordSettings } from "../../config/discord.ts";
import type { Channel, Reception } from "../../gateway/channel.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { Bot } from "./bot.ts";

export function createDiscordChannel(runtime: Runtime, settings: () => DiscordSettings): Channel {
  const { promise: loaded, resolve } = Promise.withResolvers<Bot>();
  let bot: Bot | undefined;
  let started = false;

  async function load(reception: Reception): Promise<Bot> {
    // Loading a module blocks the process, so the rest of start-up goes first.
    await setImmediate();
    const { startBot } = await import("./bot.ts");
    return (bot = await startBot(runtime, settings, reception));
  }

  return {
    name: settings().name,
    get systemChat() {
      return settings().system_channel;
    },
    get homeChat() {
      return settings().home_channel;
    },
    async start(reception) {
      started = true;
      resolve(load(reception));
    },
    send: async (delivery) => (await loaded).send(delivery),
    watch(message, replyId, resumed) {
      if (bot) return bot.watch(message, replyId, resumed);
      const view = loaded.then(({ watch }) => watch(message, replyId, resumed));
      return {
        show: (event) => void view.then((ready) => ready.show(event)),
        end: async (outcome) => (await view).end(outcome),
      };
    },
    acknowledge: (message) => bot?.acknowledge(message),
    closeQuestion: (id, settlement) => void loaded.then(({ closeQuestion }) => closeQuestion(id, settlement)),
    hasBarred(person) {
      const { allow_all_users, allowed_roles, allow_from } = settings();
      const listsOnlyIds = allow_from.length > 0 && allow_from.every((entry) => /^\d+$/.test(entry));
      return listsOnlyIds && !allow_all_users && allowed_roles.length === 0 && !allow_from.includes(person);
    },
    health: () => bot?.health() ?? { ok: false, detail: "Connecting." },
    reload: () => bot?.reload(),
    pause: () => void loaded.then(({ pause }) => pause()),
    async close() {
      if (started) await (await loaded).close();
    },
  };
}
