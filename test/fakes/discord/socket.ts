// The gateway protocol: hello, heartbeats, identify, resume and intents, with their limits.
import { WebSocketServer } from "ws";
import { BOT, BOT_ROLE, GUILD } from "./world.ts";

const INTENTS = {
  guilds: 1,
  members: 1 << 1,
  presences: 1 << 8,
  guildMessages: 1 << 9,
  dms: 1 << 12,
  content: 1 << 15,
};
const DAILY_IDENTIFIES = 1000;
const REPLAY_BUFFER = 1000;

export class Gateway {
  /** Every payload that the bot sent, heartbeats apart, with its time as `at`. */
  received = [];
  /** The close code of each connection that ended. */
  closes = [];
  connections = 0;
  identifiesLeft = DAILY_IDENTIFIES;
  /** Switches for tests. `closeOnResume` and `closeOnIdentify` are close codes; 1005 is a close without one. */
  faults = { noHello: false, noAck: false, ackDelayMs: 0, closeOnResume: 0, closeOnIdentify: 0 };
  #sessions = new Map();
  #lastIdentify = 0;
  #server;
  #world;
  #options;

  constructor(http, world, options) {
    this.#world = world;
    this.#options = options;
    this.#server = new WebSocketServer({ server: http });
    this.#server.on("connection", (socket, request) => this.#greet(socket, new URL(request.url, world.url)));
  }

  get url() {
    return this.#world.url.replace("http", "ws");
  }

