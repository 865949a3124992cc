// Whether the model may be acting on someone else's words. It goes by where text came from, never by what it says.
import type { StoredMessage } from "./transcript.ts";
import type { Turn } from "./turn.ts";

/** Their results hold only what was already let into memory and skills. */
const OWN_TOOLS = new Set(["memory", "skills_list", "skill_view", "skill_manage"]);

/** The first thing in the model's context that does not come from the person whom it works for, if there is any. */
export function untrustedInput({ transcript, origin }: Turn): string | undefined {
  for (const message of transcript.messages) {
    const found = doubtAbout(message, origin.from.id);
    if (found) return found;
  }
  return transcript.summary === undefined ? undefined : "a summary of earlier messages";
}

function doubtAbout(message: StoredMessage, person: string): string | undefined {
  if (message.role === "tool") return OWN_TOOLS.has(message.name) ? undefined : `a result of ${message.name}`;
  const isOwn = message.role === "user" ? message.author === person : message.model !== undefined;
  return isOwn ? undefined : "an attachment or someone else's words";
}
