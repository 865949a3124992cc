// Where a spec's requests go, and what it says of credentials.
import type { JsonObject } from "../../../runtime/json.ts";
import { asList, asObject, asText } from "../../schema/keywords.ts";
import { invalidSpec } from "../api/document.ts";
import { hasCredentials, type OpenApiSettings } from "../api/settings.ts";
import { isWebAddress, publicPart, type ApiSpec } from "../api/spec.ts";

export interface Addresses {
  baseUrl: string;
  /** For each operation, its own server if that is not `baseUrl`. */
  servers: (string | undefined)[];
}

/** `declared` is each operation's `servers`. The server that most of them use is the integration's. */
export function chooseAddresses(declared: unknown[], settings: OpenApiSettings): Addresses {
  const written = declared.map((servers) => fillVariables(asObject(asList(servers)[0]), settings));
  const [main = ""] = [...Map.groupBy(written, (url) => url).values()].sort((a, b) => b.length - a.length)[0] ?? [];
  const anchor = settings.base_url ?? settings.openapi;
  const absolute = (url: string): string | undefined => {
    const parsed = isWebAddress(url) ? url : isWebAddress(anchor) ? URL.parse(url, anchor)?.href : undefined;
    return parsed && isWebAddress(parsed) && !url.includes("{") ? publicPart(parsed) : undefined;
  };
  const baseUrl = settings.base_url ? publicPart(settings.base_url) : absolute(main);
  if (!baseUrl) {
    const hint = main.includes("{")
      ? `Give base_url, or server_variables for ${main}.`
      : "Give it as base_url (--base-url).";
    throw invalidSpec(settings.openapi, "does not say at which host the API is.", hint);
  }
  // A `base_url` on another host stands for a copy of the API, to which every request goes.
  const isCopy = URL.parse(absolute(main) ?? "")?.origin !== new URL(baseUrl).origin;
  return { baseUrl, servers: written.map((url) => (url === main || isCopy ? undefined : absolute(url))) };
}

function fillVariables({ url, variables }: JsonObject, settings: OpenApiSettings): string {
  return (asText(url).trim() || "/").replace(/\{([^{}]+)\}/g, (whole, name: string) => {
    const { default: usual } = asObject(asObject(variables)[name]);
    return (
      settings.server_variables[name] ??
      (typeof usual === "string" || typeof usual === "number" ? String(usual) : whole)
    );
  });
}

export function oauthOf(schemes: JsonObject[], baseUrl: string): ApiSpec["oauth"] {
  const address = (url: unknown): string | undefined =>
    asText(url) ? URL.parse(asText(url), baseUrl)?.href : undefined;
  for (const { flows } of schemes) {
    const { authorizationCode, clientCredentials } = asObject(flows);
    const { authorizationUrl, tokenUrl } = asObject(authorizationCode ?? clientCredentials);
    const token_url = address(tokenUrl);
    if (token_url)
      return {
        flow: authorizationCode ? "browser" : "client_credentials",
        authorization_url: address(authorizationUrl),
        token_url,
      };
  }
  return undefined;
}

/** Says how to give the credentials that a spec asks for, if none are set. */
export function credentialAdvice(schemes: JsonObject[], settings: OpenApiSettings): string[] {
  if (settings.auth || hasCredentials(settings)) return [];
  const ways = schemes.map(({ type, scheme, name, in: place }) => {
    if (type === "apiKey")
      return place === "query" ? `query: ${asText(name)}` : `headers: ${place === "cookie" ? "Cookie" : asText(name)}`;
    if (type === "http") return asText(scheme).toLowerCase() === "basic" ? "basic" : "headers: Authorization";
    return "auth: oauth";
  });
  return ways.length > 0
    ? [`No credentials are set, and the spec asks for some (${[...new Set(ways)].join(", or ")}).`]
    : [];
}
