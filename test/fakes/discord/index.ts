// A Discord on loopback, with a real WebSocket and REST API, and people whom a test can drive.
import { serveHttp } from "../../support/http.ts";
import { loadSpecCheck } from "./forms.ts";
import { Rest } from "./rest.ts";
import { createRoutes, shallow } from "./routes.ts";
import { Gateway } from "./socket.ts";
import { BOT, CHANNEL, FLAGS, OWNER, TOKEN, World } from "./world.ts";

export * from "./world.ts";

const DEFAULTS = {
  token: TOKEN,
  heartbeatMs: 41_250,
  identifyGapMs: 5000,
  /** The portal's Message Content switch. */
  messageContent: true,
  /** Of each route in each channel. Discord's windows are longer. `false` turns all rate limits off. */
  bucket: { limit: 5, ms: 250 },
};

export async function startDiscord(given = {}) {
  const options = { ...DEFAULTS, specCheck: await loadSpecCheck(), ...given };
  const world = new World();
  const http = await serveHttp((request, response) => void rest.serve(request, response));
  const gateway = new Gateway(http.server, world, options);
  const rest = new Rest(world, createRoutes(world, gateway), options);
  world.url = http.url;
  world.dispatch = (type, data) => gateway.dispatch(type, data);

  /** Returns its record: `responses` so far, and the `original` message once there is one. */
  function interact(type, data, { from = OWNER, channel = CHANNEL, message } = {}) {
    const id = world.newId();
    const token = `interaction-${id}`;
    const { guild_id } = world.channel(channel);
    const interaction = { id, type, channel, at: world.now(), responses: [], original: message };
    world.interactions.set(token, interaction);
    world.dispatch("INTERACTION_CREATE", {
      ...(guild_id ? { guild_id, member: { user: from, roles: world.roles.get(from.id) ?? [] } } : { user: from }),
      id,
      type,
      token,
      data,
      message,
      application_id: BOT.id,
      channel_id: channel,
      channel: world.channel(channel),
    });
    return interaction;
  }

  const discord = {
    /** For `discord.api_url`. */
    apiUrl: `${http.url}/api`,
    options,
    world,
    gateway,
    requests: rest.requests,
    violations: world.violations,

    /** Someone writes. `files` are `{ name, data, type }`; any other option is a field of the message. */
    say(content, { from = OWNER, channel = CHANNEL, replyTo, files = [], ...fields } = {}) {
      const reply = replyTo && { message_reference: { message_id: replyTo.id }, referenced_message: shallow(replyTo) };
      const attachments = files.map((file) => world.attach(file));
      return world.addMessage(channel, from, { content, attachments, ...reply, ...fields });
    },
    edit: (message, content) => world.editMessage(message, { content }),
    remove: (message) => world.removeMessage(message),
    /** The id of someone's direct messages with the bot. */
    dm: (user = OWNER) => world.dmWith(user.id).id,

    slash(name, text, where) {
      const option = world.commands.find((command) => command.name === name)?.options?.[0]?.name ?? "text";
      return interact(2, { type: 1, name, options: text ? [{ type: 3, name: option, value: text }] : [] }, where);
    },
    autocomplete: (name, where) => interact(4, { type: 1, name, options: [] }, where),
    /** Presses the button whose label matches a text or a pattern. */
    press(message, label, { from } = {}) {
      const button = discord.buttons(message).find((item) => item.label.match(new RegExp(label, "i")));
      if (!button) throw new Error(`No button ${label} on: ${message.content}`);
      return interact(
        3,
        { component_type: 2, custom_id: button.custom_id },
        { from, channel: message.channel_id, message },
      );
    },
    buttons: (message) => message.components.flatMap((row) => row.components).filter((button) => !button.disabled),

    /** The bot's messages that everyone in the channel sees now, oldest first. */
    messages: (channel = CHANNEL) =>
      (world.messages.get(channel) ?? []).filter(
        ({ author, flags }) => author.id === BOT.id && !(flags & (FLAGS.ephemeral | FLAGS.loading)),
      ),
    texts: (channel) => discord.messages(channel).map((message) => message.content),
    reactions: (message) => message.reactions.map((reaction) => reaction.emoji.name),
    file: (attachment) => world.files.get(attachment.id).bytes,
    /** The requests whose `METHOD /path` matches. */
    requested: (pattern) => rest.requests.filter(({ method, path }) => pattern.test([method, path].join(" "))),

    /**
     * Spoils `times` requests that match, after letting `skip` through. `match` is a pattern for `METHOD /path`, or a
     * function of the request. Give `status` (with `body` and `headers`), `cut: "before"` or `"after"` it takes effect,
     * or `before` and `after` functions, which are awaited.
     */
    fail(match, fault) {
      const entry = { match, times: 1, skip: 0, ...fault };
      rest.faults.push(entry);
      return entry;
    },
    /** Runs `write` as if the events that it causes were lost. */
    withoutEvents(write) {
      const { dispatch } = world;
      world.dispatch = () => {};
      write();
      world.dispatch = dispatch;
    },
    clearFaults: () => void rest.faults.splice(0),
    /** Ages nonces and interaction tokens. */
    passTime: (ms) => void (world.skew += ms),

    async close() {
      gateway.close();
      await http.close();
    },
  };
  return discord;
}
