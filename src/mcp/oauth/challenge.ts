import { computeScopeUnion, extractWWWAuthenticateParams } from "@modelcontextprotocol/client";
import { digest } from "../../runtime/digest.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { canonicalJson } from "../../runtime/json.ts";
import type { Challenge, OAuthTarget, Tokens } from "./target.ts";

/** Reads `WWW-Authenticate`, and lets go of the body. */
export function challengeOf(response: Response): Challenge {
  void response.body?.cancel().catch(() => {});
  const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(response);
  return { resourceMetadata: resourceMetadataUrl?.href, [response.status === 403 ? "missingScope" : "scope"]: scope };
}

export function merged(old: Challenge | undefined, asked: Challenge): Challenge {
  return {
    resourceMetadata: asked.resourceMetadata ?? old?.resourceMetadata,
    scope: asked.scope ?? old?.scope,
    missingScope: computeScopeUnion(old?.missingScope, asked.missingScope),
    refusedToken: old?.refusedToken,
  };
}

/** Saves what a refusal asks for, since the login that answers it runs later and in another process. */
export async function recordChallenge(
  { store }: OAuthTarget,
  response: Response,
  refused?: Tokens,
): Promise<Challenge> {
  const asked = challengeOf(response);
  await store.withLock(async () => {
    const saved = await store.read();
    const challenge = merged(saved.challenge, asked);
    if (refused) challenge.refusedToken = digest(refused.access_token);
    if (canonicalJson(challenge) !== canonicalJson(saved.challenge ?? {})) await store.write({ ...saved, challenge });
  });
  return asked;
}

export function scopeRequired({ name, store }: OAuthTarget, { missingScope }: Challenge): TalariaError {
  const needed = missingScope ? `the scope "${missingScope}"` : "a wider scope";
  return new TalariaError("scope_required", `${name} needs ${needed} for this request.`, {
    hint: `To grant it, run: ${store.loginCommand}`,
  });
}
