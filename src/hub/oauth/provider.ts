// The authorization server: oidc-provider, cut down to the code flow with PKCE.
import { generateKeyPairSync } from "node:crypto";
import { html } from "hono/html";
import Provider, { errors, type ClientMetadata, type Configuration } from "oidc-provider";
import { alert, pageHeaders, renderPage } from "../../auth/page.ts";
import { linkTo, type Site } from "../../auth/session.ts";
import { guardedFetch } from "../../http/guarded-fetch.ts";
import { digest } from "../../runtime/digest.ts";
import type { Hub } from "../hub.ts";
import { isLoginRequest, LOGIN_SECONDS, recordsOf } from "./records.ts";
import { SCOPE, toolkitOf } from "./resource.ts";

const MAX_CLIENT_BYTES = 8192;
/** Metadata documents may be fetched from these hosts though their addresses are private. */
const TRUSTED_HOSTS = "TALARIA_OAUTH_DOCUMENT_HOSTS";

export const ROUTES = {
  authorization: "/oauth/authorize",
  token: "/oauth/token",
  registration: "/oauth/register",
  revocation: "/oauth/revoke",
  jwks: "/oauth/jwks",
};

export function createProvider(hub: Hub, site: Site): Provider {
  const provider = new Provider(site.publicUrl, {
    adapter: (kind: string) => recordsOf(hub, kind),
    routes: ROUTES,
    scopes: [SCOPE],
    responseTypes: ["code"],
    pkce: { required: () => true },
    clientAuthMethods: ["none", "client_secret_basic", "client_secret_post"],
    clientDefaults: { application_type: "native", id_token_signed_response_alg: "ES256" },
    clientBasedCORS: () => false,
    extraClientMetadata: { properties: ["scope"], validator: (_ctx, _key, _value, client) => normalize(client) },
    sectorIdentifierUriValidate: () => false,
    // The provider insists on a key, though nothing is signed: tokens are random, and no ID token is issued.
    jwks: { keys: [generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ format: "jwk" })] },
    features: featuresOf(hub, site),
    fetch: (url, options) => fetchDocument(hub, url, options),
    findAccount: (_ctx, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    interactions: { url: (_ctx, { uid }) => linkTo(site, `/oauth/consent/${uid}`) },
    // An agent stays logged in long after the browser has closed.
    expiresWithSession: () => false,
    issueRefreshToken: () => true,
    rotateRefreshToken: true,
    revokeGrantPolicy: () => true,
    ttl: { AccessToken: 3600, RefreshToken: LOGIN_SECONDS, Grant: 100 * 365 * 86_400, Interaction: 1800, Session: 60 },
    async renderError(ctx, { error, error_description }) {
      ctx.set(pageHeaders());
      const body = html`${alert(error_description ?? error)}
        <p>Start the login again from the client. If it fails again, have the client forget its saved login first.</p>`;
      ctx.body = await renderPage("This login cannot go on", body);
    },
  });
  provider.proxy = true;
  // Client secrets are stored as digests.
  provider.Client.prototype.compareClientSecret = function (actual: string) {
    return digest(actual) === this.clientSecret;
  };
  provider.on("server_error", (_ctx, error) => hub.runtime.log.error({ error }, "An OAuth request failed."));
  return provider;
}

function featuresOf(hub: Hub, { publicUrl }: Site): Configuration["features"] {
  const off = { enabled: false };
  return {
    devInteractions: off,
    dPoP: off,
    pushedAuthorizationRequests: off,
    rpInitiatedLogout: off,
    userinfo: off,
    registration: { enabled: true, issueRegistrationAccessToken: false },
    revocation: { enabled: true, allowedPolicy: (_ctx, client, token) => token.clientId === client.clientId },
    clientIdMetadataDocument: { enabled: true, ack: "draft-03", allowFetch: isLoginRequest },
    resourceIndicators: {
      defaultResource: () => `${publicUrl}/mcp`,
      useGrantedResource: () => true,
      getResourceServerInfo(ctx, resource) {
        const toolkit = toolkitOf(publicUrl, resource);
        if (Array.isArray(ctx.oidc.params?.resource))
          throw new errors.InvalidTarget("a token is good for one toolkit only");
        if (toolkit === undefined || !hub.hasToolkit(toolkit))
          throw new errors.InvalidTarget("this hub has no toolkit at that address");
        return { scope: SCOPE, accessTokenFormat: "opaque" };
      },
    },
  };
}

/** Clients ask for scopes and grants that they know from elsewhere. All get the same here, in place of a refusal. */
function normalize(client: ClientMetadata): void {
  if (JSON.stringify(client).length > MAX_CLIENT_BYTES)
    throw new errors.InvalidClientMetadata("the metadata is too large");
  Object.assign(client, {
    scope: undefined,
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
  });
}

/** A stranger chooses this URL. The provider allows it HTTPS, 5 KB and 2.5 s. */
function fetchDocument({ runtime }: Hub, url: string | URL | Request, options: RequestInit = {}): Promise<Response> {
  const privateHosts = (runtime.env[TRUSTED_HOSTS] ?? "").split(/[\s,]+/);
  return guardedFetch(
    new URL(url instanceof Request ? url.url : url),
    { allowsPrivate: false, privateHosts, blockedDomains: [] },
    { headers: options.headers, signal: options.signal as AbortSignal, redirect: "manual" },
  );
}
