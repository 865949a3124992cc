// The owner's `approvals.deny`: globs as Python's fnmatch reads them, in any letter case.

/** The first rule that the command, or one command of a list or pipeline, matches. */
export function denyingRule(rules: string[], command: string): string | undefined {
  const plain = (text: string): string => text.replace(/\s+/g, " ").trim();
  const unquoted = command.replace(/["'\\]/g, "");
  const spellings = [command, unquoted].flatMap((text) => [text, ...text.split(/[;&|\n()`]/)]).map(plain);
  return rules.find((rule) => {
    const expression = expressionOf(plain(rule));
    return spellings.some((spelling) => expression.test(spelling));
  });
}

/** Each piece between stars takes its first place and keeps it, so that no rule can backtrack without end. */
function expressionOf(rule: string): RegExp {
  const pieces = [""];
  for (const [token] of rule.matchAll(/\[!?\]?[^\]]*\]|./gs)) {
    if (token === "*") pieces.push("");
    else pieces.push(`${pieces.pop()}${sourceOf(token)}`);
  }
  const [head, ...middle] = pieces;
  const tail = middle.pop();
  const held = middle.map((piece, index) => `(?=(.*?${piece}))(?:\\${index + 1})`).join("");
  return new RegExp(`^${head}${held}${tail === undefined ? "" : `.*${tail}`}$`, "i");
}

function sourceOf(token: string): string {
  if (token === "?") return ".";
  if (token.length < 3) return RegExp.escape(token);
  const members = token.slice(1, -1).replace(/[\\\]^]/g, "\\$&");
  return `[${members.replace(/^!/, "^")}]`;
}
