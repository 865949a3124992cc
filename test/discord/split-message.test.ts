import * as fc from "fast-check";
import { marked } from "marked";
import { describe, expect, test } from "vitest";
import { makeReadable } from "../../src/channels/discord/readable.ts";
import { splitMessage } from "../../src/channels/discord/split-message.ts";

const SEED = { seed: 20_240_611, numRuns: 150 };

// Documents are built of numbered words, so that the style of each can be compared before and after a split.
const words = fc.integer({ min: 1, max: 25 }).map((count) => Array(count).fill("§").join(" "));
const wrap = (marker, inner) => inner.map((text) => `${marker}§ ${text} §${marker}`);
const inline = fc.oneof(
  words,
  ...["**", "*", "_", "__", "~~", "||", "`", "``", "***"].map((marker) => wrap(marker, words)),
  wrap("**", wrap("*", words)),
  wrap("||", wrap("~~", wrap("`", words))),
  fc.constantFrom("[§ §](https://example.com/a_b_c)", "<@1100000000000000101>", "\\* § 2 * 3 snake_case", "👨‍👩‍👧"),
);
const line = fc.array(inline, { minLength: 1, maxLength: 5 }).map((items) => items.join(" "));
const codeLines = fc.array(fc.constantFrom("§", "    § = § ** §", "\t§ `§` *§", ""), { maxLength: 40 });
const block = fc.oneof(
  line,
  ...["> ", "## ", "-# "].map((prefix) => line.map((text) => prefix + text)),
  fc
    .tuple(fc.constantFrom("", "ts", "c++"), codeLines)
    .map(([lang, lines]) => ["```" + lang, "§", ...lines, "§", "```"].join("\n")),
);
const documents = fc.array(block, { minLength: 1, maxLength: 8 }).map((blocks) => {
  let count = 0;
  return blocks.join("\n\n").replaceAll("§", () => `w${count++}`);
});

/** Each word with the constructs around it, as another parser sees them, once it is taught Discord's two own. */
function styledWords(markdown) {
  const html = marked.parse(markdown.replace(/\|\|(.+?)\|\|/gs, "<u>$1</u>").replace(/^-# /gm, "###### "));
  const open = [];
  const found = [];
  for (const [token] of html.matchAll(/<\/?\w[^>]*>|w\d+/g)) {
    if (token.startsWith("</")) open.pop();
    else if (token.startsWith("<")) open.push(token);
    else found.push(token + open.toSorted((a, b) => a.localeCompare(b)).join(""));
  }
  return found;
}

describe("splitting", () => {
  test("every word keeps its place and its style, a fence's language included", async () => {
    const property = fc.asyncProperty(documents, fc.integer({ min: 100, max: 400 }), async (text, limit) => {
      const parts = splitMessage(text, limit);
      for (const part of parts) expect(part.length).toBeLessThanOrEqual(limit);
      expect(parts.flatMap(styledWords)).toEqual(styledWords(text));
      for (const atom of ["👨‍👩‍👧", "<@1100000000000000101>"]) {
        expect(parts.join("\n").split(atom).length).toBe(text.split(atom).length);
      }
    });
    await fc.assert(property, SEED);
  });

  test("any jumble of markers gives whole, non-empty parts that fit and lose no character", async () => {
    const pieces = [
      "*",
      "**",
      "_",
      "__",
      "~~",
      "||",
      "`",
      "``",
      "```",
      "```js\n",
      "\n",
      " ",
      "> ",
      ">>> ",
      "-# ",
      "\\",
    ];
    const piece = fc.constantFrom(
      ...pieces,
      "a",
      "é",
      "😀",
      "[a](b)",
      "<@1>",
      "x".repeat(70),
      "https://a.b/c",
      " ".repeat(90),
    );
    const property = fc.asyncProperty(fc.array(piece, { maxLength: 300, size: "max" }), async (items) => {
      const text = items.join("");
      const parts = splitMessage(text, 120);
      expect(parts.filter((part) => part.length > 120 || !part.trim() || !part.isWellFormed())).toEqual([]);
      const shown = parts.join("");
      const wanted = Array.from(text.replace(/\s/g, ""));
      let found = 0;
      for (const character of shown) if (character === wanted[found]) found++;
      expect(found).toBe(wanted.length);
    });
    await fc.assert(property, { ...SEED, numRuns: 400 });
  });

  test("code keeps its indentation and blank lines across cuts", () => {
    const code = Array.from({ length: 400 }, (_, n) => (n % 7 === 3 ? "" : `${" ".repeat(n % 9)}line(${n})`)).join(
      "\n",
    );
    const parts = splitMessage(`\`\`\`python\n${code}\n\`\`\``);
    expect(parts.length).toBeGreaterThan(2);
    expect(parts.map((part) => /^```python\n(.*)\n```$/s.exec(part)[1]).join("\n")).toBe(code);
  });

  test("a 1,900-character fence header is not repeated, and an unclosed fence is closed", () => {
    const parts = splitMessage(`\`\`\`${"h".repeat(1900)}\n${"code\n".repeat(600)}`);
    expect(parts.join("").match(/h/g)).toHaveLength(1900);
    expect(parts.join("").match(/code/g)).toHaveLength(600);
    for (const part of parts) expect(part).toMatch(/^```[^`]{1,1994}```$/);
  });

  test("a quote of all the rest is reopened once, however often its marker is repeated", () => {
    const parts = splitMessage(">>> a\n".repeat(3000));
    expect(parts.join("").match(/a/g)).toHaveLength(3000);
    expect(parts.length).toBeLessThan(12);
  });

  test("a line without spaces is cut between letters, and a link longer than a message is still sent", () => {
    const family = "👨‍👩‍👧‍👦";
    for (const part of splitMessage(family.repeat(700))) expect(part.replaceAll(family, "")).toBe("");
    const link = `https://example.com/${"a".repeat(5000)}`;
    expect(splitMessage(link).join("")).toBe(link);
  });
});

describe("tables", () => {
  test("a narrow one is aligned in a code block", () => {
    expect(makeReadable("Buses:\n| Line | Time |\n|:--|--:|\n| 4 | 07:42 |\n| Express | 8:00 |\nDone")).toBe(
      "Buses:\n```\nLine     Time\n-------  -----\n4        07:42\nExpress  8:00\n```\nDone",
    );
  });

  test("one with links becomes a list that keeps every cell", () => {
    expect(makeReadable("Name | Where | Note\n-|-|-\nDocs | [here](https://a.b) | a \\| b | extra")).toBe(
      "- Name: **Docs**\n  - Where: [here](https://a.b)\n  - Note: a | b\n  - extra",
    );
  });

  test("one inside a fence is left alone", () => {
    const text = "```md\n| a | b |\n|---|---|\n#### c\n```";
    expect(makeReadable(text)).toBe(text);
  });
});
