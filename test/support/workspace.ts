// An agent whose model makes whatever call a test asks for.
import { randomInt } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { calls } from "../fakes/model.ts";
import { startAgent } from "./agent.ts";

export async function startWorkspace(options = {}) {
  const script = ({ last }) => (last.role === "tool" ? "Done." : calls(...agent.wanted));
  const agent = await startAgent(script, { withDiscord: false, ...options });
  let conversations = 0;
  return Object.assign(agent, {
    workspace: join(agent.home, "workspace"),
    read: (name, encoding = "utf8") => readFileSync(join(agent.workspace, name), encoding),
    /** The result of a call made with nobody to ask. It has a conversation of its own, unless `user` names one. */
    async call(name, args = {}, user = `user-${conversations++}`) {
      agent.wanted = [name, args];
      await agent.ask("Go", user);
      return agent.model.requests.at(-1).text;
    },
    /** Has a call made from Discord, and returns the bot's next message: a question, or "Done.". */
    begin(name, args) {
      agent.wanted = [name, args];
      return agent.next(() => agent.discord.say("Go"));
    },
    /** Presses a button of a question, and returns the call's result. */
    async decide(question, button) {
      expect((await agent.next(() => agent.discord.press(question, button))).content).toBe("Done.");
      return agent.model.requests.at(-1).text;
    },
  });
}

/** A command that sleeps for some minutes at most, and can be told from every other on a Linux machine. */
export function sleeper() {
  const command = `/bin/sleep 300.${randomInt(1e9)}`;
  return { command, count: () => readdirSync("/proc").filter((id) => commandOf(id) === command).length };
}

function commandOf(id) {
  try {
    return /^\d+$/.test(id) && readFileSync(`/proc/${id}/cmdline`, "utf8").replaceAll("\0", " ").trim();
  } catch {
    return undefined;
  }
}
