import { distance } from "fastest-levenshtein";

/** Text of at most `length` characters, ending in an ellipsis if it was cut. */
export function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\uD800-\uDBFF]$/, "")}…`;
}

/** Without the Unicode tag characters, which a model reads and a person cannot see. */
export function withoutInvisible(text: string): string {
  return text.replace(/[\u{E0000}-\u{E007F}]/gu, "");
}

/** A rough count, for budgets: a token is about four bytes of UTF-8. */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 4);
}

/** The known name that `typed` is probably a slip for, if any. */
export function suggest(typed: string, known: Iterable<string>): string | undefined {
  const limit = typed.length > 5 ? 2 : 1;
  return [...known]
    .map((name) => ({ name, edits: distance(typed.toLowerCase(), name.toLowerCase()) }))
    .filter(({ edits }) => edits <= limit)
    .sort((a, b) => a.edits - b.edits)[0]?.name;
}

/** Tests whole names against a pattern in which `*` is any run of characters. */
export function globMatcher(pattern: string): (name: string) => boolean {
  const [head = "", ...middle] = pattern.split("*");
  const tail = middle.pop();
  if (tail === undefined) return (name) => name === pattern;
  return (name) => {
    if (!name.startsWith(head)) return false;
    let position = head.length;
    for (const piece of middle) {
      const found = name.indexOf(piece, position);
      if (found < 0) return false;
      position = found + piece.length;
    }
    return name.length - position >= tail.length && name.endsWith(tail);
  };
}

/** Text from tools and models must not drive the terminal. */
export function printable(text: string): string {
  return text.replace(/(?![\n\t])\p{Cc}/gu, "");
}
