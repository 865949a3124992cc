// What follows when someone edits a message. A turn that has begun is never run again: its tools may have acted.
import { parseCommand } from "../../gateway/commands/parse.ts";
import type { Context } from "./context.ts";
import { admitsPerson } from "./gate.ts";
import { keyOf } from "./ids.ts";
import type { Intake } from "./intake.ts";
import type { Message } from "./message-text.ts";

/** Discord also announces pins and link previews as updates, with the time of the last real edit. */
const FRESH_EDIT_MS = 2 * 60_000;
/** Within this long, adding a forgotten mention to a message gets it answered. */
const SECOND_CHANCE_MS = 15 * 60_000;

export async function onEdit(context: Context, intake: Intake, message: Message): Promise<void> {
  const { reception, runtime, directory } = context;
  const { author, channel_id: chat, edited_timestamp: editedAt } = message;
  if (!editedAt || author.bot || runtime.now() - Date.parse(editedAt) > FRESH_EDIT_MS) return;

  const key = keyOf(message.id);
  if (!(await reception.hasSeen(key))) {
    const place = runtime.now() - Date.parse(message.timestamp) < SECOND_CHANCE_MS && (await intake.admit(message));
    if (place) await intake.take(message, place);
  } else if (await admitsPerson(context, { user: author, chat, roles: message.member?.roles })) {
    const text = await intake.textOf(message, await directory.place(chat));
    // An edit must not turn a waiting message into a command, which its writer may not be allowed.
    if (parseCommand(text)) return;
    if ((await reception.amend(key, text)) !== "queued") intake.noteEdit(message, text);
  }
}
