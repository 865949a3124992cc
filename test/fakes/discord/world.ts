// What the fake Discord holds: one server, its people, channels and messages.
const EPOCH = 1_420_070_400_000n;

export const GUILD = "1100000000000000001";
export const BOT = { id: "1100000000000000002", username: "talaria", global_name: null, bot: true };
/** The role that Discord makes for a bot, which people often mention in its place. */
export const BOT_ROLE = "1100000000000000003";
export const OWNER = { id: "1100000000000000101", username: "ada", global_name: "Ada" };
export const FRIEND = { id: "1100000000000000102", username: "grace", global_name: "Grace" };
export const STRANGER = { id: "1100000000000000666", username: "mallory", global_name: "Mallory" };
export const CHANNEL = "1100000000000000201";
export const OTHER_CHANNEL = "1100000000000000202";
export const FORUM = "1100000000000000203";
export const SYSTEM_CHANNEL = "1100000000000000301";
export const TOKEN = "fake-discord-bot-token";

export const FLAGS = { suppressEmbeds: 1 << 2, ephemeral: 1 << 6, loading: 1 << 7, silent: 1 << 12, voice: 1 << 13 };

/** An error answer of the REST API. */
export class Refusal extends Error {
  constructor(status, code, message) {
    super(message);
    Object.assign(this, { status, code });
  }
}

export class World {
  channels = new Map();
  /** By channel id, oldest first. */
  messages = new Map();
  /** Role ids by user id. */
  roles = new Map();
  /** Attachment bytes by id. */
  files = new Map();
  interactions = new Map();
  commands = [];
  nonces = new Map();
  /** What the bot did that Discord refuses or punishes. A correct bot leaves this empty. */
  violations = [];
  /** Added to the clock, to make nonces and interaction tokens expire. */
  skew = 0;
  url = "";
  dispatch = (_type, _data) => {};
  #lastId = 0n;

  constructor() {
    this.addChannel({ id: CHANNEL, name: "hermes" });
    this.addChannel({ id: OTHER_CHANNEL, name: "general" });
    this.addChannel({ id: SYSTEM_CHANNEL, name: "system" });
    this.addChannel({ id: FORUM, name: "ideas", type: 15 });
  }

  now() {
    return Date.now() + this.skew;
  }

  newId() {
    const id = (BigInt(Date.now()) - EPOCH) << 22n;
    this.#lastId = id > this.#lastId ? id : this.#lastId + 1n;
    return String(this.#lastId);
  }

  /** `denied` lists the permissions that the bot lacks there. A thread has its parent's. */
  addChannel({ id = this.newId(), type = 0, denied = [], ...rest } = {}) {
    const channel = { id, type, name: "channel", ...(type !== 1 && { guild_id: GUILD }), denied, ...rest };
    this.channels.set(id, channel);
    this.messages.set(id, []);
    return channel;
  }

  addThread(parent, { id = this.newId(), name = "thread", owner = OWNER } = {}) {
    const thread_metadata = { archived: false, locked: false };
    const thread = this.addChannel({ id, type: 11, name, parent_id: parent, owner_id: owner.id, thread_metadata });
    if (this.channel(parent).type === 15) this.channel(parent).last_message_id = id;
    this.dispatch("THREAD_CREATE", thread);
    return thread;
  }

  dmWith(userId) {
    const known = [...this.channels.values()].find((channel) => channel.recipients?.[0].id === userId);
    return known ?? this.addChannel({ type: 1, name: undefined, recipients: [{ id: userId }] });
  }

  channel(id) {
    if (!this.channels.has(id)) throw new Refusal(404, 10003, "Unknown Channel");
    return this.channels.get(id);
  }

  lacks(id, permission) {
    const channel = this.channel(id);
    return (channel.thread_metadata ? this.channel(channel.parent_id) : channel).denied.includes(permission);
  }

  message(channelId, id) {
    const message = this.messages.get(this.channel(channelId).id).findLast((item) => item.id === id);
    if (!message) throw new Refusal(404, 10008, "Unknown Message");
    return message;
  }

  /** `data: null` makes a link that gives 404; `hang` one that never answers; `size` may lie. */
  attach({ name, data, size = Buffer.byteLength(data ?? ""), type, hang = false }) {
    const id = this.newId();
    this.files.set(id, { bytes: data === null ? null : Buffer.from(data ?? ""), hang });
    const url = `${this.url}/attachments/${id}/${encodeURIComponent(name)}?hm=signed`;
    return { id, filename: name, size, url, proxy_url: url, content_type: type };
  }

  addMessage(channelId, author, { content = "", nonce, ...fields }) {
    const channel = this.channel(channelId);
    const message = {
      id: this.newId(),
      channel_id: channelId,
      type: fields.referenced_message ? 19 : 0,
      author,
      content,
      timestamp: new Date().toISOString(),
      edited_timestamp: null,
      flags: 0,
      attachments: [],
      embeds: [],
      components: [],
      reactions: [],
      ...mentionsIn(content, fields.referenced_message),
      ...fields,
    };
    this.messages.get(channelId).push(message);
    channel.last_message_id = message.id;
    if (channel.thread_metadata) channel.thread_metadata.archived = false;
    // Only the event carries the nonce: history does not.
    if (!(message.flags & FLAGS.ephemeral)) this.announce("MESSAGE_CREATE", { ...message, nonce });
    return message;
  }

  editMessage(message, fields) {
    Object.assign(message, fields, { edited_timestamp: new Date().toISOString() });
    Object.assign(message, mentionsIn(message.content, message.referenced_message));
    this.announce("MESSAGE_UPDATE", message);
    return message;
  }

  removeMessage({ id, channel_id }) {
    const messages = this.messages.get(channel_id);
    messages.splice(messages.indexOf(this.message(channel_id, id)), 1);
    this.dispatch("MESSAGE_DELETE", { id, channel_id, guild_id: this.channel(channel_id).guild_id });
  }

  /** Events have the server and the member, which messages from the REST API lack. */
  announce(type, message) {
    const { guild_id } = this.channel(message.channel_id);
    const member = { roles: this.roles.get(message.author.id) ?? [] };
    this.dispatch(type, { ...message, ...(guild_id && { guild_id, member }) });
  }
}

function mentionsIn(content, repliedTo) {
  const ids = (pattern) => [...content.matchAll(pattern)].map((match) => match[1]);
  const named = [BOT, OWNER, FRIEND, STRANGER].filter((user) => ids(/<@!?(\d+)>/g).includes(user.id));
  return { mentions: repliedTo ? [...named, repliedTo.author] : named, mention_roles: ids(/<@&(\d+)>/g) };
}
