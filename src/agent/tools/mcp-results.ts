// An MCP result as the model reads it: text of a bounded size, with files in place of base64, and nothing said twice.
import { isDeepStrictEqual } from "node:util";
import type { CallToolResult } from "../../mcp/service.ts";
import type { Image } from "../../model/types.ts";
import { isObject, parseJson } from "../../runtime/json.ts";
import { withoutInvisible } from "../../runtime/text.ts";
import { imageFormat, saveFile } from "../saved-files.ts";
import type { SavedFile, ToolResult } from "../tool.ts";
import type { Parts } from "./mcp-catalog.ts";
import { fitResult } from "./mcp-long-results.ts";

type Block = CallToolResult["content"][number];

interface Reading {
  texts: string[];
  images: Image[];
  files: SavedFile[];
}

const TEXT_TYPE = /^text\/|^application\/(.*\+)?(json|xml|yaml)\b/i;
const MAX_IMAGES = 10;
/** A shorter value may be in the text by chance. */
const TELLING_LENGTH = 32;

export async function toResult(result: CallToolResult, parts: Parts): Promise<ToolResult> {
  const { texts, images, files } = await readBlocks(result.content, parts.runtime.home);
  const extra = whatItAdds(result, texts);
  const whole = [...texts, ...(extra === undefined ? [] : [JSON.stringify(extra)])].join("\n");
  const said = /\S/.test(whole) ? withoutInvisible(whole) : undefined;
  const text = result.isError
    ? `Error: ${said ?? "the tool gave no cause."}`
    : (said ?? "Done. The tool returned nothing.");
  return {
    text: await fitResult(text, parts),
    ...(result.isError && { isError: true }),
    ...(images.length > 0 && { images }),
    ...(files.length > 0 && { files }),
  };
}

export async function readBlocks(blocks: readonly Block[], home: string): Promise<Reading> {
  const reading: Reading = { texts: [], images: [], files: [] };
  for (const block of blocks) {
    const held = block.type === "resource" ? block.resource : block;
    if ("text" in held) reading.texts.push(held.text);
    else if ("data" in held || "blob" in held) {
      const bytes = Buffer.from(("data" in held ? held.data : held.blob).replace(/^data:[^,]*,/, ""), "base64");
      if (TEXT_TYPE.test(held.mimeType ?? "")) reading.texts.push(bytes.toString());
      else await addFile(reading, block, bytes, home);
    } else reading.texts.push(`[Resource ${held.name}: ${held.uri}] ${held.description ?? ""}`.trim());
  }
  return reading;
}

async function addFile({ texts, images, files }: Reading, block: Block, bytes: Buffer, home: string): Promise<void> {
  const { mimeType, uri } = (block.type === "resource" ? block.resource : block) as { mimeType?: string; uri?: string };
  const format = imageFormat(bytes);
  const extension =
    format ?? /\/([a-z\d]{2,5})\b/i.exec(mimeType?.replace("audio/mpeg", "audio/mp3") ?? "")?.[1] ?? "bin";
  const name = /\w[\w.-]{0,80}\.\w{1,5}$/.exec(uri?.slice(-100) ?? "")?.[0] ?? `${block.type}.${extension}`;
  const path = await saveFile(home, name, bytes);

  const isForPerson = block.annotations?.audience?.includes("user") ?? true;
  if (isForPerson) files.push({ name, path });
  if (format && images.length < MAX_IMAGES) images.push({ path, mediaType: `image/${format}` });
  const fate = isForPerson ? "It will be attached to your answer." : "It was saved.";
  texts.push(`[File ${name}, ${mimeType ?? "of unknown type"}, ${bytes.length} bytes. ${fate}]`);
}

/** The part of `structuredContent` that the content does not hold already. */
function whatItAdds({ structuredContent: data, content }: CallToolResult, texts: string[]): unknown {
  if (data === undefined || data === null) return undefined;
  const text = texts.join("\n");
  const parsed = texts.map((piece) => (/^\s*[[{\d-]/.test(piece) ? (parseJson(piece) ?? piece) : piece));
  const forms: unknown[] = [...parsed, ...texts, ...content, parsed, texts, content];

  function isSaid(value: unknown): boolean {
    if (forms.some((form) => isDeepStrictEqual(form, value))) return true;
    const spellings = typeof value === "string" ? [value] : [JSON.stringify(value), JSON.stringify(value, null, 2)];
    return spellings.some((spelling) => spelling?.length >= TELLING_LENGTH && text.includes(spelling));
  }

  if (isSaid(data)) return undefined;
  if (!isObject(data)) return data;
  const encoded = content.map((block) => (block.type === "resource" ? block.resource : block)).flatMap(base64In);
  const news = Object.entries(data).filter(([, value]) => !isSaid(value));
  if (news.length === 0 && texts.length > 0) return undefined;
  const rest = Object.fromEntries(news);
  if (encoded.length === 0) return rest;
  return JSON.parse(
    JSON.stringify(rest, (_key, value: unknown) => (encoded.includes(value) ? "[the file above]" : value)),
  );
}

function base64In(held: object): unknown[] {
  return "data" in held ? [held.data] : "blob" in held ? [held.blob] : [];
}
