// Keeps the bot connected: resumes, backs off, notices a dead link, and stays far below Discord's cap on identifies.
import { createHash } from "node:crypto";
import type { SessionInfo } from "@discordjs/ws";
import { Routes, type APIGatewayBotInfo, type GatewayDispatchPayload } from "discord-api-types/v10";
import { explain } from "../../runtime/errors.ts";
import { backoff, sleep } from "../../runtime/time.ts";
import { isBadToken } from "./api.ts";
import type { Context } from "./context.ts";
import { claimIdentify } from "./identify-budget.ts";
import { Link, type LinkEnd } from "./link.ts";
import { Liveness } from "./liveness.ts";

export interface Listener {
  /** The link is up. After a `gap`, events may have been missed. */
  onUp(applicationId: string, gap: boolean): void;
  onEvent(event: GatewayDispatchPayload): void;
}

/** Kept across restarts, so that a restart costs no identify and misses no event. */
interface Session {
  login: string;
  info: SessionInfo;
  botId: string;
  applicationId: string;
}

const SESSION_KEY = "discord:session";
const BAD_TOKEN = 4004;
const FATAL: Record<number, string> = {
  [BAD_TOKEN]: "Discord refused the bot token. Reset it in the Developer Portal, and put it in DISCORD_BOT_TOKEN.",
  4010: "Discord refused the shard that Talaria asked for.",
  4011: "This bot is in too many servers for one connection.",
  4012: "Discord no longer offers this version of its API. Upgrade Talaria.",
  4013: "Discord does not know the intents that Talaria asked for. Upgrade Talaria.",
  4014: "Discord refused the Message Content intent. Switch it on in the Developer Portal, under Bot, Privileged Gateway Intents.",
};
const SESSION_GONE = new Set([1000, 1001, 4003, 4007, 4009]);
const RESUME_ATTEMPTS = 3;
/** A link that lasted this long was a success, however it ended. */
const STABLE_MS = 30_000;
/** Nothing tells us when a switch in the portal is flipped. */
const RECHECK_PORTAL_MS = 30 * 60_000;

export class Connection {
  readonly #context: Context;
  readonly #listener: Listener;
  readonly #stopped = new AbortController();
  readonly #running: Promise<void>;
  /** Aborted when the token or the address changes. */
  #loginChanged = new AbortController();
  #login = "";
  #session: Session | undefined;
  #liveness: Liveness | undefined;
  #problem = "Connecting.";
  #announced = "";
  #hasBeenUp = false;

  constructor(context: Context, listener: Listener) {
    this.#context = context;
    this.#listener = listener;
    this.#running = this.#run();
  }

  health(): { ok: boolean; detail: string } {
    return this.#liveness?.health() ?? { ok: false, detail: this.#problem };
  }

