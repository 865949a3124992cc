// Discord's REST API. Replies wait out a rate limit; decoration (typing, reactions, drafts) only uses what they leave.
import { DiscordAPIError, RateLimitError, REST } from "@discordjs/rest";
import type { RequestData, RequestMethod, ResponseLike, RESTOptions, RouteLike } from "@discordjs/rest";
import type { DiscordSettings } from "../../config/discord.ts";
import { createFetch } from "../../http/fetch.ts";
import { isObject, parseJson } from "../../runtime/json.ts";
import type { Log } from "../../runtime/log.ts";
import { sleep } from "../../runtime/time.ts";
import { Recent } from "./recent.ts";

export type Method = `${RequestMethod}`;

const REQUESTS_PER_SECOND = 50;
const KEPT_FOR_REPLIES = { perSecond: 30, perChannel: 2 };
/** A 429 that is not JSON comes from Cloudflare, which bans an address that keeps on trying. */
const BAN_COOL_DOWN_SECONDS = 60;

/** Requests with a refused token count towards a ban too. */
const BAD_TOKEN_PAUSE_MS = 60_000;

export class Api {
  readonly #fetch = createFetch();
  // Each client has its own queues, so a slow upload or a hung draft never stands before a reply.
  readonly #replies = this.#client(15_000);
  readonly #uploads = this.#client(120_000);
  readonly #decoration = this.#client(3000);
  /** What is left of each route's bucket, whichever client used it last. */
  readonly #buckets = new Recent<{ remaining: number; resetAt: number }>(1000);
  readonly #settings: () => DiscordSettings;
  readonly #log: Log;
  readonly #closed: AbortSignal;
  #refused: { token: string; until: number; error: unknown } | undefined;
  #coolUntil = 0;

  constructor(settings: () => DiscordSettings, log: Log, closed: AbortSignal) {
    this.#settings = settings;
    this.#log = log;
    this.#closed = closed;
  }

