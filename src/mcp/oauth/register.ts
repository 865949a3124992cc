import {
  registerClient,
  RegistrationRejectedError,
  type AuthorizationServerMetadata,
} from "@modelcontextprotocol/client";
import { isLoopback } from "../../http/loopback.ts";
import { explain, TalariaError } from "../../runtime/errors.ts";
import { shorten } from "../../runtime/text.ts";
import { oauthFetch, type Grant } from "./endpoint.ts";
import { configuredClient, loginFailed, type OAuthClient, type OAuthTarget } from "./target.ts";

export const DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code";
const HINT = "Register a client with the service, then set oauth.client_id and, if it has one, oauth.client_secret.";

/**
 * The client to log in as: the configured one, else a metadata document, else a new registration. A saved registration
 * is not used again, as a server that has forgotten it would say so only on an error page in the person's browser.
 * Without a redirect address, the client is for the device flow.
 */
export async function chooseClient(
  target: OAuthTarget,
  { server, scope }: Omit<Grant, "client">,
  redirectUri?: string,
): Promise<OAuthClient> {
  const { settings } = target;
  const configured = configuredClient(target);
  if (configured) return configured;
  if (settings.cimd && settings.client_metadata_url && server.client_id_metadata_document_supported) {
    return { client_id: settings.client_metadata_url, token_endpoint_auth_method: "none" };
  }
  if (!server.registration_endpoint) throw loginFailed(target, "it does not let clients register themselves.", HINT);

  const methods = server.token_endpoint_auth_methods_supported ?? ["none"];
  const method = ["none", "client_secret_post", "client_secret_basic"].find((known) => methods.includes(known));
  const isWeb = redirectUri !== undefined && !isLoopback(new URL(redirectUri).hostname);
  try {
    return await registerClient(server.issuer, {
      metadata: server as AuthorizationServerMetadata,
      scope,
      fetchFn: oauthFetch(target),
      clientMetadata: {
        client_name: settings.client_name,
        application_type: settings.application_type ?? (isWeb ? "web" : "native"),
        token_endpoint_auth_method: settings.token_endpoint_auth_method ?? method,
        grant_types: [redirectUri ? "authorization_code" : DEVICE_GRANT, "refresh_token"],
        response_types: redirectUri ? ["code"] : [],
        redirect_uris: redirectUri ? [redirectUri] : [],
      },
    });
  } catch (error) {
    if (error instanceof TalariaError) throw error;
    const reason = error instanceof RegistrationRejectedError ? `HTTP ${error.status} ${error.body}` : explain(error);
    throw loginFailed(target, `it did not register a client (${shorten(reason, 300)}).`, HINT);
  }
}
