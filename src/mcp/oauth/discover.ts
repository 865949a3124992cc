import {
  checkResourceAllowed,
  computeScopeUnion,
  discoverOAuthServerInfo,
  resourceUrlFromServerUrl,
  type OAuthServerInfo,
} from "@modelcontextprotocol/client";
import * as z from "zod";
import type { Fetch } from "../../http/fetch.ts";
import { explain, TalariaError } from "../../runtime/errors.ts";
import { parseJson } from "../../runtime/json.ts";
import { shorten } from "../../runtime/text.ts";
import { challengeOf, merged } from "./challenge.ts";
import { oauthFetch, TIMEOUT_MS, type Grant } from "./endpoint.ts";
import {
  loginFailed,
  usableTokens,
  type AuthorizationServer,
  type Challenge,
  type OAuthTarget,
  type SavedLogin,
} from "./target.ts";

const endpoint = z.url().optional().catch(undefined);
const RpcError = z.object({ jsonrpc: z.string(), error: z.object({ message: z.string() }) });
const OtherEndpoints = z.object({ device_authorization_endpoint: endpoint, revocation_endpoint: endpoint });

/** Finds the target's authorization server, and the resource and scope to ask it for. */
export async function discover(target: OAuthTarget, saved: SavedLogin): Promise<Omit<Grant, "client">> {
  const { settings } = target;
  const answer = settings.token_url ? undefined : await ping(target);
  const notFound = answer?.status === 404 ? await rpcErrorIn(answer) : undefined;
  // Some servers refuse only tool calls, hence the saved challenge.
  const challenge = answer ? merged(saved.challenge, challengeOf(answer)) : saved.challenge;
  const found = answer && (await readMetadata(target, challenge));
  // A mistyped path would be logged in to with no resource, and get whatever its host grants by default.
  if (notFound && !found?.resourceMetadata) {
    throw loginFailed(target, `it answered HTTP 404 (${shorten(notFound, 300)}).`, "Check its URL.");
  }
  const server = found ? serverOf(found) : configuredServer(target);
  const resource = found?.resourceMetadata?.resource;
  const requestedResource = resourceUrlFromServerUrl(target.url);
  // Otherwise a server could have us fetch, and hand it, a token that is meant for another.
  if (resource && !checkResourceAllowed({ requestedResource, configuredResource: resource })) {
    throw loginFailed(
      target,
      `it calls itself ${resource}, which is not its configured URL.`,
      "Use that URL if you trust it.",
    );
  }
  const hasMoved = saved.server !== undefined && !isSameIssuer(saved.server.issuer, server.issuer);
  if (hasMoved && settings.client_secret && saved.client?.client_id === settings.client_id) {
    const hint = "The client secret was not sent there. If the move is expected, log out, then log in again.";
    throw loginFailed(target, `its authorization server has moved to ${server.issuer}.`, hint);
  }

  const usual = settings.scope || challenge?.scope || found?.resourceMetadata?.scopes_supported?.join(" ");
  // A login that widens the last one keeps what that had.
  const wider =
    challenge?.missingScope && computeScopeUnion(usableTokens(target, saved)?.scope, challenge.missingScope);
  const scope = computeScopeUnion(usual, wider);
  return { server, resource, scope };
}

export function isSameIssuer(one: string, other: string): boolean {
  return one.replace(/\/$/, "") === other.replace(/\/$/, "");
}

/** The answer to a request without a token says where the target's metadata is. */
async function ping({ name, url, fetch }: OAuthTarget): Promise<Response> {
  return await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", accept: "application/json, text/event-stream" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" }),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((cause: unknown) => {
    const hint = "Check its URL, and that it is running.";
    throw new TalariaError("oauth_unavailable", `${name} cannot be reached (${explain(cause)}).`, { hint, cause });
  });
}

async function rpcErrorIn(response: Response): Promise<string | undefined> {
  return RpcError.safeParse(parseJson(await response.text())).data?.error.message;
}

async function readMetadata(target: OAuthTarget, challenge: Challenge | undefined): Promise<OAuthServerInfo> {
  const resourceMetadataUrl = URL.parse(challenge?.resourceMetadata ?? "") ?? undefined;
  let lastDocument = "";
  const fetchFn: Fetch = async (url, init) => {
    const response = await oauthFetch(target)(url, init);
    lastDocument = await response.clone().text();
    return response;
  };
  try {
    const info = await discoverOAuthServerInfo(target.url, { resourceMetadataUrl, fetchFn });
    // From an OpenID document, the SDK drops the device and revocation endpoints.
    if (info.authorizationServerMetadata)
      Object.assign(info.authorizationServerMetadata, OtherEndpoints.parse(parseJson(lastDocument)));
    return info;
  } catch (error) {
    if (error instanceof TalariaError) throw error;
    const hint = "Check its URL, or set oauth.authorization_url and oauth.token_url.";
    throw loginFailed(target, `its OAuth metadata cannot be used (${shorten(explain(error), 300)}).`, hint);
  }
}

/** Revision 2025-03-26 lets a server publish nothing and use fixed paths. */
function serverOf({ authorizationServerMetadata, authorizationServerUrl }: OAuthServerInfo): AuthorizationServer {
  const at = (path: string): string => new URL(path, authorizationServerUrl).href;
  return (
    authorizationServerMetadata ?? {
      issuer: authorizationServerUrl,
      authorization_endpoint: at("/authorize"),
      token_endpoint: at("/token"),
      registration_endpoint: at("/register"),
    }
  );
}

function configuredServer({ settings: { token_url = "", authorization_url } }: OAuthTarget): AuthorizationServer {
  return { issuer: new URL(token_url).origin, token_endpoint: token_url, authorization_endpoint: authorization_url };
}
