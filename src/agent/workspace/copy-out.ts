import { randomUUID } from "node:crypto";
import { closeSync, createReadStream, createWriteStream, fstatSync } from "node:fs";
import { extname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Config } from "../../config/load.ts";
import { makePrivateFolder } from "../../runtime/files.ts";
import { openInside } from "./access.ts";
import { boundsOf } from "./bounds.ts";

const MAX_BYTES = 100 * 1024 * 1024;

/** Copies a file of the workspace to where no command can swap it before it is sent. Undefined if it is too large. */
export async function copyOut(
  home: string,
  config: Config,
  given: string,
  folder: string,
): Promise<string | undefined> {
  makePrivateFolder(folder);
  const fd = openInside(boundsOf(home, config), given);
  if (fstatSync(fd).size > MAX_BYTES) return void closeSync(fd);
  const copy = join(folder, randomUUID() + extname(given));
  await pipeline(createReadStream("", { fd, end: MAX_BYTES }), createWriteStream(copy, { mode: 0o600, flush: true }));
  return copy;
}
