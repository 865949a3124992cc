// The REST operations that a chat bot uses. Each takes the request, then the parts of its path.
import { checkCommands, checkMessage, demand, pingsOf } from "./forms.ts";
import { BOT, BOT_ROLE, FLAGS, Refusal } from "./world.ts";

const NONCE_LIFE_MS = 2 * 60_000;
const TOKEN_LIFE_MS = 15 * 60_000;

export function createRoutes(world, gateway) {
  let commandsCreated = 0;

  function need(channel, permission) {
    if (world.lacks(channel, "VIEW_CHANNEL")) throw new Refusal(403, 50001, "Missing Access");
    if (world.lacks(channel, permission)) throw new Refusal(403, 50013, "Missing Permissions");
  }

  function needActive(channel) {
    if (world.channel(channel).thread_metadata?.archived) throw new Refusal(400, 50083, "Thread is archived");
  }

  /** `pings` and `versions` are for tests: whom it notified, and every text that it has shown. */
  function fieldsOf(body, files, earlier = {}) {
    const content = body.content?.trim() ?? earlier.content;
    return {
      content,
      flags: earlier.id ? editedFlags(earlier.flags, body.flags) : (body.flags ?? 0),
      components: body.components ?? earlier.components ?? [],
      attachments: [...(earlier.attachments ?? []), ...files.map((file) => world.attach(file))],
      pings: [...(earlier.pings ?? []), ...pingsOf(body, earlier.referenced_message)],
      versions: [...(earlier.versions ?? []), content],
    };
  }

  function createMessage({ body, files }, id) {
    const { type, thread_metadata: thread } = world.channel(id);
    checkMessage(body, files);
    if (type === 15) throw new Refusal(400, 50008, "Cannot send messages in a non-text channel");
    need(id, thread ? "SEND_MESSAGES_IN_THREADS" : "SEND_MESSAGES");
    if (thread?.locked) throw new Refusal(403, 160005, "Thread is locked");
    if (files.length > 0) need(id, "ATTACH_FILES");
    const first = body.enforce_nonce && world.nonces.get(body.nonce);
    if (first && world.now() - first.at < NONCE_LIFE_MS) return first.message;

    const reference = body.message_reference;
    if (reference && world.lacks(id, "READ_MESSAGE_HISTORY")) throw new Refusal(400, 160002, "Cannot reply");
    const repliedTo = reference && world.messages.get(id).findLast((item) => item.id === reference.message_id);
    demand(!reference || repliedTo || reference.fail_if_not_exists === false, "reply to an unknown message");
    const reply = repliedTo && { message_reference: reference, referenced_message: shallow(repliedTo) };
    const message = world.addMessage(id, BOT, { ...fieldsOf(body, files, reply), ...reply, nonce: body.nonce });
    world.nonces.set(body.nonce, { at: world.now(), message });
    return message;
  }

  function edit(message, { body, files }) {
    checkMessage(body, files, { editing: true });
    if (message.author.id !== BOT.id) throw new Refusal(403, 50005, "Cannot edit a message authored by another user");
    needActive(message.channel_id);
    return world.editMessage(message, fieldsOf(body, files, message));
  }

  function history({ query: { limit = 50, before, after, around } }, id) {
    demand(limit >= 1 && limit <= 100, "limit is outside 1-100");
    demand([before, after, around].filter(Boolean).length <= 1, "only one of before, after and around");
    need(id);
    if (world.lacks(id, "READ_MESSAGE_HISTORY")) return [];
    const found = world.messages
      .get(id)
      .filter((item) => !(item.flags & FLAGS.ephemeral))
      .filter((item) => (!before || BigInt(item.id) < BigInt(before)) && (!after || BigInt(item.id) > BigInt(after)));
    return (after ? found.slice(0, Number(limit)) : found.slice(-limit)).reverse();
  }

  function startThread({ body }, channel, starter) {
    demand(body.name?.trim() && body.name.length <= 100, "a thread's name is outside 1-100 characters");
    need(channel, starter ? "CREATE_PUBLIC_THREADS" : "SEND_MESSAGES");
    if (!starter) {
      demand(world.channel(channel).type === 15 && body.message, "a post needs a forum and a message");
      checkMessage(body.message, []);
      const post = world.addThread(channel, { name: body.name, owner: BOT });
      return { ...post, message: world.addMessage(post.id, BOT, { id: post.id, ...fieldsOf(body.message, []) }) };
    }
    const message = world.message(channel, starter);
    demand([0, 5].includes(world.channel(channel).type), "threads cannot be started here");
    if (world.channels.has(starter)) throw new Refusal(400, 160004, "A thread has already been created");
    const thread = world.addThread(channel, { id: starter, name: body.name, owner: BOT });
    world.addMessage(starter, message.author, { type: 21, referenced_message: shallow(message) });
    world.announce("MESSAGE_UPDATE", message);
    return thread;
  }

  function react(channel, id, emoji, add) {
    const message = world.message(channel, id);
    need(channel, "ADD_REACTIONS");
    needActive(channel);
    const others = message.reactions.filter((reaction) => reaction.emoji.name !== emoji);
    message.reactions = add ? [...others, { emoji: { name: emoji }, count: 1, me: true }] : others;
  }

  function respond({ body }, _id, token) {
    const interaction = world.interactions.get(token);
    if (interaction?.responses.length > 0) throw new Refusal(400, 40060, "Interaction has already been acknowledged");
    if (!interaction || world.now() - interaction.at > 3000) throw new Refusal(404, 10062, "Unknown interaction");
    demand({ 2: [4, 5], 3: [4, 5, 6, 7], 4: [8] }[interaction.type].includes(body.type), "the wrong kind of response");
    if (body.type === 4) checkMessage(body.data, [], { interaction: true });
    interaction.responses.push(body);
    if (body.type === 7) edit(interaction.original, { body: body.data, files: [] });
    if (body.type !== 4 && body.type !== 5) return;
    const fields = body.type === 4 ? fieldsOf(body.data, []) : { flags: FLAGS.loading | (body.data?.flags ?? 0) };
    interaction.original = world.addMessage(interaction.channel, BOT, { type: 20, ...fields });
  }

  function answered(token) {
    const interaction = world.interactions.get(token);
    if (!interaction?.responses.length) throw new Refusal(404, 10015, "Unknown Webhook");
    if (world.now() - interaction.at > TOKEN_LIFE_MS) throw new Refusal(401, 50027, "Invalid Webhook Token");
    return interaction;
  }

  const original = (token) => world.message(answered(token).channel, answered(token).original.id);

  return {
    "GET /gateway/bot": () => ({
      url: gateway.url,
      shards: 1,
      session_start_limit: {
        total: 1000,
        remaining: gateway.identifiesLeft,
        reset_after: 3_600_000,
        max_concurrency: 1,
      },
    }),
    "GET /users/@me": () => BOT,
    "POST /users/@me/channels": ({ body }) => world.dmWith(body.recipient_id),
    "GET /guilds/*/roles": () => [{ id: BOT_ROLE, tags: { bot_id: BOT.id } }],
    "GET /guilds/*/members/*": (_request, _guild, user) => ({ roles: world.roles.get(user) ?? [] }),
    "GET /guilds/*/threads/active": () => ({
      threads: [...world.channels.values()].filter((channel) => channel.thread_metadata?.archived === false),
    }),
    "GET /channels/*": (_request, id) => need(id) ?? world.channel(id),
    "POST /channels/*/typing": (_request, id) => need(id, "SEND_MESSAGES"),
    "GET /channels/*/messages": history,
    "POST /channels/*/messages": createMessage,
    "GET /channels/*/messages/*": (_request, channel, id) => world.message(channel, id),
    "PATCH /channels/*/messages/*": (request, channel, id) => edit(world.message(channel, id), request),
    "DELETE /channels/*/messages/*": (_request, channel, id) => world.removeMessage(world.message(channel, id)),
    "PUT /channels/*/messages/*/reactions/*/@me": (_request, ...parts) => react(...parts, true),
    "DELETE /channels/*/messages/*/reactions/*/@me": (_request, ...parts) => react(...parts, false),
    "POST /channels/*/messages/*/threads": startThread,
    "POST /channels/*/threads": startThread,
    "PUT /applications/*/commands": ({ body }) => {
      checkCommands(body);
      commandsCreated += body.filter(({ name }) => !world.commands.some((known) => known.name === name)).length;
      demand(commandsCreated <= 200, "over 200 commands created in a day");
      return (world.commands = body);
    },
    "POST /interactions/*/*/callback": respond,
    "GET /webhooks/*/*/messages/@original": (_request, _app, token) => original(token),
    "PATCH /webhooks/*/*/messages/@original": (request, _app, token) => edit(original(token), request),
    "DELETE /webhooks/*/*/messages/@original": (_request, _app, token) => world.removeMessage(original(token)),
    "POST /webhooks/*/*": ({ body, files }, _app, token) => {
      checkMessage(body, files, { interaction: true });
      return world.addMessage(answered(token).channel, BOT, fieldsOf(body, files));
    },
  };
}

/** A message as it appears inside a reply to it. */
export function shallow(message) {
  return { ...message, referenced_message: undefined };
}

/** An edit can change whether embeds show. Discord ignores any other change. */
function editedFlags(earlier, given = earlier) {
  return (earlier & ~(FLAGS.loading | FLAGS.suppressEmbeds)) | (given & FLAGS.suppressEmbeds);
}
