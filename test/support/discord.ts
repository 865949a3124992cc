// A real `gateway run` between a fake Discord and a scripted model.
import { expect, onTestFinished } from "vitest";
import { CHANNEL, OWNER, startDiscord, SYSTEM_CHANNEL, TOKEN } from "../fakes/discord/index.ts";
import { startModel } from "../fakes/model.ts";
import { makeFolder, start, writeFiles } from "./talaria.ts";

/** A model that repeats the line which the person wrote last. */
export const echo = (request) => `You said: ${request.text.split("\n\n").at(-2)}`;

/**
 * `keys` go under `discord:`, over one allowed person and one free-response channel; `config` is the rest of
 * config.yaml; `fake` are the fake Discord's options. With `boot: false` the test calls `boot()` itself.
 */
export async function startBot({ script = echo, keys = {}, config = {}, fake, files, env, boot = true } = {}) {
  const discord = await startDiscord(fake);
  const model = await startModel(script);
  onTestFinished(async () => {
    await Promise.all([discord.close(), model.close()]);
    expect(discord.violations).toEqual([]);
    expect(model.refusals).toEqual([]);
  });

  const bot = {
    discord,
    model,
    home: makeFolder({ ".env": `DISCORD_BOT_TOKEN=${TOKEN}\n`, ...files }),
    /** The running process. */
    gateway: undefined,

    /** Writes config.yaml again, with these keys changed. */
    configure(moreKeys = {}, moreConfig = {}) {
      const base = { allow_from: [OWNER.id], free_response_channels: [CHANNEL], system_channel: SYSTEM_CHANNEL };
      const block = { api_url: discord.apiUrl, ...base, ...keys, ...moreKeys };
      const general = { model: model.config, display: { tool_progress: "off" } };
      writeFiles(bot.home, { "config.yaml": { ...general, discord: block, ...config, ...moreConfig } });
    },

    async boot({ until = /Discord is connected/, args = ["gateway", "run"] } = {}) {
      bot.gateway = start(bot.home, args, { env });
      await bot.gateway.waitFor(until);
    },

    /** `between` runs while no gateway does. */
    async restart(signal = "SIGKILL", between = async () => {}) {
      await bot.gateway.stop(signal);
      await between();
      await bot.boot();
    },

    /** Waits until the bot shows this many messages in a channel, and returns their texts. */
    async replies(count, channel = CHANNEL) {
      await expect.poll(() => discord.texts(channel).length).toBeGreaterThanOrEqual(count);
      return discord.texts(channel);
    },

    /** Says something, and returns the next message that the bot shows there. */
    async ask(text, options = {}) {
      const before = discord.messages(options.channel).length;
      discord.say(text, options);
      return (await bot.replies(before + 1, options.channel))[before];
    },
  };
  bot.configure();
  if (boot) await bot.boot();
  return bot;
}
