import { createParser } from "eventsource-parser";
import { LightResponse } from "../http/response.ts";
import { isObject, parseJson, type JsonObject } from "../runtime/json.ts";
import type { Deadlines } from "./deadlines.ts";
import type { Draft } from "./draft.ts";
import { ModelFailure, streamFailure } from "./failure.ts";
import type { Reader } from "./formats/format.ts";

/** Several times the longest reply of any model, with the framing of a stream. */
const MAX_BYTES = 128 * 1024 * 1024;

/** Reads a successful response into the draft. Servers mislabel and ignore `stream`, so the first byte tells its form. */
export async function readReply(response: Response, reader: Reader, draft: Draft, deadlines: Deadlines): Promise<void> {
  const parser = createParser({
    onEvent({ event, data }) {
      if (draft.isDone) return;
      if (data.trim() === "[DONE]") return void (draft.isDone = true);
      const value = parseJson(data);
      if (event === "error") throw streamFailure(value ?? data);
      const name = isObject(value) ? (value.type ?? event) : event;
      if (name === "ping" || name === "keepalive" || !/^\s*[{[]/.test(data)) return;
      deadlines.progressed();
      reader.event(checked(value));
    },
  });

  const chunks = LightResponse.chunks(response)[Symbol.asyncIterator]();
  const decoder = new TextDecoder();
  let whole = "";
  let isStream: boolean | undefined;
  let size = 0;
  while (!draft.isDone) {
    deadlines.heard();
    const next = await chunks.next();
    if (next.done) break;
    size += next.value.length;
    if (size > MAX_BYTES) throw new ModelFailure("refused", "its reply was larger than 128 MiB");
    const text = decoder.decode(next.value, { stream: true });
    if (isStream === undefined && /\S/.test(text)) isStream = !/^\s*[{[<]/.test(text);
    if (isStream) parser.feed(text);
    else whole += text;
  }

  if (draft.isDone) void deadlines.drain(chunks);
  else if (isStream) parser.feed("\n\n");
  else {
    if (/^\s*</.test(whole)) throw new ModelFailure("down", "it answered with a web page; check its base_url");
    reader.whole(checked(parseJson(whole)));
    draft.isDone = true;
  }
}

/** Skipping a piece that cannot be read would change the reply unnoticed. */
function checked(value: unknown): JsonObject {
  if (Array.isArray(value) && isObject(value[0]) && value[0].error) throw streamFailure(value[0].error);
  if (!isObject(value)) throw new ModelFailure("passing", "its reply could not be read");
  if (value.error || value.type === "error") throw streamFailure(value.error ?? value);
  return value;
}
