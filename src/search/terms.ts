// Messages and queries as the terms that they are compared by: stems, without letter case or accents.
import { termsOf, wordsOf } from "./words.ts";

const MAX_QUERY_CHARACTERS = 1000;
const MAX_QUERY_PARTS = 16;
const MIN_PREFIX = 2;
const MAX_KNOWN_WORDS = 50_000;
/** Letters that Unicode does not take apart into a plain one and a mark. */
const PLAIN: Record<string, string> = { œ: "oe", æ: "ae", ß: "ss", ø: "o", ł: "l", đ: "d", ı: "i" };
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}ー]+/gu;

/** Stemming is most of the work of indexing, and words repeat. */
const known = new Map<string, string>();

export interface Query {
  /** FTS5 expressions. A message is found if it matches one. */
  strict: string[];
  /** The same for each word alone, for when no message has them all. */
  loose: string[];
  /** What to show an excerpt around. */
  terms: string[];
}

function plainWords(text: string): string[] {
  const lower = text.toLowerCase();
  if (!/\P{ASCII}/u.test(lower)) return wordsOf(lower);
  const plain = lower.replace(/[œæßøłđı]/g, (letter) => PLAIN[letter] ?? letter);
  return wordsOf(plain.replace(UNSPACED, " $& "));
}

/** The terms of a text, with spaces between. They hold only letters and digits. */
export function termsIn(text: string): string {
  if (known.size > MAX_KNOWN_WORDS) known.clear();
  return plainWords(text).map(termOf).join(" ");
}

function termOf(word: string): string {
  let term = known.get(word);
  if (term === undefined) {
    // A word cut from a message would keep all of that message in memory.
    const copy = Buffer.from(word).toString();
    term = termsOf(copy).join(" ") || copy;
    known.set(copy, term);
  }
  return term;
}

/** Takes words, "phrases", prefix*, OR and NOT. Nothing of the text reaches FTS5 except terms, in quotes. */
export function parseQuery(text: string): Query {
  const parts = text.slice(0, MAX_QUERY_CHARACTERS).match(/"[^"]*"|[^\s"]+/g) ?? [];
  const isFiller = (part: string): boolean =>
    !/^(OR|NOT)$|["*]/.test(part) && plainWords(part).flatMap(termsOf).length === 0;
  const telling = parts.every(isFiller) ? parts : parts.filter((part) => !isFiller(part));

  const groups: string[][] = [[]];
  const unwanted: string[] = [];
  const terms: string[] = [];
  for (const [index, part] of telling.slice(0, MAX_QUERY_PARTS).entries()) {
    if (part === "OR") groups.push([]);
    if (part === "OR" || part === "NOT" || termsIn(part) === "") continue;
    if (telling[index - 1] === "NOT") unwanted.push(expressionOf(part));
    else {
      groups.at(-1)?.push(expressionOf(part));
      terms.push(...termsIn(part).split(" "));
    }
  }
  const whole = (group: string[]): string => [`(${group.join(" AND ")})`, ...unwanted].join(" NOT ");
  const strict = groups.filter((group) => group.length > 0).map(whole);
  const loose = [...new Set(groups.flat())].map((expression) => whole([expression]));
  return { strict, loose: loose.length > strict.length ? loose : [], terms };
}

function expressionOf(part: string): string {
  const phrase = `"${termsIn(part)}"`;
  const start = plainWords(part).join(" ");
  const isPrefix = part.endsWith("*") ? start.length >= MIN_PREFIX : /^\p{sc=Han}$/u.test(start);
  return isPrefix ? `(${phrase} OR "${start}"*)` : phrase;
}

/** About `length` characters of a text, around the longest of the terms that it holds. */
export function excerptOf(text: string, terms: string[], length: number): string {
  let best = { at: 0, length: 0 };
  for (const { 0: word, index } of text.length > length ? text.matchAll(/[\p{L}\p{M}\p{N}]{1,40}/gu) : []) {
    const own = ` ${termsIn(word)}`;
    const term = terms.find((each) => each.length > best.length && own.includes(` ${each}`));
    if (term) best = { at: index, length: term.length };
  }
  const start = Math.max(0, Math.min(best.at - Math.floor(length / 3), text.length - length));
  const cut = text.slice(start, start + length).replace(/\s+/g, " ");
  return `${start > 0 ? "…" : ""}${cut.toWellFormed()}${start + length < text.length ? "…" : ""}`;
}
