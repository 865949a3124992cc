// A running gateway with a scripted model and a tool server, reached through a fake Discord and through `/v1`.
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import OpenAI from "openai";
import { expect, onTestFinished } from "vitest";
import { CHANNEL, FRIEND, OWNER, startDiscord, SYSTEM_CHANNEL, TOKEN } from "../fakes/discord/index.ts";
import { startErrands } from "../fakes/errands.ts";
import { startModel } from "../fakes/model.ts";
import { makeFolder, serve, writeFiles } from "./talaria.ts";

export const API_KEY = "a-key-of-sixteen-or-more";

/** `config` adds to `config.yaml`, section by section. It may be a function of `{ errands }`. */
export async function startAgent(
  script,
  { config = {}, files = {}, command = ["gateway", "run"], withDiscord = true, modelOptions, before, env } = {},
) {
  const [model, errands, discord] = await Promise.all([
    startModel(script, modelOptions),
    startErrands(),
    startDiscord({ bucket: false, identifyGapMs: 0 }),
  ]);
  onTestFinished(async () => {
    await Promise.all([model.close(), errands.close(), discord.close()]);
    expect([...model.refusals, ...discord.violations]).toEqual([]);
  });
  const base = {
    model: model.config,
    agent: { api_max_retries: 1 },
    mcp_discovery_timeout: 20,
    mcp_servers: { errands: { url: errands.url, supports_parallel_tool_calls: true } },
    display: { tool_progress: "off" },
    discord: {
      enabled: withDiscord,
      api_url: discord.apiUrl,
      token: TOKEN,
      allow_from: [OWNER.id, FRIEND.id],
      free_response_channels: [CHANNEL],
      system_channel: SYSTEM_CHANNEL,
    },
  };
  const extra = typeof config === "function" ? config({ errands }) : config;
  const merged = Object.entries(extra).map(([key, value]) => [
    key,
    key in base && key !== "mcp_servers" ? { ...base[key], ...value } : value,
  ]);
  const settings = { ...base, ...Object.fromEntries(merged) };
  const home = makeFolder({ "config.yaml": settings, ".env": `API_SERVER_KEY=${API_KEY}\n`, ...files });
  await before?.({ home, errands });

  const agent = {
    home,
    model,
    errands,
    discord,
    async start() {
      agent.process = await serve(home, [...command, "--port", "0"], { env });
      agent.openai = new OpenAI({ baseURL: `${agent.process.url}/v1`, apiKey: API_KEY });
      if (withDiscord) await expect.poll(() => discord.gateway.connected).toBeTruthy();
    },
    async restart(signal = "SIGKILL") {
      await agent.process.stop(signal);
      await agent.start();
    },
    reconfigure: (changes) => writeFiles(home, { "config.yaml": { ...settings, ...changes } }),
    /** Waits for the bot's next message in the channel, after doing something there. */
    async next(act) {
      const count = discord.messages().length;
      await act();
      await expect.poll(() => discord.messages().length).toBeGreaterThan(count);
      return discord.messages()[count];
    },
    /** Writes in Discord, and returns the text that comes back. */
    say: async (text, options) => (await agent.next(() => discord.say(text, options))).content,
    /** Asks through `/v1`, in a stored conversation. */
    async ask(content, user = "ada") {
      const { choices } = await agent.openai.chat.completions.create({
        model: "talaria",
        user,
        messages: [{ role: "user", content }],
      });
      return choices[0].message.content;
    },
    notices: () => discord.texts(SYSTEM_CHANNEL).join("\n"),
    rows: (sql) => rowsOf(home, sql),
  };
  await agent.start();
  return agent;
}

export function rowsOf(home, sql) {
  using db = new DatabaseSync(join(home, "gateway.db"), { timeout: 5000 });
  return db.prepare(sql).all();
}

/** The first line of each message of a request, after the system prompt. */
export function said(request) {
  return request.messages.filter(({ role }) => role !== "system").map(({ content }) => (content ?? "").split("\n")[0]);
}
