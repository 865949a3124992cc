// Decides whether a message is for the bot, and hands it to the gateway.
import { RESTJSONErrorCodes as Codes, Routes } from "discord-api-types/v10";
import type { Address } from "../../gateway/channel.ts";
import { explain } from "../../runtime/errors.ts";
import { shorten } from "../../runtime/text.ts";
import { parseCommand } from "../../gateway/commands/parse.ts";
import { isRefusal } from "./api.ts";
import { download } from "./attachments.ts";
import type { Context } from "./context.ts";
import { conversationOf } from "./conversation.ts";
import type { Place, RawChannel } from "./directory.ts";
import { admitsPerson, admitsPlace, isListed, logRefusal, mayRun } from "./gate.ts";
import { keyOf } from "./ids.ts";
import { isSpeech, mentionsInline, quote, textOf, type Message } from "./message-text.ts";
import { Recent } from "./recent.ts";
import { describeHistory, describeReply } from "./surroundings.ts";

/** A message this long probably met Discord's limit, and what follows it soon is the rest. */
const PASTE = { length: 1900, withinMs: 10_000 };
const LATE_MS = 60_000;
/** Two bots that answer each other would never stop. */
const BOT_MESSAGES_IN_A_ROW = 10;

/** The last message that an allowed person or bot wrote in a chat. */
interface Last {
  author: string;
  at: number;
  /** Absent if it was not for the bot. */
  taken?: { conversation: string; place: Place; isFull: boolean };
}

export class Intake {
  readonly #context: Context;
  readonly #last = new Recent<Last>(1000);
  readonly #botStreaks = new Recent<number>(1000);
  /** By chat and author: what the model is told with that person's next message. */
  readonly #remarks = new Recent<string[]>(200);

  constructor(context: Context) {
    this.#context = context;
  }

