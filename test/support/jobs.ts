// A gateway with jobs, whose wall clock a test can set.
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect } from "vitest";
import { writePrivateFile } from "../../src/runtime/files.ts";
import { CHANNEL } from "../fakes/discord/index.ts";
import { calls } from "../fakes/model.ts";
import { startAgent } from "./agent.ts";
import { ROOT, run } from "./talaria.ts";

const env = { NODE_OPTIONS: `--import=${join(ROOT, "test/programs/shifted-clock.ts")}`, TZ: "UTC" };

export const HERE = `discord:${CHANNEL}`;

/** Runs `talaria cron`, which must succeed. */
export async function cron(home, ...words) {
  const result = await run(home, ["cron", ...words], { env });
  expect(result.code, result.stderr).toBe(0);
  return result;
}

export function setClock(home, time) {
  writePrivateFile(join(home, "clock"), String(new Date(time).getTime() - Date.now()));
}

/** A model that makes the calls written in its message, one `DO name {json}` line each, then repeats their results. */
export function obedient({ messages }) {
  const asked = messages.findLastIndex(({ role }) => role === "user");
  const orders = [...messages[asked].content.matchAll(/^DO (\w+) (.*)$/gm)];
  const results = messages.slice(asked).filter(({ role }) => role === "tool");
  const [, name, args] = orders[results.length] ?? [];
  return name ? calls(name, args) : `Result: ${results.map(({ content }) => content).join("\n")}`;
}

export const order = (name, args = {}) => `DO ${name} ${JSON.stringify(args)}`;
export const creating = (args) => order("cronjob", { action: "create", ...args });

/** As `startAgent`, in Paris. `at` is the time at which it starts. */
export async function startJobs(script, { at, config, before, ...options } = {}) {
  const agent = await startAgent(script, {
    ...options,
    env,
    config: { timezone: "Europe/Paris", ...config },
    async before(parts) {
      if (at) setClock(parts.home, at);
      await before?.(parts);
    },
  });
  const { home } = agent;

  function rows(sql) {
    using db = new DatabaseSync(join(home, "cron/cron.db"), { timeout: 5000 });
    return db.prepare(sql).all();
  }

  return Object.assign(agent, {
    cron: (...words) => cron(home, ...words),
    jobs: async () => (await cron(home, "list", "--all", "--json")).json(),
    runs: async () => (await cron(home, "runs", "--json")).json().reverse(),
    /** The status of each run, oldest first. It is cheap enough to wait on. */
    statuses: () => rows("select status from job_runs order by claimed_at, due_at").map(({ status }) => status),
    /** Kills the gateway, and starts it again at a later time. */
    async downUntil(time) {
      await agent.process.stop("SIGKILL");
      setClock(home, time);
      await agent.start();
    },
    /** Waits for the bot's message in the channel that matches. */
    async shown(pattern) {
      const find = () => agent.discord.messages().find(({ content }) => content.match(pattern));
      await expect.poll(() => find() ?? agent.discord.texts()).toHaveProperty("content");
      return find();
    },
  });
}
