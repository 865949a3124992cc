// A schema's regular expression comes from upstream and its input from a model, so a match may take for ever.
import type { Context, Script } from "node:vm";

const TIME_LIMIT_MS = 100;
const SHORT_TEXT = 256;
const MAX_CACHED = 5000;

interface Pattern {
  expression: RegExp;
  /** Has too few choices to backtrack for long on a short text. */
  isSimple: boolean;
}

/** Null stands for a pattern that JavaScript cannot read, or that once ran out of time. */
const patterns = new Map<string, Pattern | null>();
let timed: { script: Script; context: Context } | undefined;

/** Whether `text` matches, or undefined if that cannot be told. */
export function matchesPattern(source: string, text: string): boolean | undefined {
  if (!patterns.has(source)) {
    if (patterns.size >= MAX_CACHED) patterns.clear();
    patterns.set(source, compile(source));
  }
  const pattern = patterns.get(source);
  if (!pattern) return undefined;
  if (pattern.isSimple && text.length <= SHORT_TEXT) return pattern.expression.test(text);
  try {
    return testInTime(pattern.expression, text);
  } catch {
    patterns.set(source, null);
    return undefined;
  }
}

function compile(source: string): Pattern | null {
  // JavaScript would misread the anchors and classes of other languages, and a pattern written between slashes.
  if (/\\[AZzhQ]|\[\[:|^\/\^.*\/[a-z]*$/.test(source)) return null;
  const skeleton = source.replace(/\\.|\[(?:\\.|[^\]\\])*\]/g, "x").replace(/(?<!\))\{\d+\}/g, "");
  const choices = skeleton.match(/[*+?{|]/g)?.length ?? 0;
  const isSimple = !/\)[*+{]/.test(skeleton) && choices <= (skeleton.startsWith("^") ? 2 : 1);
  // Unicode mode is the standard's, but it refuses needless escapes such as `\-`, which many schemas have.
  for (const flags of /\\p\{/i.test(source) ? ["u"] : ["u", ""]) {
    try {
      return { expression: new RegExp(source, flags), isSimple };
    } catch {
      continue;
    }
  }
  return null;
}

function testInTime(expression: RegExp, text: string): boolean {
  const vm = process.getBuiltinModule("node:vm");
  timed ??= { script: new vm.Script("test()"), context: vm.createContext() };
  timed.context.test = (): boolean => expression.test(text);
  return timed.script.runInContext(timed.context, { timeout: TIME_LIMIT_MS }) as boolean;
}
