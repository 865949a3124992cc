// One of Executor's toolkits as ours, integration by integration.
import type { Carried } from "./integrations.ts";
import type { Executor, ExecutorRule, ExecutorToolkit } from "./read.ts";
import { covers, translatePattern, translateRules, type PlainRule } from "./rules.ts";

/** `allowed` is what the hub-wide rules allow of this integration. */
export function translateToolkit(
  toolkit: ExecutorToolkit,
  carried: Carried,
  { allowed, tools, notes }: { allowed: PlainRule[]; tools: Executor["tools"]; notes: string[] },
): { include: string[]; rules: PlainRule[] } {
  if (toolkit.owner === "org" && carried.connection.owner === "user") return { include: [], rules: [] };
  const grants = toolkit.rules.filter((rule) => onlyConnects(rule) && !toolkit.patterns.includes(rule.pattern));
  const include = [...toolkit.patterns, ...grants.map(({ pattern }) => pattern)].flatMap((pattern) => {
    const { matches, isWider } = translatePattern(pattern, carried);
    if (isWider)
      notes.push(`The pattern ${pattern} of the toolkit ${toolkit.slug} has a * inside a tool's name. It is left out.`);
    return isWider ? [] : matches;
  });
  if (include.length === 0) return { include, rules: [] };

  const own = translateRules(
    toolkit.rules.filter((rule) => !grants.includes(rule)),
    carried,
    notes,
  );
  // Executor's toolkits ignore its other rules, so what those allow must still ask here.
  const stillAsking = allowed
    .filter(({ match }) => !own.some((rule) => covers(rule.match, match)) && !runsUnasked(match, carried, tools))
    .map(({ match }) => ({ match, action: "ask" as const }));
  return { include: [...new Set(include)], rules: [...own, ...stillAsking] };
}

/** Executor reads such a rule as adding a connection to the toolkit, and not as approving its tools. */
function onlyConnects({ action, pattern }: ExecutorRule): boolean {
  const { length } = pattern.split(".");
  return action === "approve" && pattern.endsWith(".*") && (length === 3 || length === 4);
}

/** Whether `match` is the name of one tool, which Executor runs without approval when no rule fits. */
function runsUnasked(match: string, { name, connection }: Carried, tools: Executor["tools"]): boolean {
  const address = `tools.${connection.integration}.${connection.owner}.${connection.name}${match.slice(name.length)}`;
  return tools.some((tool) => tool.address === address && !tool.requiresApproval);
}
