// What a login is for, and what is kept of it. The field names are those of Hermes's token files.
import type { OAuthSettings } from "../../config/oauth.ts";
import type { Fetch } from "../../http/fetch.ts";
import { isLoopback } from "../../http/loopback.ts";
import { TalariaError } from "../../runtime/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { shorten } from "../../runtime/text.ts";

/** An MCP server or an API that takes OAuth tokens. */
export interface OAuthTarget {
  name: string;
  /** Tokens are sent to this origin only. */
  url: string;
  settings: OAuthSettings;
  store: LoginStore;
  /** It reaches the authorization server too, so it must add no header of its own. */
  fetch: Fetch;
  runtime: Runtime;
  /** Nothing is sent without a token. An MCP server answers such a request with a challenge, but an API need not. */
  needsToken?: boolean;
}

/** Where one target's login is kept: files for the gateway, the vault for the hub. */
export interface LoginStore {
  /** What a person types to log in. */
  loginCommand: string;
  /** Called for every request, so it must be cheap. Under the lock it is never stale. */
  read(): Promise<SavedLogin>;
  /** Replaces all of it, durably. Call it under the lock. */
  write(login: SavedLogin): Promise<void>;
  /** Excludes every other process and caller. */
  withLock<T>(work: () => Promise<T>): Promise<T>;
  /** Tells that the tokens may have changed, in any process. Returns a function that stops listening. */
  watch(listener: () => void): () => void;
}

export interface SavedLogin {
  tokens?: Tokens;
  client?: OAuthClient;
  server?: AuthorizationServer;
  challenge?: Challenge;
}

export interface Tokens {
  access_token: string;
  token_type?: string;
  refresh_token?: string;
  scope?: string;
  expires_in?: number;
  /** Seconds since 1970. */
  expires_at?: number;
  hermes_issuer?: string;
  /** The origin and the resource indicator that they were issued for. Hermes records neither. */
  talaria_origin?: string;
  talaria_resource?: string;
}

/** A registration, as in RFC 7591. */
export interface OAuthClient {
  client_id: string;
  client_secret?: string;
  token_endpoint_auth_method?: string;
  redirect_uris?: string[];
}

/** Metadata, as in RFC 8414. */
export interface AuthorizationServer {
  issuer: string;
  token_endpoint: string;
  authorization_endpoint?: string;
  registration_endpoint?: string;
  revocation_endpoint?: string;
  device_authorization_endpoint?: string;
  scopes_supported?: string[];
  response_types_supported?: string[];
  token_endpoint_auth_methods_supported?: string[];
  client_id_metadata_document_supported?: boolean;
  authorization_response_iss_parameter_supported?: boolean;
}

/** What the target last asked for when it refused a request. The next login follows it. */
export interface Challenge {
  resourceMetadata?: string;
  scope?: string;
  /** The scopes that calls have lacked since the last login. */
  missingScope?: string;
  /** The digest of a token that was refused though it was new. Renewing that one again would only loop. */
  refusedToken?: string;
}

export function loginRequired({ name, store }: OAuthTarget, reason: string): TalariaError {
  return new TalariaError("login_required", `${name} needs a login: ${reason}`, { hint: `Run: ${store.loginCommand}` });
}

export function loginFailed({ name }: OAuthTarget, reason: string, hint?: string): TalariaError {
  return new TalariaError("login_failed", `The login to ${name} failed: ${reason}`, { hint });
}

/**
 * An address that a server gave us. Plain HTTP passes only on an origin that the settings name, and on loopback for a
 * target that is there too: a remote server must not aim our requests at the services around us.
 */
export function secureUrl(target: OAuthTarget, address: string): URL {
  const url = new URL(address);
  const named = [target.url, target.settings.token_url, target.settings.authorization_url];
  const isNamed = named.some((other) => other !== undefined && new URL(other).origin === url.origin);
  const isLocal = isLoopback(url.hostname) && isLoopback(new URL(target.url).hostname);
  if (url.protocol === "https:" || (url.protocol === "http:" && (isNamed || isLocal))) return url;
  throw loginFailed(target, `its authorization server uses ${shorten(address, 200)}, which is not HTTPS.`);
}

/** The saved tokens, unless the settings have since moved to another origin or another client. */
export function usableTokens({ url, settings }: OAuthTarget, { tokens, client }: SavedLogin): Tokens | undefined {
  if (tokens?.talaria_origin && tokens.talaria_origin !== new URL(url).origin) return undefined;
  if (settings.client_id && client && client.client_id !== settings.client_id) return undefined;
  return tokens;
}

/** A client that was registered beforehand. */
export function configuredClient({ settings }: OAuthTarget): OAuthClient | undefined {
  const { client_id, client_secret, token_endpoint_auth_method } = settings;
  return client_id ? { client_id, client_secret, token_endpoint_auth_method } : undefined;
}

/** What is saved of a client. A configured secret stays in the settings alone. */
export function clientToSave({ settings }: OAuthTarget, client: OAuthClient): OAuthClient {
  return settings.client_id ? { ...client, client_secret: undefined } : client;
}