  /** Reconnects if the settings now name another bot or address. */
  reconsider(): void {
    if (this.#login !== this.#currentLogin()) this.#loginChanged.abort();
  }

  async stop(): Promise<void> {
    this.#stopped.abort();
    await this.#running;
  }

  async #run(): Promise<void> {
    const { log, now } = this.#context.runtime;
    let failures = 0;
    let failedResumes = 0;
    while (!this.#stopped.signal.aborted) {
      this.#loginChanged = new AbortController();
      const signal = AbortSignal.any([this.#stopped.signal, this.#loginChanged.signal]);
      const began = now();
      const end = await this.#attempt(signal).catch(failureAsEnd);
      const wasUp = this.#liveness !== undefined;
      this.#liveness = undefined;
      if (signal.aborted) continue;

      failures = wasUp && now() - began > STABLE_MS ? 0 : failures + 1;
      failedResumes = wasUp ? 0 : failedResumes + 1;
      if (end.invalidated || SESSION_GONE.has(end.code ?? 0) || failedResumes >= RESUME_ATTEMPTS) {
        this.#session = undefined;
      }
      const fatal = FATAL[end.code ?? 0];
      this.#problem = fatal ?? `Reconnecting, as ${end.reason.replace(/\.$/, "")}.`;
      if (fatal) this.#announce(fatal);
      else log.warn({ reason: end.reason }, "The connection to Discord was lost. Reconnecting.");

      await sleep(fatal ? RECHECK_PORTAL_MS : backoff(failures, 250, 60_000), signal).catch(() => {});
    }
  }

  async #attempt(signal: AbortSignal): Promise<LinkEnd> {
    const { reception, directory } = this.#context;
    if (this.#login !== this.#currentLogin()) {
      this.#login = this.#currentLogin();
      this.#hasBeenUp = false;
      const saved = await reception.state.get<Session>(SESSION_KEY);
      this.#session = saved?.login === this.#login ? saved : undefined;
      directory.botId = this.#session?.botId;
    }
    const target = this.#session?.info ?? (await Promise.race([this.#prepareIdentify(signal), aborted(signal)]));
    if (!target || signal.aborted) return { reason: "stopped" };
    return await this.#follow(target, signal);
  }

  async #prepareIdentify(signal: AbortSignal): Promise<string> {
    const { url, session_start_limit } = await this.#context.api.get<APIGatewayBotInfo>(Routes.gatewayBot());
    await claimIdentify(this.#context, session_start_limit, signal, (problem) => this.#announce(problem));
    return url;
  }

  /** Runs one link to its end. */
  async #follow(target: SessionInfo | string, signal: AbortSignal): Promise<LinkEnd> {
    const { runtime, settings, directory } = this.#context;
    const link: Link = new Link({
      token: settings().token,
      target,
      onHello: () => liveness.greeted(),
      onAck: (latency) => {
        liveness.acknowledged(latency);
        // The position of one beat ago is stored, so a crash replays whatever was still being taken in.
        if (this.#session?.info !== stored?.info) void this.#save((stored = this.#session));
        this.#keepPosition(link);
      },
      onUp: (ready) => {
        if (ready && link.session) {
          directory.botId = ready.user.id;
          const identity = { botId: ready.user.id, applicationId: ready.application.id };
          void this.#save((stored = this.#session = { login: this.#login, info: link.session, ...identity }));
        }
        liveness.up();
        [this.#liveness, this.#announced] = [liveness, ""];
        runtime.log.info({ resumed: !ready }, "Discord is connected.");
        if (this.#session) this.#listener.onUp(this.#session.applicationId, ready !== undefined || !this.#hasBeenUp);
        this.#hasBeenUp = true;
      },
      onEvent: (event) => this.#listener.onEvent(event),
    });
    let stored = this.#session;
    const liveness = new Liveness(settings, (reason) => link.end({ reason }));
    const end = await Promise.race([link.ended, aborted(signal)]);
    link.end({ reason: "stopped" });
    liveness.stop();
    this.#keepPosition(link);
    if (signal.aborted) await this.#save(this.#session);
    return end ?? { reason: "stopped" };
  }

  #keepPosition({ session: info }: Link): void {
    if (this.#session && info) this.#session = { ...this.#session, info };
  }

  async #save(session: Session | undefined): Promise<void> {
    const { reception, runtime } = this.#context;
    if (!session) return;
    await reception.state
      .set(SESSION_KEY, session)
      .catch((error: unknown) => runtime.log.warn({ error }, "The Discord session could not be stored."));
  }

  #announce(problem: string): void {
    this.#problem = problem;
    if (problem !== this.#announced) this.#context.reception.notify(problem);
    this.#announced = problem;
  }

  #currentLogin(): string {
    const { token, api_url } = this.#context.settings();
    return createHash("sha256").update(`${api_url} ${token}`).digest("hex");
  }
}

function failureAsEnd(error: unknown): LinkEnd {
  return { reason: explain(error), code: isBadToken(error) ? BAD_TOKEN : undefined };
}

function aborted(signal: AbortSignal): Promise<undefined> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve(undefined);
    signal.addEventListener("abort", () => resolve(undefined), { once: true });
  });
}
