// A local folder. It may itself be a link; no link inside it is followed.
import { constants, type Dirent } from "node:fs";
import { lstat, open, readdir, realpath } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { codeOf, explain, TalariaError } from "../../runtime/errors.ts";
import { isDocument } from "./formats.ts";
import { MAX_FILE_BYTES, tooLarge, type Entry, type Listing, type Source } from "./source.ts";

const CAUSES: Record<string, string> = {
  ENOENT: "it does not exist",
  ENOTDIR: "it is not a folder",
  EACCES: "permission is denied",
};

export function folderSource(chosen: string): Source {
  let root = chosen;

  /** A folder on the way may have become a link since it was listed. */
  async function unlinked(path: string): Promise<string> {
    const full = join(root, path);
    if ((await realpath(full)) !== full) throw new Error("it is behind a link");
    return full;
  }

  async function list(folder: string): Promise<Listing> {
    if (folder === "") root = await realpath(chosen);
    const full = await unlinked(folder);
    const children = await readdir(full, { withFileTypes: true });
    const wanted = children.filter((child) => child.isDirectory() || (child.isFile() && isDocument(child.name)));
    return { entries: await Promise.all(wanted.map(entryOf)), identity: String((await lstat(full)).ino) };
  }

  async function read(path: string): Promise<Buffer> {
    // Without O_NONBLOCK, a pipe put in the file's place would be waited on for ever.
    await using file = await open(join(root, path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const [opened, named] = await Promise.all([file.stat(), unlinked(path).then(lstat)]);
    if (!opened.isFile() || opened.ino !== named.ino || opened.dev !== named.dev) throw new Error("it was replaced");
    if (opened.size > MAX_FILE_BYTES) throw tooLarge();
    return await file.readFile();
  }

  function fail(path: string, error: unknown): never {
    if (error instanceof TalariaError) throw error;
    throw new TalariaError("source_down", `${path ? "It" : chosen} cannot be read: ${causeOf(error)}.`);
  }

  return {
    id: chosen,
    list: (folder) => list(folder).catch((error) => fail(folder, error)),
    read: (path) => read(path).catch((error) => fail(path, error)),
    urlOf: (path) => pathToFileURL(join(chosen, path)).href,
  };
}

async function entryOf(child: Dirent): Promise<Entry> {
  const { name } = child;
  if (child.isDirectory()) return { kind: "folder", name };
  try {
    // Sync tools put the time of modification back, which they cannot do to the time of change.
    const { size, mtimeMs, ctimeMs } = await lstat(join(child.parentPath, name));
    return { kind: "file", name, size, version: `${size} ${mtimeMs} ${ctimeMs}`, modified: Math.floor(mtimeMs) };
  } catch (error) {
    return { kind: "unavailable", name, problem: `It cannot be read: ${causeOf(error)}.` };
  }
}

function causeOf(error: unknown): string {
  return CAUSES[codeOf(error) ?? ""] ?? codeOf(error) ?? explain(error);
}
