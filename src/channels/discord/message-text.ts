// A Discord message as words for the model.
import { MessageType, type APIEmbed, type APIMessage } from "discord-api-types/v10";

/** Events add the author's roles, which messages read from history lack. */
export type Message = APIMessage & {
  member?: { roles: string[] };
  /** Set by us: it was written while we were not listening. */
  missed?: boolean;
};

/** Something that a person wrote, rather than a notice of a pin, a new thread or the like. */
export function isSpeech(message: Message): boolean {
  return message.type === MessageType.Default || message.type === MessageType.Reply;
}

export function mentionsInline({ content }: Message, id: string | undefined): boolean {
  return new RegExp(`<@[!&]?${id}>`).test(content);
}

/** `ownIds` are the bot's user and role, whose mentions are left out. */
export function textOf(message: Message, ownIds: (string | undefined)[] = []): string {
  const own = message.content.replace(/<@[!&]?(\d+)> ?/g, (mention, id: string) => {
    const name = message.mentions.find((user) => user.id === id)?.username;
    return ownIds.includes(id) ? "" : mention.replace(">", name ? `> (@${name})` : ">");
  });
  const forwarded = (message.message_snapshots ?? []).map(
    ({ message: { content, embeds } }) =>
      `[Forwarded message]\n${quote([content, ...embeds.map(embedText)].join("\n"))}`,
  );
  const stickers = (message.sticker_items ?? []).map((sticker) => `[Sticker: ${sticker.name}]`);
  const answers = message.poll?.answers.map((answer) => answer.poll_media.text).join(" / ");
  const poll = message.poll ? [`[Poll: ${message.poll.question.text} ${answers}]`] : [];
  // A person's embeds are previews of other people's pages; a bot's are what it has to say.
  const embeds = message.author.bot ? message.embeds.map(embedText) : [];
  return [own, ...embeds, ...forwarded, ...stickers, ...poll].join("\n").trim();
}

export function quote(text: string): string {
  return text.trim().replace(/^/gm, "> ");
}

function embedText({ title, description, fields = [] }: APIEmbed): string {
  return [title, description, ...fields.map(({ name, value }) => `${name}: ${value}`)].filter(Boolean).join("\n");
}
