// Cuts Markdown into messages that each render alone. Nothing is lost but the white space at a cut.
import { findMarkup, type Markup, type Span } from "./markdown-spans.ts";

export const MESSAGE_LENGTH = 2000;

/** One part's text ends at `end`, and the next begins at `next`. */
interface Cut {
  end: number;
  next: number;
}

let graphemes: Intl.Segmenter | undefined;

export function splitMessage(markdown: string, limit = MESSAGE_LENGTH): string[] {
  const text = markdown.toWellFormed().trim();
  const markup = findMarkup(text);
  const parts: string[] = [];
  let nearby: Span[] = [];
  let reopened = "";
  let [position, spansSeen] = [0, 0];
  while (reopened.length + text.length - position + markup.ending.length > limit) {
    while ((markup.spans[spansSeen]?.start ?? Infinity) <= position + limit + 1)
      nearby.push(markup.spans[spansSeen++] as Span);
    nearby = nearby.filter((span) => span.end >= position);
    const cut = chooseCut(text, { ...markup, spans: nearby }, position, position + limit - reopened.length);
    const broken = brokenBy(cut, nearby);
    parts.push(reopened + text.slice(position, cut.end) + closersOf(broken));
    reopened = openersOf(broken);
    position = cut.next;
  }
  parts.push(reopened + text.slice(position) + markup.ending);
  return parts.filter((part) => part.trim() !== "");
}

function brokenBy({ end, next }: Cut, spans: Span[]): Span[] {
  return spans.filter((span) => span.start < end && next < span.end);
}

/** A quote or a heading has no closer, and counts only at the very start of a line. */
function openersOf(spans: Span[]): string {
  const ordered = [...spans.filter((span) => !span.close), ...spans.filter((span) => span.close)];
  return ordered.map((span) => span.open).join("");
}

function closersOf(spans: Span[]): string {
  return spans.reduce((closers, span) => span.close + closers, "");
}

/** The last paragraph break that fits, or else line break, space or letter. A short part is better than a cut link. */
function chooseCut(text: string, { spans, locked }: Markup, from: number, to: number): Cut {
  const fits = (cut: Cut): boolean => cut.end > from && cut.end + closersOf(brokenBy(cut, spans)).length <= to;
  /** Each span is cut in its content, with some on both sides, or is left whole. */
  const isClean = ({ end, next }: Cut): boolean =>
    !locked[end] &&
    !locked[next] &&
    spans.every(
      (span) => (span.start < end && next < span.end) || next < span.start || end > span.end - (span.close ? 0 : 1),
    );
  const isGood = (cut: Cut): boolean => fits(cut) && isClean(cut);
  const inCode = (at: number): boolean => spans.some((span) => span.isFence && span.start <= at && at < span.end);

  // One whole character further, to see whether a letter ends at the limit.
  const window = text.slice(from, to + 2);
  const gaps = [...window.matchAll(/\s+/g)].reverse().map(({ 0: space, index }) => {
    const end = from + index;
    if (!inCode(end)) return { end, next: endOfSpace(text, end), lines: space.split("\n").length - 1 };
    // Code keeps its indentation and blank lines: only the line break at the cut goes.
    const lineBreak = space.lastIndexOf("\n");
    return lineBreak < 0 ? { end, next: end, lines: 0 } : { end: end + lineBreak, next: end + lineBreak + 1, lines: 1 };
  });
  for (const lines of [2, 1, 0]) {
    const gap = gaps.find((cut) => cut.lines >= lines && cut.end > (from + to) / 2 && isGood(cut));
    if (gap) return gap;
  }

  graphemes ??= new Intl.Segmenter();
  const letters = [...graphemes.segment(window)]
    .reverse()
    .map(({ index }) => ({ end: from + index, next: from + index }));
  const betweenLetters = (cut: Cut): boolean => inCode(cut.end) || !/\s/.test(text.slice(cut.end - 1, cut.end + 1));
  const late = letters.find((cut) => betweenLetters(cut) && isGood(cut));
  const early = gaps.find(isGood);
  const best = early && early.end > (late?.end ?? 0) ? early : late;
  if (best) return best;

  // One link, or one letter with its accents, is longer than a message.
  let end = to;
  while (!fits({ end, next: end }) || /[\uDC00-\uDFFF]/.test(text.charAt(end))) end--;
  return { end, next: end };
}

function endOfSpace(text: string, start: number): number {
  const space = /\s*/y;
  space.lastIndex = start;
  return start + (space.exec(text)?.[0].length ?? 0);
}
