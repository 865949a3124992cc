// The thread behind `search_files`. It follows no link.
import { closeSync, readdirSync, statSync } from "node:fs";
import { basename, join, matchesGlob, relative } from "node:path";
import { parentPort, workerData } from "node:worker_threads";
import { codeOf, explain, TalariaError } from "../../runtime/errors.ts";
import { inFolder, nameOf, openLocated } from "./access.ts";
import { isClosed } from "./bounds.ts";
import type { Found, Query } from "./search.ts";
import { linesOf } from "./text-file.ts";

/** Searched only when the path names them. */
const SKIPPED = new Set([".git", "node_modules", ".venv", "__pycache__"]);
/** Longer than what is shown, so that a secret at the cut is still whole when it is masked. */
const KEPT_LINE = 5000;

const query = workerData as Query;
const { bounds } = query;
let unread = 0;

function* filesIn(folder: string): Generator<string> {
  let entries;
  try {
    entries = inFolder(folder, (held) => readdirSync(held, { withFileTypes: true }));
  } catch {
    unread++;
    return;
  }
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (isClosed(bounds, path)) continue;
    if (entry.isFile()) yield path;
    else if (entry.isDirectory() && !SKIPPED.has(entry.name)) yield* filesIn(path);
  }
}

/** A glob without a slash is about the name alone. A leading dot needs no mention. */
function fits(path: string, glob: string): boolean {
  const name = glob.includes("/") ? relative(query.path, path) : basename(path);
  return [name, name.replace(/(^|\/)\./g, "$1")].some((spelling) => matchesGlob(spelling, glob));
}

function* readLines(path: string): Generator<string> {
  let descriptor;
  try {
    descriptor = openLocated(bounds, path);
    for (const lines of linesOf(descriptor)) yield* lines;
  } catch (error) {
    if (codeOf(error) !== "not_text") unread++;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** Each matching line of a file, with the lines around it. */
function* matchesIn(path: string, expression: RegExp): Generator<string[]> {
  const name = nameOf(bounds, path);
  const recent: string[] = [];
  const open: { lines: string[]; until: number }[] = [];
  let number = 0;
  for (const line of readLines(path)) {
    number++;
    const isMatch = expression.test(line);
    if (!isMatch && query.context === 0) continue;
    const shown = `${name}:${number}${isMatch ? ":" : "-"}${line.slice(0, KEPT_LINE)}`;
    if (isMatch) open.push({ lines: [...recent], until: number + query.context });
    for (const { lines } of open) lines.push(shown);
    if (open[0]?.until === number) yield open.shift()?.lines ?? [];
    if (recent.push(shown) > query.context) recent.shift();
  }
  yield* open.map(({ lines }) => lines);
}

function* hits(): Generator<string[]> {
  const { pattern, path: start, file_glob, target, output_mode } = query;
  const stats = statSync(start, { throwIfNoEntry: false });
  if (!stats) throw new TalariaError("file_failed", `${nameOf(bounds, start)} does not exist.`);
  const all = stats.isDirectory() ? filesIn(start) : Iterator.from([start]);
  const files = all.filter((path) => !file_glob || fits(path, file_glob));
  if (target === "files") {
    const glob = /[*?[{/]/.test(pattern) ? pattern : `*${pattern}*`;
    return yield* files.filter((path) => fits(path, glob)).map((path) => [nameOf(bounds, path)]);
  }
  // Models write ripgrep's flag for any letter case.
  const expression = pattern.startsWith("(?i)") ? new RegExp(pattern.slice(4), "i") : new RegExp(pattern);
  for (const path of files) {
    const matches = matchesIn(path, expression);
    if (output_mode === "content") {
      yield* matches;
      continue;
    }
    const count = matches.take(output_mode === "count" ? Infinity : 1).reduce((total) => total + 1, 0);
    if (count > 0) yield [nameOf(bounds, path) + (output_mode === "count" ? `:${count}` : "")];
  }
}

function search(): Found {
  try {
    const page = hits()
      .drop(query.offset)
      .take(query.limit + 1);
    return { hits: page.toArray(), unread };
  } catch (error) {
    return { fault: explain(error) };
  }
}

parentPort?.postMessage(search());
