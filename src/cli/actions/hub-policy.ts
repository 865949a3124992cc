import { addRule, explainPolicy, listRules, removeRule } from "../../hub/admin/rules.ts";
import { pathMatcher, pathsOf } from "../../hub/paths.ts";
import type { PlacedRule } from "../../hub/policy.ts";
import { ASSIGNMENT, jsonArguments, pair } from "../arguments.ts";
import { print, printJson, printTable, say } from "../output.ts";
import { withHub } from "../with-hub.ts";

export const list = withHub((hub, command) => {
  const { toolkit, json } = command.opts<{ toolkit?: string; json?: boolean }>();
  const rules = listRules(hub, toolkit);
  if (json) return printJson(rules);
  if (rules.length === 0)
    return say(
      "There is no rule of yours: read-only tools are allowed and all others ask, unless their preset says otherwise.",
    );
  printRules(rules);
});

export const add = withHub(async (hub, command) => {
  const [match, action] = command.processedArgs as [string, string?];
  const { when, rate, ...where } = command.opts<{ when?: string[]; rate?: string; toolkit?: string; last?: boolean }>();
  await addRule(hub, { match, action, rate, when: when && conditions(when) }, where);
  const matches = pathMatcher([match]);
  const tools = [...hub.catalog.integrations.values()].flatMap((integration) => integration.tools());
  const count = tools.filter((tool) => matches(pathsOf(tool))).length;
  say(`Added the rule. It names ${count} ${count === 1 ? "tool" : "tools"} at present.`);
});

export const remove = withHub(async (hub, command) => {
  const [position] = command.processedArgs as [number];
  const rule = await removeRule(hub, position, command.opts<{ toolkit?: string }>().toolkit);
  say(`Removed the rule for ${rule.match}.`);
});

export const explain = withHub(async (hub, command) => {
  const [path, args] = command.processedArgs as [string, string?];
  const { toolkit, json } = command.opts<{ toolkit: string; json?: boolean }>();
  const explanation = explainPolicy(hub, toolkit, path, args === undefined ? undefined : await jsonArguments(args));
  if (json) return printJson(explanation);
  print(`${explanation.path}: ${explanation.verdict}, because ${explanation.reason}.`);
  if (explanation.rules.length > 0) printRules(explanation.rules);
});

/** An argument that is named twice may fit either pattern. */
function conditions(given: string[]): Record<string, string[]> {
  const when = new Map<string, string[]>();
  for (const [name, pattern] of given.map((text) => pair(text, ASSIGNMENT, "--when argument=pattern"))) {
    when.set(name, [...(when.get(name) ?? []), pattern]);
  }
  return Object.fromEntries(when);
}

function printRules(rules: readonly PlacedRule[]): void {
  printTable(
    ["LIST", "NO", "MATCH", "ACTION", "RATE", "WHEN"],
    rules.map(({ toolkit = "hub-wide", preset, position, match, action = "", rate = "", when }) => [
      preset ? `preset ${preset}` : toolkit,
      String(position),
      match,
      action,
      rate,
      when ? JSON.stringify(when) : "",
    ]),
  );
}
