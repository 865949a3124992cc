// A change to what later conversations are told: memory, a skill or AGENTS.md. It can be kept for later, and reversed.
import {
  chmodSync,
  closeSync,
  constants,
  existsSync,
  openSync,
  writeFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs";
import { basename, dirname } from "node:path";
import { TalariaError } from "../runtime/errors.ts";
import { makePrivateFolder, readText, writePrivateFile } from "../runtime/files.ts";
import { joinEntries, readEntries, sizeOf, usageOf } from "./memory/entries.ts";

/** An absent `before` or `after` means that there is no such entry or file. */
export type Change =
  | { kind: "entry"; path: string; before?: string; after?: string; limit?: number }
  | { kind: "file"; path: string; before?: string; after?: string }
  | { kind: "move"; path: string; to: string };

type ChangeOf<Kind> = Extract<Change, { kind: Kind }>;

export function reversed(change: Change): Change {
  if (change.kind === "move") return { kind: "move", path: change.to, to: change.path };
  return { kind: change.kind, path: change.path, before: change.after, after: change.before };
}

/** Does nothing if the change is already made. Throws rather than overwrite what was edited meanwhile. */
export function applyChange(change: Change): void {
  if (change.kind === "file") return replaceFile(change);
  if (change.kind === "move") return move(change);
  const entries = entriesAfter(change);
  writePrivateFile(existsSync(change.path) ? realpathSync(change.path) : change.path, joinEntries(entries));
}

/** Throws if the result is over its limit. Nothing is ever evicted to make room. */
export function entriesAfter({ path, before, after, limit = Infinity }: ChangeOf<"entry">): string[] {
  const current = readEntries(path);
  if (after !== undefined && current.includes(after))
    return current.filter((each) => each === after || each !== before);
  const position = before === undefined ? current.length : current.indexOf(before);
  if (position < 0) throw editedSince(path);
  const entries = after === undefined ? current.toSpliced(position, 1) : current.toSpliced(position, 1, after);
  if (sizeOf(entries) <= Math.max(limit, sizeOf(current))) return entries;
  throw new TalariaError("memory_full", `There is no room: that would make ${usageOf(entries, limit)}.`, {
    hint: `Shorten or remove entries first. They are now:\n${joinEntries(current)}`,
  });
}

function replaceFile({ path, before, after }: ChangeOf<"file">): void {
  const current = readText(path);
  if (current === after) return;
  if ((current ?? "") !== (before ?? "")) throw editedSince(path);
  if (basename(path).toUpperCase() === "AGENTS.MD") return writeInPlace(path, after ?? "");
  if (after === undefined) return rmSync(path);
  const mode = statSync(path, { throwIfNoEntry: false })?.mode;
  writePrivateFile(path, after);
  if (mode !== undefined) chmodSync(path, mode);
}

/** A running sandbox has this very file mounted read-only. One put in its place would be writable there. */
function writeInPlace(path: string, text: string): void {
  makePrivateFolder(dirname(path));
  const file = openSync(path, constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC | constants.O_NOFOLLOW);
  try {
    writeFileSync(file, text, { flush: true });
  } finally {
    closeSync(file);
  }
}

function move({ path, to }: ChangeOf<"move">): void {
  if (!existsSync(path) && existsSync(to)) return;
  if (!existsSync(path) || existsSync(to)) throw editedSince(path);
  makePrivateFolder(dirname(to));
  renameSync(path, to);
}

function editedSince(path: string): TalariaError {
  return new TalariaError("edited_since", `${path} has been changed since, so it is left as it is.`, {
    hint: "Undo the later write first, or edit the file by hand.",
  });
}

/** All that a change takes out and puts in, without the lines around it that stay. */
export function differenceOf(change: Change): { removes?: string; adds?: string; movesTo?: string } {
  if (change.kind === "move") return { movesTo: change.to };
  const [removed, added] = [change.before?.split("\n") ?? [], change.after?.split("\n") ?? []];
  const shorter = Math.min(removed.length, added.length);
  let [head, tail] = [0, 0];
  while (head < shorter && removed[head] === added[head]) head++;
  while (head + tail < shorter && removed.at(-1 - tail) === added.at(-1 - tail)) tail++;
  const middle = (lines: string[]): string | undefined =>
    lines.slice(head, lines.length - tail).join("\n") || undefined;
  return { removes: middle(removed), adds: middle(added) };
}
