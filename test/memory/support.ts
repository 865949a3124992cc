import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { calls } from "../fakes/model.ts";
import { startAgent } from "../support/agent.ts";
import { run } from "../support/talaria.ts";

/** A message that has the model make these calls, one in each step, and answer with the last result. */
export const doing = (...steps) => `Do ${JSON.stringify(steps)}`;

function obedient({ messages, last }) {
  const position = messages.findLastIndex(({ role }) => role === "user");
  const steps = JSON.parse(/^Do (\[.*\])$/m.exec(messages[position].content)?.[1] ?? "[]");
  const next = steps[messages.slice(position).filter(({ role }) => role === "tool").length];
  if (next) return calls(...next);
  return last.role === "tool" ? `Result: ${last.content}` : "Noted.";
}

/** An agent whose model does as `doing` says. */
export async function startObedient(options = {}) {
  const agent = await startAgent(obedient, { withDiscord: false, ...options });
  return Object.assign(agent, {
    call: (name, args, user) => agent.ask(doing([name, args]), user),
    cli: (...words) => run(agent.home, words),
    file: (name) => (existsSync(join(agent.home, name)) ? readFileSync(join(agent.home, name), "utf8") : undefined),
    /** The system prompt of someone's next request. */
    async prompt(user = crypto.randomUUID()) {
      await agent.ask("Hello", user);
      return agent.model.requests.at(-1).body.messages[0].content;
    },
  });
}
