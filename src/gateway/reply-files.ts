import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, join, sep } from "node:path";
import type { SavedFile } from "../agent/tool.ts";
import { readsWorkspace } from "../agent/toolbox.ts";
import type { Turn } from "../agent/turn.ts";
import { ATTACHMENTS } from "../agent/saved-files.ts";

const MEDIA = /^[ \t]*`?MEDIA:[ \t]*([^\n`]+)`?[ \t]*$/gm;

/** An answer's files: those that the turn's tools made, and those that its text names on a `MEDIA:<path>` line. */
export async function withFiles(turn: Turn, answer: string): Promise<{ text: string; files: SavedFile[] }> {
  const made = turn.transcript.ofTurn.flatMap((message) => message.files ?? []);
  const files = new Map(made.map((file) => [file.path, file]));
  for (const [, named = ""] of answer.matchAll(MEDIA)) {
    const path = named.trim();
    const sendable = files.has(path) ? undefined : await sendablePath(turn, path);
    if (sendable) files.set(path, { name: basename(path), path: sendable });
  }
  const text = answer.replace(MEDIA, (_line, named: string) =>
    files.has(named.trim()) ? "" : `*${basename(named.trim())} is not a file that I may send.*`,
  );
  return { text: text.trim() ? text : "Here is the file.", files: [...files.values()] };
}

/** A reply may take an attachment, and a file of the workspace if its turn may read there. */
async function sendablePath({ runtime: { home }, config, toolbox }: Turn, path: string): Promise<string | undefined> {
  const attachments = join(realpathSync(home), ATTACHMENTS);
  try {
    const real = existsSync(path) ? realpathSync(path) : "";
    if (real.startsWith(attachments + sep) && statSync(real).isFile()) return real;
    if (!readsWorkspace(toolbox)) return undefined;
    return await (await import("../agent/workspace/copy-out.ts")).copyOut(home, config, path, attachments);
  } catch {
    return undefined;
  }
}
