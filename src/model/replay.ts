// Turns a stored transcript, written by any mix of models, into one that a given model accepts.
import { hash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { isObject, parseJson, type JsonObject } from "../runtime/json.ts";
import type { Quirks } from "./quirks.ts";
import type { AssistantMessage, Image, Message } from "./types.ts";

export interface Picture {
  mediaType: string;
  /** Base64. */
  data: string;
}

interface Content {
  /** Never blank. */
  text: string;
  pictures: Picture[];
}

export interface ReplayedReply {
  role: "assistant";
  text: string;
  calls: { id: string; name: string; json: string; input: JsonObject }[];
  /** Empty unless this model wrote the message, like `native`. */
  reasoning: string;
  native: JsonObject;
}

/** The results of one reply's calls come together. */
export type Replayed =
  | ({ role: "user" } & Content)
  | ReplayedReply
  | { role: "tool"; results: ({ id: string; isError: boolean | undefined } & Content)[] };

const PORTABLE_ID = /^[\w-]{1,40}$/;
const SHORT_ID = /^[a-zA-Z0-9]{9}$/;

export async function replay(messages: readonly Message[], model: string, quirks: Quirks): Promise<Replayed[]> {
  const replayed: Replayed[] = [];
  const usedIds = new Set<string>();
  const sentIds = new Map<string, string>();

  /** Unique in the request, and the same in every request. */
  function sendId(id: string, isOwn: boolean): string {
    const fits = quirks.has("short-ids") ? SHORT_ID.test(id) : isOwn || PORTABLE_ID.test(id);
    const sent = fits && !usedIds.has(id) ? id : hash("sha1", `${usedIds.size} ${id}`).slice(0, 9);
    usedIds.add(sent);
    sentIds.set(id, sent);
    return sent;
  }

  function replayReply(message: AssistantMessage): ReplayedReply {
    const isOwn = message.model === model;
    const calls = (message.toolCalls ?? []).map(({ id, name, arguments: written }) => {
      const input = parseJson(written);
      const args = isObject(input) ? { json: written, input } : { json: "{}", input: {} };
      return { id: sendId(id, isOwn), name: validName(name), ...args };
    });
    return {
      role: "assistant",
      text: calls.length > 0 && !/\S/.test(message.content) ? "" : visible(message.content),
      calls,
      reasoning: (isOwn && message.reasoning?.toWellFormed()) || "",
      native: (isOwn && !quirks.has("no-native") && message.native) || {},
    };
  }

  for (const message of messages) {
    if (message.role === "assistant") {
      replayed.push(replayReply(message));
      continue;
    }
    const content: Content = { text: visible(message.content), pictures: [] };
    for (const image of message.images ?? []) await addPicture(content, image);
    const last = replayed.at(-1);
    if (message.role === "tool") {
      const result = { ...content, id: sentIds.get(message.callId) ?? message.callId, isError: message.isError };
      if (last?.role === "tool") last.results.push(result);
      else replayed.push({ role: "tool", results: [result] });
    } else if (last?.role === "user" && quirks.has("alternating")) {
      last.text += `\n\n${content.text}`;
      last.pictures.push(...content.pictures);
    } else {
      if (last?.role === "tool" && quirks.has("alternating"))
        replayed.push(replayReply({ role: "assistant", content: "" }));
      replayed.push({ role: "user", ...content });
    }
  }
  return replayed;
}

export function picturesIn(message: Replayed): Picture[] {
  if (message.role === "tool") return message.results.flatMap((result) => result.pictures);
  return message.role === "user" ? message.pictures : [];
}

export function dataUrl({ mediaType, data }: Picture): string {
  return `data:${mediaType};base64,${data}`;
}

async function addPicture(content: Content, { path, mediaType }: Image): Promise<void> {
  const data = await readFile(path, "base64").catch(() => undefined);
  if (data) content.pictures.push({ mediaType, data });
  else content.text += "\n[An image was here. Its file can no longer be read.]";
}

/** Providers refuse blank text, and half of a surrogate pair. */
function visible(text: string): string {
  return /\S/.test(text) ? text.toWellFormed() : "(empty)";
}

/** A model can call a name that no tool could have, and providers refuse that name in the history. */
function validName(name: string): string {
  return name
    .replace(/[^\w-]/g, "_")
    .replace(/^(?![A-Za-z_])/, "_")
    .slice(0, 64);
}
