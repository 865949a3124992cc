// Reads a chat completion request as one message to the agent.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import * as z from "zod";
import type { Attachment } from "../../gateway/channel.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { writePrivateFile } from "../../runtime/files.ts";
import { parseJson } from "../../runtime/json.ts";
import type { Said } from "../line.ts";
import { ATTACHMENTS } from "../../agent/saved-files.ts";

const MAX_IMAGES = 20;

const Part = z.object({
  type: z.string(),
  text: z.string().optional(),
  image_url: z.object({ url: z.string() }).optional(),
});
const ApiMessage = z.object({ role: z.string(), content: z.union([z.string(), z.array(Part)]).nullish() });
const Completion = z.object({
  messages: z.array(ApiMessage).min(1),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
  user: z.string().max(256).nullish(),
});

type ApiMessage = z.output<typeof ApiMessage>;
export type Completion = z.output<typeof Completion>;

export function parseCompletion(body: string): Completion {
  const json = parseJson(body);
  if (json === undefined) throw new TalariaError("invalid_request", "The body is not JSON.");
  const { data, error } = Completion.safeParse(json);
  if (!data) throw new TalariaError("invalid_request", z.prettifyError(error));
  const last = data.messages.at(-1);
  if (last?.role !== "user" || (textOf(last).trim() === "" && mediaOf(last).length === 0)) {
    throw new TalariaError("invalid_request", "The last message must be the user's, and not be empty.");
  }
  if (mediaOf(last).length > MAX_IMAGES)
    throw new TalariaError("invalid_request", `A message holds at most ${MAX_IMAGES} images.`);
  return data;
}

/** With `user`, the history is the stored one of that name. Without, it is the request's own. */
export function saidIn({ messages, user }: Completion, channel: string, home: string): Said {
  const last = messages.at(-1) as ApiMessage;
  const instructions = messages.filter(({ role }) => role === "system" || role === "developer");
  const history = messages
    .slice(0, -1)
    .flatMap((message) =>
      (message.role === "user" || message.role === "assistant") && textOf(message)
        ? [{ role: message.role, content: textOf(message) } as const]
        : [],
    );
  return {
    conversation: user ? `agent:main:${channel}:dm:${user}` : `agent:main:${channel}:request:${randomUUID()}`,
    from: { id: user || "api", name: user || "api" },
    text: textOf(last),
    attachments: mediaOf(last).map((part) => attachmentOf(part, home)),
    prompt: instructions.map(textOf).join("\n\n"),
    // Chat front ends put the documents that they retrieve there.
    untrusted: instructions.length > 0,
    history: user ? undefined : history,
  };
}

function textOf({ content }: ApiMessage): string {
  return Array.isArray(content) ? content.flatMap(({ text }) => text ?? []).join("\n") : (content ?? "");
}

function mediaOf({ content }: ApiMessage): z.output<typeof Part>[] {
  return Array.isArray(content) ? content.filter(({ text }) => text === undefined) : [];
}

function attachmentOf({ type, image_url }: z.output<typeof Part>, home: string): Attachment {
  const [prefix, mediaType = ""] = /^data:(image\/\w+);base64,/.exec(image_url?.url ?? "") ?? [];
  if (!image_url || !prefix) return { name: type, mediaType, skipped: "only text and images in data: URLs are taken." };
  const name = mediaType.replace("/", ".");
  const path = join(home, ATTACHMENTS, `${randomUUID()}-${name}`);
  writePrivateFile(path, Buffer.from(image_url.url.slice(prefix.length), "base64"));
  return { name, mediaType, path };
}