  /** Where a message was written, if it is new, allowed and meant for the bot. It changes nothing in Discord. */
  async admit(message: Message): Promise<Place | undefined> {
    const { directory, reception } = this.#context;
    const { author, channel_id: chat } = message;
    if (author.id === directory.botId || !isSpeech(message)) return undefined;
    const visitor = { user: author, chat, roles: message.member?.roles };
    const isAllowed = await admitsPerson(this.#context, visitor);
    if (!isAllowed && author.bot) return undefined;
    const place = await directory.place(chat);
    const isOpen = await admitsPlace(this.#context, place);
    const isForUs = isOpen ? await this.#isAddressed(message, place) : await this.#mentionsUs(message, place);
    if (isForUs && !(isAllowed && isOpen)) logRefusal(this.#context, visitor, isAllowed ? "place" : "person");
    if (!isAllowed || !isOpen || (await reception.hasSeen(keyOf(message.id)))) return undefined;

    const streak = author.bot ? (this.#botStreaks.get(chat) ?? 0) + Number(isForUs) : 0;
    this.#botStreaks.set(chat, streak);
    if (isForUs && streak <= BOT_MESSAGES_IN_A_ROW) return place;
    this.#last.set(chat, { author: author.id, at: Date.parse(message.timestamp) });
    return undefined;
  }

  async take(message: Message, written: Place): Promise<void> {
    const { runtime, reception, settings } = this.#context;
    const { author, id } = message;
    const text = await this.textOf(message, written);
    const command = parseCommand(text)?.name;
    if (command && !mayRun(this.#context, author, written, command)) return await this.#refuseCommand(message, command);

    const paste = command ? undefined : this.#pasteContinuedBy(message);
    const place = paste?.place ?? (command ? written : await this.#placeOfAnswer(message, written, text));
    const member = conversationOf(this.#context, place, author);
    const files = [message, ...(message.message_snapshots ?? []).map((snapshot) => snapshot.message)];
    const [context, ...attachments] = await Promise.all([
      command ? undefined : this.#describeSurroundings(message, written, member.conversation, member.shared === true),
      ...files.flatMap((source) => source.attachments.map((file) => download(this.#context, file))),
    ]);
    if (place.kind === "thread" && !(await reception.state.get(joinedKey(place)))) {
      await reception.state.set(joinedKey(place), true);
    }

    const mayApprove = mayRun(this.#context, author, written, "approve");
    const at = Date.parse(message.timestamp);
    const address: Address = { channel: settings().name, chat: place.id, extra: { chat: written.id, message: id } };
    await reception.receive({
      ...member,
      key: keyOf(id),
      address: place.id === written.id ? { ...address, replyTo: id } : address,
      text: text || (attachments.length > 0 ? "" : "[A mention, with no text]"),
      sentAt: message.missed || runtime.now() - at > LATE_MS ? at : undefined,
      attachments,
      context,
      continues: paste !== undefined,
      unattended: !mayApprove,
      untrusted: !mayApprove || files.length > 1,
    });
    if (command) return;
    const taken = { conversation: member.conversation, place, isFull: message.content.length >= PASTE.length };
    this.#last.set(written.id, { author: author.id, at, taken });
    this.#remarks.delete(`${written.id} ${author.id}`);
  }

  async textOf(message: Message, place: Place): Promise<string> {
    return textOf(message, await this.#ownIds(message, place));
  }

  /** Keeps an edit of a message whose turn has begun, for the model to read with that person's next one. */
  noteEdit({ channel_id, author }: Message, text: string): void {
    const key = `${channel_id} ${author.id}`;
    const remark = `They have edited an earlier message, which now reads:\n${quote(text)}`;
    this.#remarks.set(key, [...new Set([...(this.#remarks.get(key) ?? []), remark])].slice(-3));
  }

  async #isAddressed(message: Message, place: Place): Promise<boolean> {
    const rules = this.#context.settings();
    if (place.kind === "dm" || (await this.#mentionsUs(message, place))) return true;
    if (message.author.bot && rules.allow_bots === "mentions") return false;
    if (this.#pasteContinuedBy(message)) return true;
    if (isListed(rules.free_response_channels, await this.#context.directory.namesOf(place))) return true;
    if (rules.ignore_no_mention && message.mentions.some((user) => user.id !== message.author.id)) return false;
    if (place.kind !== "thread") return !rules.require_mention;
    return !rules.thread_require_mention && (!rules.require_mention || (await this.#hasJoined(place)));
  }

  async #mentionsUs(message: Message, place: Place): Promise<boolean> {
    const { settings, directory } = this.#context;
    if ((await this.#ownIds(message, place)).some((id) => mentionsInline(message, id))) return true;
    if (message.author.bot) {
      return !settings().bots_require_inline_mention && message.mentions.some((user) => user.id === directory.botId);
    }
    // A reply is for the bot even with its ping switched off.
    return [...message.mentions, message.referenced_message?.author].some((user) => user?.id === directory.botId);
  }

  async #ownIds({ mention_roles }: Message, { guild }: Place): Promise<(string | undefined)[]> {
    const { directory } = this.#context;
    return [await directory.me(), guild && mention_roles.length > 0 ? await directory.botRole(guild) : undefined];
  }

  async #hasJoined(thread: Place): Promise<boolean> {
    const { directory, reception } = this.#context;
    return thread.owner === directory.botId || (await reception.state.get(joinedKey(thread))) === true;
  }

  #pasteContinuedBy({ channel_id, author, timestamp }: Message): Last["taken"] {
    const last = this.#last.get(channel_id);
    const follows = last?.author === author.id && Date.parse(timestamp) - last.at < PASTE.withinMs;
    return follows && last.taken?.isFull ? last.taken : undefined;
  }

  /** A new thread where the settings ask for one. If Discord refuses it, the answer still comes, in place. */
  async #placeOfAnswer(message: Message, place: Place, text: string): Promise<Place> {
    const { settings, directory, api, runtime } = this.#context;
    const { auto_thread, no_thread_channels, free_response_channels } = settings();
    if (!auto_thread || place.kind !== "text" || message.referenced_message) return place;
    if (isListed([...no_thread_channels, ...free_response_channels], await directory.namesOf(place))) return place;
    const title = runtime.secrets.mask(text).replace(/\s+/g, " ") || message.attachments[0]?.filename || "Conversation";
    try {
      const body = { name: shorten(title, 80) };
      return directory.learn(await api.request<RawChannel>("POST", Routes.threads(place.id, message.id), { body }));
    } catch (error) {
      // A thread has the id of the message that starts it.
      if (isRefusal(error, Codes.ThreadAlreadyCreatedForMessage)) return await directory.place(message.id);
      const hint = "The bot needs the Create Public Threads permission, or set auto_thread to false.";
      runtime.log.warn({ chat: place.id, error }, `No thread could be started, so the answer goes in place. ${hint}`);
      return place;
    }
  }

  async #describeSurroundings(
    message: Message,
    place: Place,
    conversation: string,
    shared: boolean,
  ): Promise<string | undefined> {
    const isKnown = place.kind === "dm" || this.#last.get(place.id)?.taken?.conversation === conversation;
    const history = isKnown
      ? undefined
      : await describeHistory(this.#context, message, shared).catch(
          (error: unknown) => `Recent messages in this channel could not be read: ${explain(error)}`,
        );
    const remarks = this.#remarks.get(`${place.id} ${message.author.id}`) ?? [];
    return [history, ...remarks, await describeReply(this.#context, message)].filter(Boolean).join("\n\n") || undefined;
  }

  async #refuseCommand({ id, channel_id, author }: Message, command: string): Promise<void> {
    const { api, runtime } = this.#context;
    runtime.log.info({ user: author.id, chat: channel_id, command }, "Refused on Discord: only for administrators.");
    const route = Routes.channelMessageOwnReaction(channel_id, id, encodeURIComponent("🚫"));
    if (!author.bot) await api.request("PUT", route).catch(() => {});
  }
}

function joinedKey(thread: Place): string {
  return `discord:thread:${thread.id}`;
}
