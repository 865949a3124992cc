import { digest } from "../../runtime/digest.ts";
import { discover, isSameIssuer } from "./discover.ts";
import { Refusal, requestTokens, unavailable, type Grant } from "./endpoint.ts";
import {
  clientToSave,
  configuredClient,
  loginFailed,
  loginRequired,
  usableTokens,
  type OAuthTarget,
  type SavedLogin,
  type Tokens,
} from "./target.ts";

const PASSING_ERRORS = new Set(["server_error", "temporarily_unavailable", "slow_down"]);

/**
 * Replaces tokens that expired or were refused. Refresh tokens are often single-use, and a second use ends the whole
 * login: so the store is read again under the lock, and the new tokens are saved before anyone gets them.
 */
export function renewTokens(target: OAuthTarget, stale: Tokens | undefined): Promise<Tokens> {
  return target.store.withLock(async () => {
    const saved = await target.store.read();
    const tokens = usableTokens(target, saved);
    const hasExpired = (tokens?.expires_at ?? Infinity) * 1000 <= target.runtime.now();
    if (tokens && !hasExpired) {
      if (tokens.access_token !== stale?.access_token) return tokens;
      if (saved.challenge?.refusedToken === digest(tokens.access_token)) return tokens;
    }
    if (target.settings.flow === "client_credentials") return await logInAsClient(target, saved);
    if (tokens) return await refresh(target, saved, tokens);
    throw loginRequired(target, saved.tokens ? "its URL or its client has changed." : "none is saved.");
  });
}

/** The client credentials flow, in which no person takes part. Call it under the lock. */
export async function logInAsClient(target: OAuthTarget, saved: SavedLogin): Promise<Tokens> {
  const client = configuredClient(target);
  if (!client?.client_secret)
    throw loginFailed(target, "it has no client.", "Set oauth.client_id and oauth.client_secret.");
  const grant = { ...(await discover(target, saved)), client };
  const tokens = await requestTokens(target, grant, { grant_type: "client_credentials", scope: grant.scope });
  await target.store.write({ ...saved, tokens, client: clientToSave(target, client), server: grant.server });
  return tokens;
}

async function refresh(target: OAuthTarget, saved: SavedLogin, old: Tokens): Promise<Tokens> {
  const client = configuredClient(target) ?? saved.client;
  if (!old.refresh_token || !client) throw loginRequired(target, "its token is no longer valid and cannot be renewed.");
  const grant = { ...(await issuerOf(target, saved, old)), client, scope: old.scope };
  try {
    const tokens = await requestTokens(target, grant, {
      grant_type: "refresh_token",
      refresh_token: old.refresh_token,
    });
    await target.store.write({ ...saved, tokens, server: grant.server });
    return tokens;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (PASSING_ERRORS.has(error.error)) throw unavailable(target, `it answered ${error.error}`, error);
    // A mistyped secret can be put right, so it costs no login. Dead tokens are dropped, so they are never tried again.
    const isDead = error.error === "invalid_grant" || (error.error === "invalid_client" && !target.settings.client_id);
    if (isDead) await target.store.write({ ...saved, tokens: undefined });
    throw loginRequired(target, `its token could not be renewed. ${error.message}`);
  }
}

/** A refresh token goes back only to the server that issued it. For a login made by Hermes, the resource is looked up. */
async function issuerOf(target: OAuthTarget, saved: SavedLogin, old: Tokens): Promise<Omit<Grant, "client">> {
  if (saved.server && old.talaria_origin) return { server: saved.server, resource: old.talaria_resource };
  const found = await discover(target, saved);
  const issuer = old.hermes_issuer ?? saved.server?.issuer ?? found.server.issuer;
  if (isSameIssuer(issuer, found.server.issuer)) return found;
  throw loginRequired(target, `its authorization server is now ${found.server.issuer}.`);
}
