// The hub as a client: what each kind of integration logs in to.
import { McpServerSettings } from "../../config/mcp-servers.ts";
import { createFetch } from "../../http/fetch.ts";
import { serverLogin } from "../../mcp/oauth/server-target.ts";
import { secureUrl, type OAuthTarget } from "../../mcp/oauth/target.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { isObject, type JsonObject } from "../../runtime/json.ts";
import type { Integration } from "../integration.ts";
import { graphQlSettings, openApiSettings, type ApiSettings } from "../sources/api/settings.ts";
import type { ApiSpec } from "../sources/api/spec.ts";
import { settingsOf } from "../sources/settings.ts";
import { vaultLoginStore, type VaultParts } from "./vault-store.ts";

/** Throws `no_login` if the integration does not use OAuth. `filled` is its definition with the vault's values. */
export function integrationLogin(parts: VaultParts, integration: Integration, filled: JsonObject): OAuthTarget {
  const { name, kind } = integration;
  const { runtime } = parts;
  const store = vaultLoginStore(parts, name);
  if (kind === "mcp") return serverLogin(runtime, name, settingsOf(name, McpServerSettings, filled), store);

  const settings = settingsOf<ApiSettings>(name, kind === "openapi" ? openApiSettings : graphQlSettings, filled);
  const about = integration.about();
  const url = settings.base_url ?? ("graphql" in settings ? settings.graphql : about.baseUrl);
  if (settings.auth !== "oauth" || url === undefined || !URL.canParse(url)) {
    throw new TalariaError("no_login", `${name} is not set up for a login.`, {
      hint: "It needs auth: oauth, and a base_url if its description names none or cannot be read yet.",
    });
  }
  const target = { name, url, settings: settings.oauth, store, runtime, fetch: createFetch(), needsToken: true };
  const described = about.oauth as ApiSpec["oauth"];
  if (!described || settings.oauth.token_url) return target;

  // The description's endpoints serve as defaults, but do not count as an origin that the owner named.
  const hasOwnFlow = isObject(filled.oauth) && Boolean(filled.oauth.flow);
  const flow = hasOwnFlow ? settings.oauth.flow : described.flow;
  const [token_url, authorization_url] = [described.token_url, described.authorization_url].map(
    (address) => address && secureUrl(target, address).href,
  );
  return { ...target, settings: { authorization_url, ...settings.oauth, flow, token_url } };
}
