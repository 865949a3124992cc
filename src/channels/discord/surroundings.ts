// What was said around a message. It holds only what allowed people and the bot wrote.
import { MessageFlags, MessageType, Routes } from "discord-api-types/v10";
import { shorten } from "../../runtime/text.ts";
import { parseCommand } from "../../gateway/commands/parse.ts";
import type { Context } from "./context.ts";
import { personOf } from "./conversation.ts";
import { admitsPerson } from "./gate.ts";
import { keyOf } from "./ids.ts";
import { isSpeech, quote, textOf, type Message } from "./message-text.ts";

const PAGE = 100;
const HISTORY_CHARACTERS = 12_000;
const LINE_CHARACTERS = 2000;

/** Whether the model may read a message. */
export async function isTrusted(context: Context, { author, channel_id }: Message): Promise<boolean> {
  return author.id === context.directory.botId || (await admitsPerson(context, { user: author, chat: channel_id }));
}

export async function describeReply(context: Context, { referenced_message }: Message): Promise<string | undefined> {
  if (!referenced_message) return undefined;
  if (await isTrusted(context, referenced_message))
    return `In reply to:\n${quote(lineOf(context, referenced_message))}`;
  return "In reply to someone who is not allowed to talk to you, so that message is withheld. Forwarding it would show it.";
}

/** What the chat holds that the conversation does not: the lines since its last message. */
export async function describeHistory(
  context: Context,
  message: Message,
  shared: boolean,
): Promise<string | undefined> {
  const { api, reception, settings, directory } = context;
  const limit = Math.min(PAGE, Math.floor(settings().history_backfill_limit));
  if (!settings().history_backfill || limit === 0) return undefined;
  const page = await api.get<Message[]>(Routes.channelMessages(message.channel_id), {
    before: message.id,
    limit: String(limit),
  });

  const isOurs = (item: Message | undefined): boolean => item?.author.id === directory.botId;
  const newestFirst: Message[] = [];
  for (const listed of page) {
    // A thread opens with an empty message that points to the one it was started from.
    const earlier = listed.type === MessageType.ThreadStarterMessage ? listed.referenced_message : listed;
    if (!earlier || !isSpeech(earlier) || isProgress(context, earlier) || !(await isTrusted(context, earlier)))
      continue;
    const sameConversation = shared || earlier.author.id === message.author.id;
    if (sameConversation && (await reception.hasSeen(keyOf(earlier.id)))) {
      // The conversation has that message, and the bot's answers to it.
      while (isOurs(newestFirst.at(-1))) newestFirst.pop();
      break;
    }
    if (!parseCommand(earlier.content)) newestFirst.push(earlier);
  }

  let room = HISTORY_CHARACTERS;
  const lines = newestFirst.map((item) => lineOf(context, item)).filter((line) => (room -= line.length) >= 0);
  return lines.length > 0 ? `Recent messages in this channel:\n${quote(lines.reverse().join("\n"))}` : undefined;
}

function isProgress({ directory }: Context, { author, flags = 0 as MessageFlags }: Message): boolean {
  return author.id === directory.botId && (flags & MessageFlags.SuppressNotifications) !== 0;
}

function lineOf({ directory }: Context, message: Message): string {
  const name = message.author.id === directory.botId ? "You" : personOf(message.author).name;
  const files = message.attachments.map((file) => ` [File: ${file.filename}]`).join("");
  // Further lines are indented, so that none can pass for another person's.
  return `${name}: ${shorten(textOf(message, [directory.botId]) + files, LINE_CHARACTERS).replaceAll("\n", "\n  ")}`;
}
