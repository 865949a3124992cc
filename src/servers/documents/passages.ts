// A document as passages: the pieces that are searched and cited. In order, they hold all of its text.
import type { Readable } from "../../readable/readable.ts";
import { shorten, withoutInvisible } from "../../runtime/text.ts";

/** About the 256 tokens that small embedding models read. */
const MAX_LENGTH = 900;
const MIN_LENGTH = 300;
const MAX_HEADING = 120;
/** Where a passage may end, the best first. */
const BREAKS = ["\n\n", ". ", "。", "\n", " "];

export interface Passage {
  text: string;
  heading?: string;
  page?: number;
  line?: number;
}

export function* passagesOf({ title, text, pages }: Readable, { hasLines }: { hasLines: boolean }): Generator<Passage> {
  for (const [index, page] of (pages ?? [text]).entries()) {
    let line = 1;
    for (const section of sectionsOf(withoutInvisible(page).replace(/\r\n?/g, "\n"), title)) {
      const heading = section.heading ? shorten(section.heading, MAX_HEADING) : undefined;
      for (const piece of piecesOf(section.text)) {
        const start = piece.search(/\S/);
        const place = pages ? { page: index + 1 } : hasLines && { line: line + newlinesIn(piece.slice(0, start)) };
        if (start >= 0) yield { text: piece, heading, ...place };
        line += newlinesIn(piece);
      }
    }
  }
}

/** Cuts before each Markdown heading outside a code block. One with no text of its own stays with the next. */
function* sectionsOf(text: string, title: string | undefined): Generator<{ heading?: string; text: string }> {
  let section = { heading: title, start: 0, body: 0 };
  let fence: string | undefined;
  for (const { 0: whole, 1: marks, 2: heading, index } of text.matchAll(/^(?:(```|~~~)|#{1,6} +(.+))/gm)) {
    if (marks && (fence ?? marks) === marks) fence = fence ? undefined : marks;
    if (!heading || fence) continue;
    const hasText = /\S/.test(text.slice(section.body, index));
    if (hasText) yield { heading: section.heading, text: text.slice(section.start, index) };
    section = { heading: heading.trim(), start: hasText ? index : section.start, body: index + whole.length };
  }
  yield { heading: section.heading, text: text.slice(section.start) };
}

function* piecesOf(text: string): Generator<string> {
  for (let start = 0; start < text.length;) {
    const window = text.slice(start, start + MAX_LENGTH);
    const length = start + MAX_LENGTH >= text.length ? window.length : lastBreakIn(window);
    yield window.slice(0, length);
    start += length;
  }
}

function lastBreakIn(window: string): number {
  const best = BREAKS.find((mark) => window.lastIndexOf(mark) >= MIN_LENGTH);
  if (best) return window.lastIndexOf(best) + best.length;
  return /[\uD800-\uDBFF]$/.test(window) ? window.length - 1 : window.length;
}

function newlinesIn(text: string): number {
  return text.split("\n").length - 1;
}
