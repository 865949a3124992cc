// Finds what `patch` should replace: exactly if it can, and else line by line without regard to the spaces around.
import { TalariaError } from "../../runtime/errors.ts";
import { withLineEndsOf } from "./text-file.ts";

const MAX_RESULT = 32 * 1024 * 1024;

interface Edit {
  start: number;
  end: number;
  text: string;
}

export function replaceIn(text: string, old: string, fresh: string, all: boolean): { text: string; count: number } {
  const [wanted, replacement] = [withLineEndsOf(text, old), withLineEndsOf(text, fresh)];
  const exact = positionsOf(text, wanted, wanted.length);
  const edits =
    exact.length > 0
      ? exact.map((start) => ({ start, end: start + wanted.length, text: replacement }))
      : looseEdits(text, wanted, replacement);
  if (edits.length === 0)
    throw new TalariaError("no_match", "old_string is not in the file.", { hint: "Read it again and copy the text." });
  if (edits.length > 1 && !all) {
    throw new TalariaError("many_matches", `old_string is in the file ${edits.length} times.`, {
      hint: "Give more of the lines around it, or set replace_all.",
    });
  }
  if (edits.length * replacement.length > MAX_RESULT) throw new TalariaError("too_large", "The result is too large.");
  const pieces = edits.map((edit, index) => text.slice(edits[index - 1]?.end ?? 0, edit.start) + edit.text);
  return { text: pieces.join("") + text.slice(edits.at(-1)?.end), count: edits.length };
}

function positionsOf(text: string, wanted: string, step: number): number[] {
  const positions: number[] = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + step)) positions.push(at);
  return positions;
}

function looseEdits(text: string, old: string, fresh: string): Edit[] {
  const oldLines = old.trim().split("\n");
  if (old.trim() === "") return [];
  const lines = text.split("\n");
  const lineStarts = new Map<number, number>();
  const starts: number[] = [];
  let [trimmedAt, at] = [0, 0];
  for (const [index, line] of lines.entries()) {
    lineStarts.set(trimmedAt, index);
    starts.push(at);
    trimmedAt += line.trim().length + 1;
    at += line.length + 1;
  }
  const wanted = trimmed(oldLines);
  return positionsOf(trimmed(lines), wanted, wanted.length - 1).map((position) => {
    const first = lineStarts.get(position) ?? 0;
    const last = first + oldLines.length - 1;
    const end = (starts[last] ?? 0) + (lines[last] ?? "").replace(/\r$/, "").length;
    const body = reindent(
      fresh.replace(/^\r?\n/, "").replace(/\r?\n$/, ""),
      indentOf(old),
      indentOf(lines[first] ?? ""),
    );
    return { start: starts[first] ?? 0, end, text: body };
  });
}

function trimmed(lines: string[]): string {
  return `\n${lines.map((line) => line.trim()).join("\n")}\n`;
}

/** The indentation of the first line that is not blank. */
function indentOf(text: string): string {
  const leading = text.slice(0, text.length - text.trimStart().length);
  return leading.slice(leading.lastIndexOf("\n") + 1);
}

/** The model's text moves by as much as its idea of the old text was off. */
function reindent(text: string, from: string, to: string): string {
  const move = (line: string): string => (line.trim() && line.startsWith(from) ? to + line.slice(from.length) : line);
  return text.split("\n").map(move).join("\n");
}
