// Finds the constructs of Discord's Markdown that a cut could break.

/** A construct that can be closed at the end of one message and opened again in the next. */
export interface Span {
  /** Where its content lies, without its markers. */
  start: number;
  end: number;
  open: string;
  close: string;
  isFence?: boolean;
}

export interface Markup {
  /** Outer spans come before inner ones. */
  spans: Span[];
  /** 1 at each position that lies inside a marker, a link, a mention or an escape. */
  locked: Uint8Array;
  /** What closes a fence that the text leaves open. */
  ending: string;
}

const TOKEN = new RegExp(
  [
    /(?<escape>\\[^\w\s])/,
    /(?<ticks>`+)/,
    /(?<atom>\[[^\]\n]{0,300}\]\([^)\s]{1,1500}\)|<[@#:/ath][^<>\n]{1,1500}>|https?:\/\/[^\s<`|]*[^\s<`|*_~.,)])/,
    /(?<prefix>^(?:>>> |> (?:-# |#{1,3} )?|-# |#{1,3} ))/,
    /(?<bullet>^ *(?:[-*]|\d{1,9}\.) )/,
    /(?<run>\*+|_+|~~|\|\|)/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "gm",
);
/** Discord takes any other first line of a fence as code. */
const LANGUAGE = /^[\w+#.-]{0,32}\r?\n/;
const MAX_TICKS = 8;

export function findMarkup(text: string): Markup {
  const markup: Markup = { spans: [], locked: new Uint8Array(text.length + 1), ending: "" };
  const opened: { marker: string; start: number }[] = [];
  const lock = (start: number, end: number): void => void markup.locked.fill(1, start + 1, end);

  /** Returns where the code ends. */
  function code(ticks: string, start: number): number {
    const isFence = ticks.length >= 3;
    const closing = new RegExp(isFence ? `${ticks}+` : `(?<!\`)${ticks}(?!\`)`, "g");
    closing.lastIndex = start;
    const closed = closing.exec(text);
    const opensLine = /(^|\n) *`+$/.test(text.slice(Math.max(0, start - 40), start));
    if (!closed && !(isFence && opensLine)) return start;
    const header = isFence ? (LANGUAGE.exec(text.slice(start, start + 34))?.[0] ?? "") : "";
    const [open, close] = isFence ? [ticks + (header || "\n"), `\n${ticks}`] : [ticks, ticks];
    const end = closed?.index ?? text.length;
    markup.spans.push({ start: start + header.length, end, open, close, isFence });
    lock(start - 1, start + header.length);
    if (!closed) markup.ending = close;
    else lock(end, closing.lastIndex);
    return closed ? closing.lastIndex : text.length;
  }

  function emphasis(run: string, index: number): void {
    const [before = " ", after = " "] = [text[index - 1], text[index + run.length]];
    for (let at = index; at < index + run.length;) {
      const left = index + run.length - at;
      const single = run.charAt(0);
      const closesSingle = /\S/.test(before) && !(single === "_" && /\w/.test(after));
      const opensSingle = /\S/.test(after) && !(single === "_" && /\w/.test(before));
      const closable = opened.findLast(({ marker, start }) =>
        marker === single ? closesSingle && left !== 2 && start <= index : marker === single + single && left >= 2,
      );
      const marker = closable?.marker ?? single.repeat(Math.min(2, left));
      if (closable) {
        opened.length = opened.indexOf(closable);
        markup.spans.push({ start: closable.start, end: at, open: marker, close: marker });
      } else if (marker.length === 2 || opensSingle) {
        const stale = opened.findIndex((other) => other.marker === marker);
        if (stale >= 0) opened.splice(stale, 1);
        opened.push({ marker, start: at + marker.length });
      }
      at += marker.length;
    }
  }

  const tokens = new RegExp(TOKEN);
  let isRestQuoted = false;
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    const { ticks, prefix, run } = match.groups ?? {};
    const end = tokens.lastIndex;
    lock(match.index, end);
    if (ticks && ticks.length <= MAX_TICKS) tokens.lastIndex = code(ticks, end);
    if (run && run.length <= 3) emphasis(run, match.index);
    // One `>>>` quotes all the rest, so a second is only text.
    if (prefix && !(prefix === ">>> " && isRestQuoted)) {
      isRestQuoted ||= prefix === ">>> ";
      const lineEnd = prefix === ">>> " ? -1 : text.indexOf("\n", end);
      markup.spans.push({ start: end, end: lineEnd < 0 ? text.length : lineEnd, open: prefix, close: "" });
      lock(match.index, end + 1);
    }
  }
  markup.spans.sort((a, b) => a.start - b.start);
  return markup;
}
