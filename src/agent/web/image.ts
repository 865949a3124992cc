import { realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import * as z from "zod";
import { TalariaError } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { parseArguments } from "../arguments.ts";
import { ATTACHMENTS, imageFormat, saveFile } from "../saved-files.ts";
import type { ToolResult } from "../tool.ts";
import { readsWorkspace } from "../toolbox.ts";
import type { Turn } from "../turn.ts";
import { readLocated } from "../workspace/access.ts";
import { boundsOf, isWithin, locate } from "../workspace/bounds.ts";
import { download, MAX_BYTES } from "./download.ts";

const ACCEPT = "image/png, image/jpeg, image/webp, image/gif";

const Arguments = z.object({ image_url: z.string().trim().min(1), question: z.string().default("What does it show?") });

/** The turn shows the image to the model, or has the vision model answer the question. */
export async function analyzeImage(args: JsonObject, turn: Turn): Promise<ToolResult> {
  const { image_url: source, question } = parseArguments(Arguments, args);
  const bytes = URL.canParse(source) ? (await download(turn, source, ACCEPT)).bytes : readLocal(turn, source);
  const format = imageFormat(bytes);
  if (!format) throw new TalariaError("not_an_image", "That is not a PNG, JPEG, GIF or WebP image.");
  const path = await saveFile(turn.runtime.home, `image.${format}`, bytes);
  return { text: `Question: ${question}`, images: [{ path, mediaType: `image/${format}` }] };
}

/** A file of the workspace, or one that came as an attachment or from a tool. */
function readLocal({ runtime: { home }, config, toolbox }: Turn, given: string): Buffer {
  const saved = join(home, ATTACHMENTS);
  const isSaved = isWithin(saved, resolve(given));
  if (!isSaved && !readsWorkspace(toolbox))
    throw new TalariaError("forbidden", "The workspace is closed in this chat.");
  const bounds = isSaved ? { root: realpathSync.native(saved), closed: [], skills: [] } : boundsOf(home, config);
  const bytes = readLocated(bounds, locate(bounds, given), MAX_BYTES);
  if (!bytes) throw new TalariaError("file_failed", `${given} does not exist.`);
  return bytes;
}
