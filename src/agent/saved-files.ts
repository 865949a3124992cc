// Files that tools bring back. They are kept where a reply may attach them.
import { hash } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

/** The folder of the home for files that come with a message or a result. */
export const ATTACHMENTS = "cache/attachments";

/** The formats that models read, by their first bytes: providers refuse an image whose label is wrong. */
const IMAGE_SIGNS = { png: /^.PNG/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8/, webp: /^RIFF.{4}WEBP/s };

/** The format of an image that models take, going by its first bytes. */
export function imageFormat(bytes: Buffer): string | undefined {
  const head = bytes.toString("latin1", 0, 12);
  return Object.entries(IMAGE_SIGNS).find(([, sign]) => sign.test(head))?.[0];
}

/** Returns the file's path. */
export async function saveFile(home: string, name: string, bytes: Buffer): Promise<string> {
  const path = join(home, ATTACHMENTS, `${hash("sha256", bytes).slice(0, 16)}-${name}`);
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeFile(path, bytes, { mode: 0o600 });
  return path;
}