  /** Whether a bot is identified or resumed right now. */
  get connected() {
    return [...this.#sessions.values()].some((session) => session.socket?.readyState === 1);
  }

  get identifies() {
    return this.received.filter(({ op }) => op === 2);
  }

  get resumes() {
    return this.received.filter(({ op }) => op === 6);
  }

  dispatch(type, data) {
    for (const session of this.#sessions.values()) {
      const visible = visibleTo(session.intents, type, data);
      if (visible) this.#emit(session, type, visible);
    }
  }

  /** Sends a payload, such as `{ op: 7 }`, on every connection. */
  send(payload) {
    for (const socket of this.#server.clients) socket.send(JSON.stringify(payload));
  }

  /** Ends every connection with a close code, or with none as a cut cable does. */
  drop(code) {
    for (const socket of this.#server.clients) end(socket, code);
  }

  /** Leaves every open connection up, but wholly silent and deaf. */
  freeze() {
    for (const socket of this.#server.clients) socket.pause();
    for (const session of this.#sessions.values()) session.socket = undefined;
  }

  /** As when sessions time out: nothing is replayed, and a resume gets op 9. */
  forgetSessions() {
    this.#sessions.clear();
  }

  close() {
    this.drop();
    this.#server.close();
  }

  #emit(session, t, d) {
    const text = JSON.stringify({ op: 0, s: ++session.sequence, t, d });
    session.events.push({ s: session.sequence, text });
    if (session.events.length > REPLAY_BUFFER) session.events.shift();
    session.socket?.send(text);
  }

  #greet(socket, url) {
    this.connections++;
    let sent = [];
    socket.on("error", () => {});
    socket.on("close", (code) => {
      this.closes.push(code);
      if (socket.session?.socket === socket) socket.session.socket = undefined;
      if (code === 1000 || code === 1001) this.#sessions.delete(socket.session?.id);
    });
    socket.on("message", (bytes) => {
      sent = [...sent.filter((at) => at > Date.now() - 60_000), Date.now()];
      // Tests shorten the heartbeat, and the allowance grows to match.
      if (sent.length > 120 + 60_000 / this.#options.heartbeatMs) return this.#punish(socket, 4008, "too many events");
      if (bytes.length > 4096) return this.#punish(socket, 4002, "an event over 4,096 bytes");
      this.#handle(socket, JSON.parse(bytes), url);
    });
    if (url.searchParams.get("v") !== "10") return this.#punish(socket, 4012, "an API version other than 10");
    if (!this.faults.noHello) reply(socket, 10, { heartbeat_interval: this.#options.heartbeatMs });
  }

  #punish(socket, code, what) {
    this.#world.violations.push(`gateway: ${what}`);
    socket.close(code);
  }

  #handle(socket, { op, d }, url) {
    if (op === 1) return this.faults.noAck || setTimeout(() => reply(socket, 11), this.faults.ackDelayMs).unref();
    this.received.push({ op, d, at: Date.now() });
    if (op !== 2 && op !== 6) return socket.session || this.#punish(socket, 4003, "an event before identifying");
    if (socket.session) return this.#punish(socket, 4005, "identified twice");
    if (d.token !== this.#options.token) return socket.close(4004);
    return op === 2 ? this.#identify(socket, d) : this.#resume(socket, d, url);
  }

  #identify(socket, { intents }) {
    if (--this.identifiesLeft < 0) return this.#punish(socket, 4004, "over 1,000 identifies, so the token was reset");
    const tooSoon = Date.now() - this.#lastIdentify < this.#options.identifyGapMs;
    this.#lastIdentify = Date.now();
    if (tooSoon) {
      this.#world.violations.push("gateway: two identifies within five seconds");
      return reply(socket, 9, false);
    }
    if (this.faults.closeOnIdentify) return end(socket, this.faults.closeOnIdentify);
    const disallowed = INTENTS.members | INTENTS.presences | (this.#options.messageContent ? 0 : INTENTS.content);
    if (intents & disallowed) return socket.close(4014);

    const session = { id: this.#world.newId(), intents, socket, sequence: 0, events: [] };
    for (const [id, other] of this.#sessions) if (!other.socket) this.#sessions.delete(id);
    this.#sessions.set(session.id, (socket.session = session));
    this.#emit(session, "READY", {
      v: 10,
      user: BOT,
      application: { id: BOT.id, flags: 0 },
      guilds: [{ id: GUILD, unavailable: true }],
      session_id: session.id,
      resume_gateway_url: `${this.url}/resume`,
    });
    const all = [...this.#world.channels.values()].filter((channel) => channel.guild_id);
    this.#emit(session, "GUILD_CREATE", {
      id: GUILD,
      roles: [{ id: BOT_ROLE, tags: { bot_id: BOT.id } }],
      channels: all.filter((channel) => !channel.thread_metadata).map(({ guild_id: _absent, ...channel }) => channel),
      threads: all.filter((channel) => channel.thread_metadata?.archived === false),
    });
  }

  #resume(socket, { session_id, seq }, url) {
    if (this.faults.closeOnResume) return end(socket, this.faults.closeOnResume);
    if (!url.pathname.startsWith("/resume")) this.#world.violations.push("gateway: resumed at the wrong address");
    const session = this.#sessions.get(session_id);
    if (!session || session.events[0].s > seq + 1) return reply(socket, 9, false);
    if (seq > session.sequence) return this.#punish(socket, 4007, "resumed from a sequence never sent");
    session.socket = socket;
    socket.session = session;
    for (const { s, text } of session.events) if (s > seq) socket.send(text);
    socket.send(JSON.stringify({ op: 0, s: ++session.sequence, t: "RESUMED", d: {} }));
  }
}

function reply(socket, op, d = null) {
  socket.send(JSON.stringify({ op, d }));
}

function end(socket, code) {
  if (!code || code === 1006) socket.terminate();
  else socket.close(code === 1005 ? undefined : code);
}

/** An event as a session with these intents gets it, if at all. */
function visibleTo(intents, type, data) {
  if (type === "INTERACTION_CREATE") return data;
  if (!type.startsWith("MESSAGE_")) return intents & INTENTS.guilds ? data : undefined;
  if (!(intents & (data.guild_id ? INTENTS.guildMessages : INTENTS.dms))) return undefined;
  const forBot = !data.guild_id || [data.author, ...(data.mentions ?? [])].some((user) => user?.id === BOT.id);
  return intents & INTENTS.content || forBot ? data : { ...data, content: "", attachments: [], embeds: [] };
}
