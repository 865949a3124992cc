import { withCalledSkills } from "../agent/skills/load.ts";
import { hasToolset } from "../agent/toolsets.ts";
import type { StoredMessage } from "../agent/transcript.ts";
import type { Talk } from "../agent/turn.ts";
import { showImages } from "../agent/vision.ts";
import { localTime } from "../runtime/time.ts";
import { readAttachment } from "./attachments.ts";
import type { Claimed } from "./inbox.ts";

/** What the model reads of a message. The time and `note` ride here, so that the rest of the prompt never changes. */
export async function userMessage(
  talk: Talk,
  { message, at }: Claimed,
  note: string | undefined,
): Promise<StoredMessage> {
  const attachments = await Promise.all(
    (message.attachments ?? []).map((attachment) => readAttachment(talk, attachment)),
  );
  const sent = `Sent ${localTime(at, talk.config.timezone).label}${message.shared ? ` by ${message.from.name}` : ""}`;
  const mayCallSkill = /^\s*\//.test(message.text) && hasToolset(talk.config, message.address.channel, "skills");
  const isOwn = !message.untrusted && !message.context && attachments.length === 0;
  const parts = [
    message.context,
    mayCallSkill ? withCalledSkills(talk.runtime, talk.config, message.text) : message.text,
    ...attachments.map(({ text }) => text),
    note && `[${note}]`,
    `[${sent}]`,
  ];
  const content = talk.runtime.secrets.mask(parts.filter(Boolean).join("\n\n"));
  return {
    role: "user",
    author: isOwn ? message.from.id : undefined,
    ...(await showImages(
      talk,
      content,
      attachments.flatMap(({ image }) => image ?? []),
    )),
  };
}

/** Small models copy the time stamp into their answer. */
export function withoutStamp(answer: string): string {
  return answer.replace(/^\s*\[Sent \w+day \d{4}-[^\]\n]*\]\s*(?=\S)/, "");
}
