// The authorization code flow with PKCE. The redirect comes back to a listener, or is pasted by the person.
import {
  startAuthorization,
  validateAuthorizationResponseIssuer,
  type AuthorizationServerMetadata,
} from "@modelcontextprotocol/client";
import { listen, type Listener } from "../../http/listen.ts";
import { isLoopback } from "../../http/loopback.ts";
import { randomToken } from "../../runtime/digest.ts";
import { explain, TalariaError } from "../../runtime/errors.ts";
import { Refusal, requestTokens, type Grant } from "./endpoint.ts";
import type { Attempt, Prompt } from "./login.ts";
import { chooseClient } from "./register.ts";
import { loginFailed, secureUrl, type OAuthTarget } from "./target.ts";

export async function startBrowserFlow(
  target: OAuthTarget,
  found: Omit<Grant, "client">,
  attempt: Attempt,
): Promise<Prompt> {
  const { server, scope, resource } = found;
  if (!server.authorization_endpoint) {
    const hint = "Set oauth.authorization_url, or oauth.flow: client_credentials.";
    throw loginFailed(target, "it has no login page.", hint);
  }
  secureUrl(target, server.authorization_endpoint);
  const { listener, redirectUri } = await listenForRedirect(target);
  void attempt.ended.then(() => listener.close());

  const grant = { ...found, client: await chooseClient(target, found, redirectUri) };
  const state = randomToken();
  const { authorizationUrl, codeVerifier } = await startAuthorization(server.issuer, {
    metadata: { response_types_supported: ["code"], ...server } as AuthorizationServerMetadata,
    clientInformation: grant.client,
    redirectUrl: redirectUri,
    scope,
    state,
    resource,
  });

  async function redeem(answer: URLSearchParams): Promise<void> {
    checkIssuer(target, found, answer);
    const error = answer.get("error");
    if (error) throw new Refusal(target.name, error, answer.get("error_description"));
    const fields = { code: answer.get("code") ?? "", code_verifier: codeVerifier, redirect_uri: redirectUri };
    await attempt.save(grant, await requestTokens(target, grant, { grant_type: "authorization_code", ...fields }));
  }

  let redeemed: Promise<void> | undefined;
  async function finish(redirect: string): Promise<void> {
    const answer = queryOf(redirect);
    if (answer.get("state") !== state || !(answer.has("code") || answer.has("error"))) {
      throw new TalariaError("wrong_redirect", "That address is not the answer to this login.", {
        hint: `Open the link, approve, then copy the whole address that starts with ${redirectUri}`,
      });
    }
    attempt.signal.throwIfAborted();
    // A code works once, and it may come both by the listener and pasted.
    redeemed ??= redeem(answer).catch(attempt.fail);
    await attempt.done;
  }

  listener.app.get("*", async (c) => {
    c.header("x-content-type-options", "nosniff");
    try {
      await finish(c.req.url);
      return c.text(`Talaria is logged in to ${target.name}. You can close this page.`);
    } catch (error) {
      return c.text(target.runtime.secrets.mask(explain(error)), 400);
    }
  });
  listener.serve();
  return { url: authorizationUrl.href, finish };
}

async function listenForRedirect(target: OAuthTarget): Promise<{ listener: Listener; redirectUri: string }> {
  const { redirect_host, redirect_port, redirect_uri } = target.settings;
  const configured = redirect_uri === undefined ? undefined : new URL(redirect_uri);
  const port = redirect_port || (configured && isLoopback(configured.hostname) ? Number(configured.port) : 0);
  const host = redirect_host === "localhost" ? "127.0.0.1" : redirect_host;
  const listener = await listen({ host, port, publicUrl: redirect_uri }, target.runtime.log).catch((error: Error) => {
    throw loginFailed(target, error.message, "End any other login, or change oauth.redirect_port.");
  });
  const own = new URL("/callback", listener.publicUrl);
  if (redirect_host === "localhost") own.hostname = redirect_host;
  return { listener, redirectUri: redirect_uri ?? own.href };
}

/** Takes a whole address or its query alone, with the quotes or brackets that a chat may put around it. */
function queryOf(pasted: string): URLSearchParams {
  const bare = pasted.replace(/[\s<>"`]/g, "").replace(/^'|'$/g, "");
  return new URLSearchParams(bare.slice(bare.indexOf("?") + 1).split("#")[0]);
}

/** RFC 9207. Endpoints that were set by hand have no known issuer to compare. */
function checkIssuer(target: OAuthTarget, { server }: Omit<Grant, "client">, answer: URLSearchParams): void {
  try {
    validateAuthorizationResponseIssuer({
      iss: answer.get("iss") ?? undefined,
      expectedIssuer: target.settings.token_url ? undefined : server.issuer,
      issParameterSupported: server.authorization_response_iss_parameter_supported === true,
    });
  } catch {
    throw loginFailed(target, `the answer does not come from ${server.issuer}.`);
  }
}
