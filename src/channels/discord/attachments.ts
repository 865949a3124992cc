// Saves a message's files as it arrives, since their links expire.
import { createWriteStream } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { APIAttachment } from "discord-api-types/v10";
import type { Attachment } from "../../gateway/channel.ts";
import { createFetch } from "../../http/fetch.ts";
import { LightResponse } from "../../http/response.ts";
import { explain } from "../../runtime/errors.ts";
import { makePrivateFolder } from "../../runtime/files.ts";
import { ATTACHMENTS } from "../../agent/saved-files.ts";
import type { Context } from "./context.ts";

const SILENCE_MS = 10_000;
const TOTAL_MS = 60_000;
const fetch = createFetch();

/** A file that cannot be had comes back with the reason, for the model to read. */
export async function download({ runtime, settings, closed }: Context, file: APIAttachment): Promise<Attachment> {
  const about = { name: file.filename, mediaType: file.content_type?.split(";")[0] ?? "application/octet-stream" };
  const limit = settings().max_attachment_bytes || Infinity;
  const folder = join(runtime.home, ATTACHMENTS);
  const path = join(folder, `${file.id}-${file.filename.slice(-100)}`.replace(/[^\w.-]/g, "_"));
  if (file.size > limit) return { ...about, skipped: tooLarge(limit) };
  try {
    makePrivateFolder(folder);
    await save(file.url, path, limit, closed);
    return { ...about, path };
  } catch (error) {
    await rm(path, { force: true }).catch(() => {});
    // The next start takes the message in again.
    closed.throwIfAborted();
    return { ...about, skipped: explain(error) };
  }
}

async function save(url: string, path: string, limit: number, closed: AbortSignal): Promise<void> {
  const deadline = new AbortController();
  const giveUp = (): void => deadline.abort(new Error("the download took too long"));
  const [silence, total] = [setTimeout(giveUp, SILENCE_MS), setTimeout(giveUp, TOTAL_MS)];

  async function* capped(response: Response): AsyncGenerator<Buffer> {
    let size = 0;
    for await (const chunk of LightResponse.chunks(response)) {
      size += chunk.length;
      if (size > limit) throw new Error(tooLarge(limit));
      silence.refresh();
      yield chunk;
    }
  }

  try {
    const response = await fetch(url, { signal: AbortSignal.any([deadline.signal, closed]) });
    if (!response.ok) {
      await response.body?.cancel();
      throw new Error(`the download failed with status ${response.status}`);
    }
    await pipeline(capped(response), createWriteStream(path, { mode: 0o600, flush: true }));
  } finally {
    clearTimeout(silence);
    clearTimeout(total);
  }
}

function tooLarge(limit: number): string {
  return `it is larger than the limit of ${limit.toLocaleString("en")} bytes`;
}
