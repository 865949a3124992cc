// What a script puts out, held within bounds before any of it leaves its thread.
import type { CallToolResult } from "../../mcp/service.ts";
import { isDeeperThan, isObject, parseJson } from "../../runtime/json.ts";
import { shorten } from "../../runtime/text.ts";
import { MAX_DEPTH, type Ending } from "./protocol.ts";

type Block = CallToolResult["content"][number];

/** In characters. */
const MAX_TEXT = 30_000;
const MAX_RESULT = 100_000;
const MAX_LOGS = 20_000;
const MAX_EMITTED_TEXT = 100_000;
const MAX_EMITTED = 8_000_000;
const MAX_BLOCKS = 100;
const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;

/** A result that is too large is replaced by the start of its text. */
export function endingOf(json: string): Ending {
  const isCut = json.length > MAX_RESULT;
  const result = isCut && !json.startsWith('"') ? json : parseJson(json);
  if (isDeeperThan(MAX_DEPTH, result)) return { error: `The result is nested more than ${MAX_DEPTH} levels deep.` };
  const whole = typeof result === "string" ? result : JSON.stringify(result, null, 2);
  const note = `\n[Cut from ${whole.length} characters. Return less: filter or page in the script.]`;
  const text = whole.length > MAX_TEXT ? shorten(whole, MAX_TEXT - note.length) + note : whole;
  return { result: isCut ? text : result, text, isCut };
}

export class Allowance {
  #logs = MAX_LOGS;
  #text = MAX_EMITTED_TEXT;
  #emitted = MAX_EMITTED;
  #blocks = MAX_BLOCKS;

  /** The lines to keep: this one while there is room, and a note when the room runs out. */
  log(line: string): string[] {
    const room = this.#logs;
    if (room < 0) return [];
    this.#logs -= line.length;
    return this.#logs >= 0 ? [line] : [shorten(line, room + 1), `[The log was cut at ${MAX_LOGS} characters.]`];
  }

  /** Throws once the script has emitted too much. */
  emit(value: unknown): Block {
    const block = blockOf(value);
    const text = block.type === "resource" && "text" in block.resource ? block.resource.text : "";
    this.#text -= block.type === "text" ? block.text.length : text.length;
    this.#emitted -= JSON.stringify(block).length;
    if (--this.#blocks >= 0 && this.#text >= 0 && this.#emitted >= 0) return block;
    throw new RangeError(
      `A script may emit ${MAX_BLOCKS} items, of ${MAX_EMITTED} characters in all and ${MAX_EMITTED_TEXT} of text.`,
    );
  }
}

/** Only known fields are kept, as a client refuses a whole result over one malformed block. */
function blockOf(value: unknown): Block {
  const block = isObject(value) ? contentOf(value) : undefined;
  return block ?? { type: "text", text: typeof value === "string" ? value : JSON.stringify(value) };
}

function contentOf(value: Record<string, unknown>): Block | undefined {
  const [text, uri, name, mimeType] = [value.text, value.uri, value.name, value.mimeType].map(textIn);
  const { type, _tag, resource } = value;
  const data = base64In(value.data);
  if (_tag === "ToolFile" && mimeType && data !== undefined) return fileBlock(name ?? "file", mimeType, data);
  if (type === "text" && text !== undefined) return { type, text };
  if ((type === "image" || type === "audio") && mimeType && data !== undefined) return { type, mimeType, data };
  if (type === "resource_link" && uri && name) return { type, uri, name, mimeType };
  return type === "resource" && isObject(resource) ? resourceBlock(resource) : undefined;
}

function resourceBlock(resource: Record<string, unknown>): Block | undefined {
  const [uri, mimeType, text] = [resource.uri, resource.mimeType, resource.text].map(textIn);
  const blob = base64In(resource.blob);
  if (uri && text !== undefined) return { type: "resource", resource: { uri, mimeType, text } };
  return uri && blob !== undefined ? { type: "resource", resource: { uri, mimeType, blob } } : undefined;
}

function fileBlock(name: string, mimeType: string, data: string): Block {
  if (mimeType.startsWith("image/")) return { type: "image", mimeType, data };
  if (mimeType.startsWith("audio/")) return { type: "audio", mimeType, data };
  if (/^text\/|[/+](json|xml|yaml)\b/.test(mimeType)) {
    return { type: "text", text: shorten(Buffer.from(data, "base64").toString(), MAX_TEXT) };
  }
  const uri = `talaria-file:///${encodeURIComponent(name.toWellFormed())}`;
  return { type: "resource", resource: { uri, mimeType, blob: data } };
}

function textIn(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

function base64In(value: unknown): string | undefined {
  return typeof value === "string" && value.length % 4 === 0 && BASE64.test(value) ? value : undefined;
}
