import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, join, sep } from "node:path";
import type { SavedFile } from "../agent/tool.ts";
import type { StoredMessage } from "../agent/transcript.ts";

const MEDIA = /^[ \t]*`?MEDIA:[ \t]*([^\n`]+)`?[ \t]*$/gm;
/** The only folders of the home from which a reply may take a file. */
const OPEN_FOLDERS = ["cache/attachments", "workspace"];

/** An answer's files: those that the turn's tools made, and those that its text names on a `MEDIA:<path>` line. */
export function withFiles(
  home: string,
  answer: string,
  ofTurn: readonly StoredMessage[],
): { text: string; files: SavedFile[] } {
  const files = new Map(ofTurn.flatMap((message) => message.files ?? []).map((file) => [file.path, file]));
  const text = answer.replace(MEDIA, (_line, named: string) => {
    const path = named.trim();
    if (!isOpen(home, path)) return `*${basename(path)} is not a file that I may send.*`;
    if (!files.has(path)) files.set(path, { name: basename(path), path });
    return "";
  });
  return { text: text.trim() ? text : "Here is the file.", files: [...files.values()] };
}

function isOpen(home: string, path: string): boolean {
  if (!existsSync(path) || !statSync(path).isFile()) return false;
  return OPEN_FOLDERS.some((folder) => realpathSync(path).startsWith(join(realpathSync(home), folder) + sep));
}
