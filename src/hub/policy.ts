// Which verdict a call gets. Everything here is pure.
import { posix } from "node:path";
import { isObject, type JsonObject } from "../runtime/json.ts";
import { globMatcher } from "../runtime/text.ts";
import { pathMatcher, type PathMatcher } from "./paths.ts";

export type Verdict = "allow" | "ask" | "block";
type Scalar = string | number | boolean;

export interface Rule {
  match: string;
  /** Absent on a rule that only sets a rate. */
  action?: Verdict;
  /** Patterns for arguments, by their dotted names. Each argument must fit one of its patterns. */
  when?: Record<string, Scalar | Scalar[]>;
  /** Such as `10/minute`, for each caller. */
  rate?: string;
}

export interface PlacedRule extends Rule {
  /** Both are absent on a hub-wide rule. */
  toolkit?: string;
  preset?: string;
  /** From 1, within its list. */
  position: number;
}

export interface Ruling {
  verdict: Verdict;
  /** Absent when the default decided. */
  rule?: PlacedRule;
}

export const STRICTNESS: Record<Verdict, number> = { allow: 0, ask: 1, block: 2 };

export function placed(rules: readonly Rule[], toolkit?: string): PlacedRule[] {
  return rules.map((rule, index) => ({ ...rule, toolkit, position: index + 1 }));
}

/** The hub-wide rules and those of one toolkit. */
export class Policy {
  readonly #rules: { rule: PlacedRule; matches: PathMatcher }[];

  constructor(rules: readonly PlacedRule[]) {
    this.#rules = rules.map((rule) => ({ rule, matches: pathMatcher([rule.match]) }));
  }

  /** The rules that name a tool, whatever its arguments, in their order. */
  rulesFor(paths: readonly string[]): PlacedRule[] {
    return this.#rules.filter(({ matches }) => matches(paths)).map(({ rule }) => rule);
  }
}

/**
 * In each list the first rule that fits decides, and the stricter list wins: a toolkit may loosen the default, never a
 * hub-wide rule. Where neither decides, a preset's rule does. With no rule, a tool known to be read-only is allowed and
 * any other asks.
 */
export function decide(fitting: readonly PlacedRule[], readOnly: boolean): Ruling {
  const hubWide = fitting.find((rule) => rule.action && rule.toolkit === undefined && rule.preset === undefined);
  const own = fitting.find((rule) => rule.action && rule.toolkit !== undefined);
  const ownIsStricter = own?.action && (!hubWide?.action || STRICTNESS[own.action] > STRICTNESS[hubWide.action]);
  const rule = ownIsStricter ? own : (hubWide ?? fitting.find((each) => each.action && each.preset !== undefined));
  return { verdict: rule?.action ?? (readOnly ? "allow" : "ask"), rule };
}

/** The ruling that stands whenever no rule on arguments fits. */
export function usualRuling(rules: readonly PlacedRule[], readOnly: boolean): Ruling {
  const unconditional = rules.filter((rule) => !rule.when);
  return decide(unconditional, readOnly);
}

/** Whether some arguments would get past a block. */
export function isCallable(rules: readonly PlacedRule[]): boolean {
  const mostLenient = rules.filter((rule) => !rule.when || rule.action !== "block");
  return decide(mostLenient, false).verdict !== "block";
}

export function fitsArguments({ when, action }: Rule, args: JsonObject): boolean {
  if (!when) return true;
  return Object.entries(when).every(([name, expected]) => {
    const values = valuesAt(args, name.split("."));
    const patterns = [expected].flat().map(String);
    // Doubt counts against the call: a rule that allows needs every value to fit, and any other needs just one.
    return action === "allow"
      ? values.length > 0 && values.every((value) => patterns.some((pattern) => surelyFits(pattern, value)))
      : values.some((value) => patterns.some((pattern) => mayFit(pattern, value)));
  });
}

/** A list on the way stands for each of its items. A name may itself hold dots, as query parameters do. */
function valuesAt(value: unknown, names: string[]): unknown[] {
  if (Array.isArray(value)) return value.flatMap((item) => valuesAt(item, names));
  if (names.length === 0) return [value];
  if (!isObject(value)) return [undefined];
  const found = names.flatMap((_, index) => {
    const key = names.slice(0, index + 1).join(".");
    return Object.hasOwn(value, key) ? valuesAt(value[key], names.slice(index + 1)) : [];
  });
  return found.length > 0 ? found : [undefined];
}

function textOf(value: unknown): string | undefined {
  if (value === undefined) return undefined;
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** `/srv/*` does not vouch for `/srv/../etc`. */
function surelyFits(pattern: string, value: unknown): boolean {
  const text = textOf(value);
  if (text === undefined) return false;
  return text === pattern || (globMatcher(pattern)(text) && !text.split(/[/\\]/).includes(".."));
}

function mayFit(pattern: string, value: unknown): boolean {
  const text = textOf(value)?.trim().toLowerCase();
  return text !== undefined && [text, posix.normalize(text)].some(globMatcher(pattern.toLowerCase()));
}

/** A rule as people read it, such as `hub-wide rule 2 (files.*)`. */
export function nameOfRule({ toolkit, preset, position, match }: PlacedRule): string {
  if (preset !== undefined) return `rule ${position} of the preset ${preset} (${match})`;
  return toolkit === undefined
    ? `hub-wide rule ${position} (${match})`
    : `rule ${position} of the toolkit ${toolkit} (${match})`;
}
