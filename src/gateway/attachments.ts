// Turns an attached file into something that a model can read, or tells it why not.
import { readFile } from "node:fs/promises";
import type { Talk } from "../agent/turn.ts";
import type { Image } from "../model/types.ts";
import { explain } from "../runtime/errors.ts";
import { shorten } from "../runtime/text.ts";
import type { Attachment } from "./channel.ts";

const MAX_CHARACTERS = 100_000;
const IMAGE_TYPES = new Set(["image/png", "image/jpeg", "image/gif", "image/webp"]);

export async function readAttachment(talk: Talk, attachment: Attachment): Promise<{ text: string; image?: Image }> {
  const { name } = attachment;
  const unread = (reason: string): { text: string } => ({ text: `[Attachment ${name} was not read: ${reason}]` });
  if ("skipped" in attachment) return unread(attachment.skipped);

  const { path } = attachment;
  const [mediaType = ""] = attachment.mediaType.toLowerCase().split(";");
  try {
    if (IMAGE_TYPES.has(mediaType)) return { text: `[Attached image: ${name}]`, image: { path, mediaType } };
    if (mediaType.startsWith("audio/")) {
      const words = await talk.models.transcribe(path, mediaType, talk.signal);
      return words === undefined
        ? unread("no transcription endpoint is configured.")
        : { text: `[Voice note]\n${words}` };
    }
    const { readable } = await import("../readable/readable.ts");
    const { text } = (await readable(await readFile(path), attachment.mediaType, { signal: talk.signal })) ?? {};
    if (text === undefined) return unread(`it is ${mediaType}, which is not text.`);
    if (text.trim() === "") return unread("it holds no text.");
    const cut = text.length > MAX_CHARACTERS ? `, the first ${MAX_CHARACTERS} of ${text.length} characters` : "";
    return { text: `[Attachment ${name}${cut}]\n${shorten(text, MAX_CHARACTERS)}\n[End of ${name}]` };
  } catch (error) {
    talk.signal.throwIfAborted();
    return unread(explain(error));
  }
}
