// Opens what `locate` has allowed. A running command may swap any folder for a link between the check and the use, so
// the folder is held open, checked again, and then named by its descriptor.
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { codeOf, TalariaError } from "../../runtime/errors.ts";
import { locate, type Bounds } from "./bounds.ts";

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
const CAUSES = new Map([
  ["ENOENT", "does not exist"],
  ["ENOTDIR", "has a file where a folder should be"],
  ["EISDIR", "is a folder"],
  ["ELOOP", "is a link that leads nowhere in the workspace"],
  ["EACCES", "is closed to Talaria's user"],
  ["EROFS", "is on a read-only disk"],
  ["ENOSPC", "is on a full disk"],
]);

/** Calls `use` with a name for the real folder `folder` that no link can redirect. */
export function inFolder<T>(folder: string, use: (held: string) => T): T {
  // Elsewhere there is no sandbox, so a command has no need of such tricks.
  if (process.platform !== "linux") return use(folder);
  const descriptor = fs.openSync(folder, O_RDONLY | O_DIRECTORY);
  try {
    const held = `/proc/self/fd/${descriptor}`;
    if (fs.readlinkSync(held) !== folder)
      throw new TalariaError("out_of_bounds", "A folder of that path was moved or replaced meanwhile.");
    return use(held);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** The descriptor of a regular file of the workspace, open for reading. The caller closes it. */
export function openInside(bounds: Bounds, given: string): number {
  return openLocated(bounds, locate(bounds, given));
}

export function openLocated(bounds: Bounds, path: string): number {
  // Without O_NONBLOCK, a named pipe would hold the process until someone wrote to it.
  const descriptor = explained(bounds, path, () =>
    inFolder(dirname(path), (held) => fs.openSync(join(held, basename(path)), O_RDONLY | O_NOFOLLOW | O_NONBLOCK)),
  );
  const stats = fs.fstatSync(descriptor);
  if (stats.isFile()) return descriptor;
  fs.closeSync(descriptor);
  throw new TalariaError("not_a_file", `${nameOf(bounds, path)} is not a regular file.`, {
    hint: stats.isDirectory() ? "search_files with target=files lists a folder." : undefined,
  });
}

/** A whole file, or undefined if there is none. */
export function readLocated(bounds: Bounds, path: string, maxBytes: number): Buffer | undefined {
  if (!fs.existsSync(path)) return undefined;
  const descriptor = openLocated(bounds, path);
  try {
    const { size } = fs.fstatSync(descriptor);
    if (size > maxBytes) throw new TalariaError("too_large", `${nameOf(bounds, path)} is over ${maxBytes} bytes.`);
    const bytes = Buffer.alloc(size);
    return bytes.subarray(0, fs.readSync(descriptor, bytes));
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Replaces a file in one step, keeping its mode and owner. Missing folders are made. */
export function writeLocated(bounds: Bounds, path: string, bytes: Uint8Array): void {
  explained(bounds, path, () => {
    makeFolder(dirname(path));
    inFolder(dirname(path), (held) => replace(join(held, basename(path)), bytes));
  });
}

export function nameOf({ root }: Bounds, path: string): string {
  return relative(root, path) || ".";
}

function replace(path: string, bytes: Uint8Array): void {
  const old = fs.lstatSync(path, { throwIfNoEntry: false });
  if (old?.isSymbolicLink()) throw Object.assign(new Error("A link."), { code: "ELOOP" });
  if (old) fs.accessSync(path, fs.constants.W_OK);
  const draft = join(dirname(path), `.${randomUUID()}.tmp`);
  const descriptor = fs.openSync(draft, "wx");
  try {
    if (old && process.getuid?.() === 0) fs.fchownSync(descriptor, old.uid, old.gid);
    if (old) fs.fchmodSync(descriptor, old.mode & 0o777);
    fs.writeFileSync(descriptor, bytes);
    fs.fsyncSync(descriptor);
    fs.renameSync(draft, path);
  } finally {
    fs.closeSync(descriptor);
    fs.rmSync(draft, { force: true });
  }
}

function makeFolder(folder: string): void {
  if (fs.existsSync(folder)) return;
  makeFolder(dirname(folder));
  inFolder(dirname(folder), (held) => fs.mkdirSync(join(held, basename(folder))));
}

/** The system's own message would name a descriptor. */
function explained<T>(bounds: Bounds, path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    const code = codeOf(error);
    if (error instanceof TalariaError || code === undefined) throw error;
    const cause = CAUSES.get(code) ?? `could not be used (${code})`;
    throw new TalariaError("file_failed", `${nameOf(bounds, path)} ${cause}.`, { cause: error });
  }
}
