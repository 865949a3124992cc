// Turns what a model wrote into the JavaScript of one async function, with every line where it was.
import { transform } from "sucrase";

const FENCED = /^([\s\S]*?)^[ \t]*```[\w-]*[ \t]*\r?$([\s\S]*?)```[ \t]*\r?$/m;
const LEADING_COMMENTS = /^(?:\s|\/\/.*\n|\/\*[\s\S]*?\*\/)*/;
const FUNCTION_START = /^(?:export\s+default\b|async\b|function\b|\()/;

/** Takes a function body, a lone function, or either in a Markdown fence. Throws a `SyntaxError` that names the line. */
export function compile(code: string): string {
  const [, before = "", fenced] = (code.includes("```") && FENCED.exec(code)) || [];
  if (fenced === undefined) return compileBare(code);
  const inside = before.replace(/[^\n]/g, "") + fenced;
  if (before.trim() === "") return compileBare(inside);
  // A fence that follows other text is either after a model's prose, or in a string of the script.
  return attempt(() => compileBare(code)) ?? compileBare(inside);
}

function compileBare(code: string): string {
  const comments = LEADING_COMMENTS.exec(code)?.[0] ?? "";
  const rest = code.slice(comments.length);
  if (!FUNCTION_START.test(rest)) return asFunction(code);
  const expression =
    comments +
    rest
      .replace(/^export\s+default\b/, "")
      .trimEnd()
      .replace(/;$/, "");
  const called = `return ((value) => (typeof value === "function" ? value() : value))((${expression}\n));`;
  return attempt(() => asFunction(called)) ?? asFunction(code);
}

function asFunction(body: string): string {
  try {
    const source = `(async function () { "use strict"; ${body}\n})`;
    return transform(source, { transforms: ["typescript"], disableESTransforms: true, keepUnusedImports: true }).code;
  } catch (error) {
    const [, message = String(error), line] = /^(.*) \((\d+):\d+\)$/s.exec((error as Error).message) ?? [];
    const lastLine = body.split("\n").length;
    throw new SyntaxError(line ? `${message} (line ${Math.min(Number(line), lastLine)})` : message);
  }
}

function attempt(work: () => string): string | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
