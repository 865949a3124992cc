// The request path of OAuth. It never opens a browser and never registers a client: only a login does.
import type { Fetch } from "../../http/fetch.ts";
import { codeOf } from "../../runtime/errors.ts";
import { within } from "../../runtime/time.ts";
import { loginRequired, usableTokens, type OAuthTarget, type Tokens } from "./target.ts";

const RENEW_EARLY_SECONDS = 60;
const STOP_WAIT_MS = 5000;

/** The renewals under way in this process. */
const renewals = new Set<Promise<Tokens>>();

/** Await it before a stop. A server may already have spent the old refresh token, so its answer must be saved. */
export async function renewalsEnded(): Promise<void> {
  await within(STOP_WAIT_MS, Promise.allSettled(renewals));
}

/**
 * A `fetch` that adds the target's token and keeps it fresh. It throws `login_required` when only a person can go on,
 * `scope_required` when this one request needs a wider login, and `oauth_unavailable` when a later try may succeed.
 */
export function authorizedFetch(target: OAuthTarget): Fetch {
  const { store, runtime } = target;
  const { origin } = new URL(target.url);
  let renewal: Promise<Tokens> | undefined;
  let masked: Tokens[] = [];

  /** Callers share one renewal, which none of them can cancel: an answer left unread would lose a single-use token. */
  function renew(stale: Tokens | undefined): Promise<Tokens> {
    if (renewal) return renewal;
    const started: Promise<Tokens> = import("./renew.ts")
      .then(({ renewTokens }) => renewTokens(target, stale))
      .finally(() => {
        renewals.delete(started);
        renewal = undefined;
      });
    renewals.add(started);
    return (renewal = started);
  }

  async function renewDue(tokens: Tokens): Promise<Tokens> {
    try {
      return await renew(tokens);
    } catch (error) {
      if (codeOf(error) === "oauth_unavailable" && secondsLeft(tokens, runtime.now()) > 0) return tokens;
      throw error;
    }
  }

  /** The last two generations are masked, so that the list of secrets does not grow with every renewal. */
  function mask(tokens: Tokens): void {
    if (masked.some((known) => known.access_token === tokens.access_token)) return;
    for (const secret of secretsOf(masked.slice(1))) runtime.secrets.remove(secret);
    masked = [tokens, ...masked.slice(0, 1)];
    for (const secret of secretsOf(masked)) runtime.secrets.add(secret);
  }

  function send(url: string | URL, init: RequestInit | undefined, tokens: Tokens | undefined): Promise<Response> {
    if (!tokens) return target.fetch(url, init);
    mask(tokens);
    const given = init?.headers ?? {};
    const headers = (Symbol.iterator in given ? [...given] : Object.entries(given)) as [string, string][];
    return target.fetch(url, { ...init, headers: [...headers, ["authorization", `Bearer ${tokens.access_token}`]] });
  }

  return async (url, init) => {
    if (new URL(url).origin !== origin) return await target.fetch(url, init);
    let tokens = usableTokens(target, await store.read());
    if (tokens && isDue(target, tokens)) tokens = await renewDue(tokens);
    if (!tokens && target.needsToken) tokens = await renew(undefined);
    let response = await send(url, init, tokens);
    if (response.status !== 401 && !lacksScope(response)) return response;

    const { recordChallenge, scopeRequired } = await import("./challenge.ts");
    if (response.status === 401) {
      await recordChallenge(target, response);
      tokens = await renew(tokens);
      response = await send(url, init, tokens);
    }
    if (response.status === 401) {
      await recordChallenge(target, response, tokens);
      throw loginRequired(target, "it refused a token that had just been issued.");
    }
    if (lacksScope(response)) throw scopeRequired(target, await recordChallenge(target, response));
    return response;
  };
}

function secretsOf(generations: Tokens[]): (string | undefined)[] {
  return generations.flatMap((tokens) => [tokens.access_token, tokens.refresh_token]);
}

function lacksScope(response: Response): boolean {
  return response.status === 403 && /error="?insufficient_scope/.test(response.headers.get("www-authenticate") ?? "");
}

function secondsLeft(tokens: Tokens, now: number): number {
  return (tokens.expires_at ?? Infinity) - now / 1000;
}

/** A token that cannot be renewed is sent for as long as the target takes it. */
function isDue({ settings, runtime }: OAuthTarget, tokens: Tokens): boolean {
  if (!tokens.refresh_token && settings.flow !== "client_credentials") return false;
  const margin = Math.min(RENEW_EARLY_SECONDS, (tokens.expires_in ?? Infinity) / 10);
  return secondsLeft(tokens, runtime.now()) < margin;
}
