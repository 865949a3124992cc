// Requests to an authorization server.
import { selectClientAuthMethod } from "@modelcontextprotocol/client";
import * as z from "zod";
import type { Fetch } from "../../http/fetch.ts";
import { explain, TalariaError } from "../../runtime/errors.ts";
import { isObject, parseJson, type JsonObject } from "../../runtime/json.ts";
import { shorten } from "../../runtime/text.ts";
import { secureUrl, type AuthorizationServer, type OAuthClient, type OAuthTarget, type Tokens } from "./target.ts";

export const TIMEOUT_MS = 20_000;

/** Who asks which server, and for what. */
export interface Grant {
  server: AuthorizationServer;
  client: OAuthClient;
  resource?: string;
  scope?: string;
}

/** The server's own "no". `error` is its code, such as `invalid_grant`. */
export class Refusal extends TalariaError {
  readonly error: string;

  constructor(name: string, error: string, description: unknown) {
    const detail = typeof description === "string" ? `${error} (${description})` : error;
    super("oauth_refused", `The authorization server of ${name} answered ${shorten(detail, 300)}.`);
    this.error = error;
  }
}

export function unavailable({ name }: OAuthTarget, reason: string, cause?: unknown): TalariaError {
  return new TalariaError("oauth_unavailable", `The authorization server of ${name} is not available: ${reason}.`, {
    hint: "Any saved login is kept. Try again later.",
    cause,
  });
}

/** The target's `fetch` with a deadline. It gives whole, real responses, which the SDK's functions expect. */
export function oauthFetch(target: OAuthTarget): Fetch {
  return async (url, init) => {
    secureUrl(target, String(url));
    const headers = new Headers(init?.headers);
    if (target.settings.user_agent) headers.set("user-agent", target.settings.user_agent);
    try {
      const response = await target.fetch(url, { ...init, headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
      return new Response((await response.text()) || null, { status: response.status, headers: [...response.headers] });
    } catch (cause) {
      throw unavailable(target, explain(cause), cause);
    }
  };
}

/** Posts a form as the client, and returns the JSON answer. */
export async function postAsClient(
  target: OAuthTarget,
  { server, client }: Grant,
  endpoint: string,
  fields: Record<string, string | undefined>,
): Promise<JsonObject> {
  const headers: Record<string, string> = { accept: "application/json" };
  const body = new URLSearchParams(Object.entries(fields).filter((field): field is [string, string] => !!field[1]));
  const { client_id, client_secret = "" } = client;
  target.runtime.secrets.add(client_secret);
  // As in Hermes, a secret goes in the form unless the client or the server says otherwise.
  const preferred = client.token_endpoint_auth_method ?? (client_secret ? "client_secret_post" : "none");
  const method = selectClientAuthMethod(
    { client_id, client_secret: client_secret || undefined, token_endpoint_auth_method: preferred, redirect_uris: [] },
    server.token_endpoint_auth_methods_supported ?? [],
  );
  if (method === "client_secret_basic") {
    headers.authorization = `Basic ${btoa(`${encodeURIComponent(client_id)}:${encodeURIComponent(client_secret)}`)}`;
  } else {
    body.set("client_id", client_id);
    if (method === "client_secret_post") body.set("client_secret", client_secret);
  }

  const response = await oauthFetch(target)(endpoint, { method: "POST", headers, body });
  const parsed = parseJson(await response.text());
  const answer = isObject(parsed) ? parsed : {};
  const isOutage = response.status >= 500 || response.status === 429;
  if (typeof answer.error === "string" && !isOutage)
    throw new Refusal(target.name, answer.error, answer.error_description);
  if (!response.ok) throw unavailable(target, `${endpoint} answered HTTP ${response.status}`);
  return answer;
}

const TokenAnswer = z.object({
  access_token: z.string().regex(/^[ -~]+$/),
  refresh_token: z.string().nullish(),
  scope: z.string().nullish().catch(undefined),
  expires_in: z.coerce.number().positive().optional().catch(undefined),
});

export async function requestTokens(
  target: OAuthTarget,
  grant: Grant,
  fields: Record<string, string | undefined>,
): Promise<Tokens> {
  const { server, resource } = grant;
  const askedAt = target.runtime.now() / 1000;
  const answer = TokenAnswer.safeParse(
    await postAsClient(target, grant, server.token_endpoint, { ...fields, resource }),
  );
  if (!answer.success) throw unavailable(target, `${server.token_endpoint} answered without a token`);
  const { access_token, refresh_token, scope, expires_in } = answer.data;
  return {
    access_token,
    token_type: "Bearer",
    refresh_token: refresh_token || fields.refresh_token,
    scope: scope ?? grant.scope,
    expires_in,
    expires_at: expires_in && askedAt + expires_in,
    hermes_issuer: server.issuer,
    talaria_origin: new URL(target.url).origin,
    talaria_resource: resource,
  };
}
