// Executor's rules as ours. Where a rule has no exact counterpart, the translation is the stricter one.
import { globMatcher } from "../../runtime/text.ts";
import { integrationOf, readingsOf } from "../paths.ts";
import { STRICTNESS, type Rule, type Verdict } from "../policy.ts";
import type { Carried } from "./integrations.ts";
import type { ExecutorRule } from "./read.ts";

const VERDICTS = { approve: "allow", require_approval: "ask", block: "block" } as const;

export interface PlainRule {
  match: string;
  action: Verdict;
}

/**
 * Our patterns for what one of Executor's matches within one integration. There, a last `*` is any number of segments,
 * none included, and any other `*` exactly one. We have nothing for the latter, so `isWider` tells if it is left in.
 */
export function translatePattern(
  pattern: string,
  { name, kind, connection }: Carried,
): { matches: string[]; isWider: boolean } {
  const segments = pattern.split(".");
  const isOpen = segments.at(-1) === "*";
  const fixed = isOpen ? segments.slice(0, -1) : segments;
  const head = [connection.integration, connection.owner, connection.name];
  const tool = fixed.slice(head.length);
  const fitsHead = fixed.slice(0, head.length).every((segment, index) => segment === "*" || segment === head[index]);
  // To Executor, the name of an MCP tool is always one segment.
  if (!fitsHead || (tool.length === 0 && !isOpen) || (kind === "mcp" && tool.length > 1))
    return { matches: [], isWider: false };
  if (tool.length <= 1 && isOpen && (tool[0] ?? "*") === "*") return { matches: [`${name}.*`], isWider: false };

  const own = tool.join(".");
  const tails = kind === "mcp" || !isOpen ? [own] : tool.length === 1 ? [`${own}.*`] : [own, `${own}.*`];
  // A group named `user` or `org` would be read as the owner of a four-part path, unless the path has one already.
  const matches = tails.map((tail) =>
    /^(org|user|\*)\.[^.]+\./.test(tail) ? `${name}.org.main.${tail}` : `${name}.${tail}`,
  );
  return { matches, isWider: tool.includes("*") };
}

/** One first-match list for one integration. In Executor each owner has a list, and the stricter of the two wins. */
export function translateRules(rules: ExecutorRule[], carried: Carried, notes: string[]): PlainRule[] {
  const lists = new Map<string, PlainRule[]>();
  let hasWider = false;
  for (const { owner, pattern, action } of rules.toSorted(byPosition)) {
    const { matches, isWider } = translatePattern(pattern, carried);
    if (isWider) {
      const fate =
        action === "approve" ? "is left out" : "may cover more tools than before, and comes before any exception";
      notes.push(`The rule ${pattern} (${action}) has a * inside a tool's name. It ${fate}.`);
      if (action === "approve") continue;
      hasWider = true;
    }
    lists.set(owner, [...(lists.get(owner) ?? []), ...matches.map((match) => ({ match, action: VERDICTS[action] }))]);
  }
  const combined = hasWider
    ? [...lists.values()].flat().sort((a, b) => STRICTNESS[b.action] - STRICTNESS[a.action])
    : [...lists.values()].reduce(stricterOfBoth, []);
  return combined.filter(
    (rule, index) => !combined.slice(0, index).some((earlier) => covers(earlier.match, rule.match)),
  );
}

function byPosition(a: ExecutorRule, b: ExecutorRule): number {
  const [first, second] = a.position === b.position ? [a.id, b.id] : [a.position, b.position];
  return first < second ? -1 : 1;
}

/** Exact for names and prefixes, of which any two are either nested or apart. */
function stricterOfBoth(first: PlainRule[], second: PlainRule[]): PlainRule[] {
  const paired = first.flatMap((one) => {
    const shared = second
      .filter((other) => overlaps(one.match, other.match))
      .map((other) => ({
        match: covers(one.match, other.match) ? other.match : one.match,
        action: STRICTNESS[other.action] > STRICTNESS[one.action] ? other.action : one.action,
      }));
    return [...shared, one];
  });
  return [...paired, ...second];
}

/** Whether `outer` matches all that `inner` does. */
export function covers(outer: string, inner: string): boolean {
  const plain = (pattern: string): string =>
    pattern.includes(".org.main.") ? (readingsOf(pattern).at(-1) ?? pattern) : pattern;
  return globMatcher(plain(outer))(plain(inner));
}

function overlaps(one: string, other: string): boolean {
  return covers(one, other) || covers(other, one);
}

/** Whether a rule that allows makes an exception to a stricter one after it. */
export function isException(rule: PlainRule, index: number, rules: PlainRule[]): boolean {
  return (
    rule.action === "allow" &&
    rules.slice(index + 1).some((later) => later.action !== "allow" && overlaps(later.match, rule.match))
  );
}

/**
 * Adds one integration's rules to a list. If the list already speaks of it, each rule that is missing goes right after
 * the last stricter one, so that neither side loosens the other.
 */
export function mergeRules<Kept extends Rule>(
  existing: Kept[],
  added: PlainRule[],
  integration: string,
): (Kept | PlainRule)[] {
  const concerns = ({ match, action }: Rule): boolean => {
    const head = integrationOf(match).toLowerCase();
    return action !== undefined && (head.includes("*") || head === integration.toLowerCase());
  };
  if (!existing.some(concerns)) return [...existing, ...added];
  const merged: (Kept | PlainRule)[] = [...existing];
  for (const rule of added) {
    const same = (merged as Rule[]).find(({ match, when, action }) => match === rule.match && !when && action);
    if (same && STRICTNESS[same.action ?? "allow"] >= STRICTNESS[rule.action]) continue;
    const stricter = merged.findLastIndex(
      (other) => concerns(other) && STRICTNESS[other.action ?? "allow"] > STRICTNESS[rule.action],
    );
    // A looser rule ahead of that place would still decide, so it is tightened where it lies within the new one.
    for (const [index, other] of merged.slice(0, stricter + 1).entries()) {
      if (rule.action === "ask" && other.action === "allow" && covers(rule.match, other.match))
        merged[index] = { ...other, action: "ask" };
    }
    merged.splice(stricter + 1, 0, rule);
  }
  return merged;
}
