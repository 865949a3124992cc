// One WebSocket to Discord, from hello to close. The library speaks the protocol; `connection.ts` decides what follows.
import { DefaultWebSocketManagerOptions, WebSocketShard } from "@discordjs/ws";
import { WebSocketShardDestroyRecovery as Recovery, WebSocketShardEvents as Events } from "@discordjs/ws";
import type { SessionInfo, WebSocketShardDestroyOptions } from "@discordjs/ws";
import type { APIGatewayBotInfo, GatewayDispatchPayload, GatewayReadyDispatchData } from "discord-api-types/v10";
import { GatewayIntentBits as Intents } from "discord-api-types/v10";
import type { WebSocket } from "ws";

/** Roles come with each message, so the privileged Server Members intent is not needed. */
const INTENTS = Intents.Guilds | Intents.GuildMessages | Intents.DirectMessages | Intents.MessageContent;
/** Any code but 1000 and 1001 keeps the session open for a resume. */
const KEEP_SESSION = 4200;

export interface LinkOptions {
  token: string;
  /** A session to resume, or else the address at which to identify. */
  target: SessionInfo | string;
  /** `ready` is absent after a resume. */
  onUp: (ready?: GatewayReadyDispatchData) => void;
  onHello: () => void;
  onAck: (latencyMs: number) => void;
  onEvent: (event: GatewayDispatchPayload) => void;
}

export interface LinkEnd {
  reason: string;
  /** Discord's close code, if it closed. */
  code?: number;
  /** Discord said, while the socket was open, that the session is gone. */
  invalidated?: boolean;
}

export class Link extends WebSocketShard {
  readonly ended: Promise<LinkEnd>;
  readonly #state: { session: SessionInfo | null; over: boolean };
  readonly #finish: (end: LinkEnd) => void;

  constructor({ token, target, ...handlers }: LinkOptions) {
    const resuming = typeof target !== "string";
    const state = { session: resuming ? target : null, over: false };
    // Checked here, since the library would throw where nobody can catch it.
    const url = resuming ? target.resumeURL : target;
    if (!/^wss?:\/\/[^#]+$/.test(url) || !URL.canParse(url)) throw new Error("Discord gave no valid gateway address.");
    super(
      {
        options: {
          ...DefaultWebSocketManagerOptions,
          token,
          intents: INTENTS,
          shardCount: 1,
          gatewayInformation: { url } as APIGatewayBotInfo,
          helloTimeout: null,
          readyTimeout: null,
        },
        retrieveSessionInfo: () => state.session,
        updateSessionInfo: (_shard, session) => void (state.over || (state.session = session)),
        waitForIdentify: async () => {},
      },
      0,
    );
    const { promise, resolve } = Promise.withResolvers<LinkEnd>();
    [this.ended, this.#finish, this.#state] = [promise, resolve, state];

    this.on(Events.Hello, handlers.onHello);
    this.on(Events.Ready, handlers.onUp);
    this.on(Events.Resumed, handlers.onUp);
    this.on(Events.HeartbeatComplete, ({ latency }) => handlers.onAck(latency));
    this.on(Events.Dispatch, handlers.onEvent);
    this.on(Events.Closed, (code) => this.end({ reason: `it was closed with code ${code}`, code }));
    this.on(Events.SocketError, (error) => this.end({ reason: error.message || "the network failed" }));
    // Each of these follows a close code, which says the same.
    this.on(Events.Error, () => {});
    this.connect().catch(() => {});
  }

  get session(): SessionInfo | null {
    return this.#state.session;
  }

  /** The library would reconnect every half second, without limit. Here it only ends the link. */
  override async destroy({ reason = "it broke", recover }: WebSocketShardDestroyOptions = {}): Promise<void> {
    this.end({ reason: reason.toLowerCase(), invalidated: recover === Recovery.Reconnect });
  }

  end(end: LinkEnd): void {
    if (this.#state.over) return;
    this.#state.over = true;
    this.#finish(end);
    // The socket is private to the library, which waits 30 s for a silent peer and leaves a half-open one behind.
    const socket = (this as unknown as { connection: WebSocket | null }).connection;
    socket?.on("error", () => {});
    void super.destroy({ code: KEEP_SESSION });
    socket?.terminate();
  }
}