  /** Waits for rate limits, but tries nothing else twice: only the caller knows whether that is safe. */
  async request<Result>(method: Method, route: string, data: RequestData = {}): Promise<Result> {
    for (;;) {
      while (this.delay(method, route) > 0) await sleep(Math.max(1, this.delay(method, route)), this.#closed);
      try {
        return await this.#send<Result>(data.files ? this.#uploads : this.#replies, method, route, data);
      } catch (error) {
        if (!isRateLimit(error)) throw error;
      }
    }
  }

  get<Result>(route: string, query: Record<string, string> = {}): Promise<Result> {
    return this.request("GET", route, { query: new URLSearchParams(query) });
  }

  /** How long this route has no more than `spare` requests left. */
  delay(method: Method, route: string, spare = 0): number {
    const bucket = this.#buckets.get(bucketOf(method, route));
    const routeFreeAt = bucket && bucket.remaining <= spare ? bucket.resetAt : 0;
    return Math.max(routeFreeAt, isInteraction(route) ? 0 : this.#coolUntil) - Date.now();
  }

  /** Resolves when one `decorate` on this route would hold no reply back. */
  async room(method: Method, route: string, signal = this.#closed): Promise<void> {
    const sharedWithReplies = method !== "DELETE" && /\/messages(\/\d+)?$/.test(route);
    const overall = this.#replies;
    for (;;) {
      signal.throwIfAborted();
      if (overall.globalReset <= Date.now()) {
        overall.globalReset = Date.now() + 1000;
        overall.globalRemaining = REQUESTS_PER_SECOND;
      }
      const busyFor = overall.globalRemaining > KEPT_FOR_REPLIES.perSecond ? 0 : overall.globalReset - Date.now();
      const wait = Math.max(busyFor, this.delay(method, route, sharedWithReplies ? KEPT_FOR_REPLIES.perChannel : 0));
      if (wait <= 0) break;
      await sleep(wait, signal);
    }
    overall.globalRemaining--;
  }

  /** Follows `room`. It never waits: at a rate limit it throws. */
  decorate<Result>(method: Method, route: string, body?: object): Promise<Result> {
    return this.#send(this.#decoration, method, route, { body });
  }

  async #send<Result>(client: REST, method: Method, route: string, data: RequestData): Promise<Result> {
    const { token, api_url } = this.#settings();
    if (this.#refused?.token === token && Date.now() < this.#refused.until) throw this.#refused.error;
    client.setToken(token).options.api = api_url;
    try {
      const request = { ...data, method: method as RequestMethod, fullRoute: route as RouteLike };
      return (await client.request({ ...request, auth: !isInteraction(route) })) as Result;
    } catch (error) {
      if (isBadToken(error)) this.#refused = { token, until: Date.now() + BAD_TOKEN_PAUSE_MS, error };
      // The library's own count may know of a limit that no answer has shown.
      if (isRateLimit(error) && error.timeToReset > this.delay(method, route))
        this.#note(method, route, 0, error.timeToReset);
      throw error;
    }
  }

  /** The library throws at a rate limit rather than wait, since its waits cannot be cancelled. */
  #client(timeout: number): REST {
    const makeRequest: RESTOptions["makeRequest"] = (url, init) => this.#exchange(url, init as RequestInit);
    return new REST({ timeout, makeRequest, retries: 0, rejectOnRateLimit: () => true });
  }

  /** Reads the whole answer within the deadline, and notes what it says of rate limits. */
  async #exchange(url: string, init: RequestInit): Promise<ResponseLike> {
    const response = await this.#fetch(url, {
      ...init,
      signal: AbortSignal.any([init.signal as AbortSignal, this.#closed]),
    });
    const text = await response.text();
    const body = parseJson(text);
    const headers = new Map(response.headers);
    const [method, route] = [init.method as Method, url.replace(/^.*?\/v10|\?.*$/g, "")];
    if (response.status === 429) {
      const told = Number((isObject(body) && body.retry_after) || headers.get("retry-after"));
      const seconds = told > 0 ? told : BAN_COOL_DOWN_SECONDS;
      headers.delete("retry-after");
      this.#note(method, route, 0, seconds * 1000);
      if (!isObject(body) || body.global === true) {
        this.#coolUntil = Date.now() + seconds * 1000;
        this.#log.warn({ seconds }, "Discord asks for a pause in all requests.");
      }
    } else if (headers.has("x-ratelimit-remaining")) {
      const resetMs = Number(headers.get("x-ratelimit-reset-after")) * 1000;
      this.#note(method, route, Number(headers.get("x-ratelimit-remaining")), resetMs);
    }
    if (!response.ok && response.status !== 429 && !isObject(body)) {
      // A proxy's error page is not Discord's verdict, so it must not pass for a refusal.
      throw new Error(`Discord's address answered with status ${response.status}.`);
    }
    return {
      ok: response.ok,
      status: response.status,
      statusText: `Discord answered with status ${response.status}.`,
      headers: {
        get: (name: string) => headers.get(name.toLowerCase()),
        has: (name: string) => headers.has(name.toLowerCase()),
      },
      json: async () => body,
      arrayBuffer: async () => undefined,
    } as unknown as ResponseLike;
  }

  #note(method: Method, route: string, remaining: number, resetMs: number): void {
    this.#buckets.set(bucketOf(method, route), { remaining, resetAt: Date.now() + (resetMs || 0) });
  }
}

function isInteraction(route: string): boolean {
  return /^\/(interactions|webhooks)\//.test(route);
}

/** Buckets are per route and channel, not per message or emoji. */
function bucketOf(method: Method, route: string): string {
  return `${method} ${route.replace(/(?<=\/messages\/)\d+|(?<=\/reactions\/).*/g, "")}`;
}

export function isRateLimit(error: unknown): error is RateLimitError {
  return error instanceof RateLimitError;
}

export function isBadToken(error: unknown): boolean {
  return error instanceof DiscordAPIError && error.status === 401 && error.code === 0;
}

/** Whether Discord said no for good: with one of these codes, if any are given. */
export function isRefusal(error: unknown, ...codes: number[]): error is DiscordAPIError {
  if (!(error instanceof DiscordAPIError) || isBadToken(error)) return false;
  return codes.length === 0 || codes.includes(Number(error.code));
}
