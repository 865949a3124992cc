// An agent whose model makes the tool calls that a test names, among sites on loopback.
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { calls } from "../fakes/model.ts";
import { startSite } from "../fakes/site.ts";
import { startAgent } from "./agent.ts";
import { ROOT } from "./talaria.ts";

export async function openSite(pages, options) {
  const site = await startSite(pages, options);
  onTestFinished(site.close);
  return site;
}

export async function startSurfer(config, options = {}) {
  const results = [];
  function script({ last, text, tools, messages }) {
    if (!tools?.length) return `Described for: ${text}`;
    const [, name, args] = /[^]*CALL (\w+) (.*)/.exec(last.role === "user" ? text : "") ?? [];
    if (name) return calls(name, args);
    results.push(messages.findLast(({ role }) => role === "tool").content);
    return "Finished";
  }
  const env = { NODE_OPTIONS: `--import=${join(ROOT, "test/programs/fake-dns.ts")}` };
  const agent = await startAgent(script, { config: { mcp_servers: {}, ...config }, env, ...options });
  const order = (name, args = {}) => `CALL ${name} ${JSON.stringify(args)}`;
  return Object.assign(agent, {
    results,
    /** The result of a call made through `/v1`, where nobody can be asked. */
    async call(name, args, user) {
      await agent.ask(order(name, args), user);
      return results.at(-1);
    },
    /** The bot's next message, after a call made from Discord: a question, or "Finished". */
    order: (name, args, who) => agent.next(() => agent.discord.say(order(name, args), who)),
  });
}
