// The settings of an OpenAPI or a GraphQL integration.
import type * as z from "zod";
import { amount, choice, flag, mapOf, section, text, textList, webAddress } from "../../../config/fields.ts";
import { OAuthSettings } from "../../../config/oauth.ts";
import { isWebAddress } from "./spec.ts";

export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
export const HEADER_VALUE = /^[\t\x20-\x7e\xa0-\xff]*$/;

const accessKeys = {
  headers: mapOf(text.refine((value) => HEADER_VALUE.test(value), "expected one line of plain text")).refine(
    (headers) => Object.keys(headers).every((name) => HEADER_NAME.test(name)),
    "expected header names without spaces or colons",
  ),
  query: mapOf(text),
  basic: section({ username: text.optional(), password: text.optional() }),
  auth: choice(["oauth", "none", "off"]).optional(),
  oauth: OAuthSettings,
  /** Seconds for a whole call. */
  timeout: amount.refine((seconds) => seconds > 0 && seconds <= 86_400, "expected 1 to 86400 seconds").default(60),
  max_response_mb: amount.default(16),
  /** False leaves out what the API marks as deprecated. */
  deprecated: flag.default(true),
  /** False sends arguments that the schema refuses, for a spec that is wrong about its API. */
  check_arguments: flag.default(true),
};

export const openApiSettings = section({
  /** The spec's URL or file. */
  openapi: text,
  base_url: webAddress.optional(),
  server_variables: mapOf(text),
  /** Origins other than that of `base_url` which may be sent the credentials. */
  credential_origins: textList.refine((urls) => urls.every(isWebAddress), "expected http or https URLs").default([]),
  ...accessKeys,
});

export const graphQlSettings = section({
  /** The endpoint, or with `base_url` the schema's URL or file. */
  graphql: text,
  base_url: webAddress.optional(),
  /** The URL or file of the schema, as SDL or as an introspection result. Without it the endpoint is asked. */
  schema: text.optional(),
  ...accessKeys,
});

export type OpenApiSettings = z.output<typeof openApiSettings>;
export type GraphQlSettings = z.output<typeof graphQlSettings>;
export type ApiSettings = OpenApiSettings | GraphQlSettings;

/** The headers that every request to the API carries, with lower-case names. */
export function fixedHeaders({ headers, basic }: ApiSettings): Record<string, string> {
  const fixed = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
  if (basic.username !== undefined || basic.password !== undefined) {
    fixed.authorization = `Basic ${Buffer.from(`${basic.username ?? ""}:${basic.password ?? ""}`).toString("base64")}`;
  }
  return fixed;
}

export function hasCredentials(settings: ApiSettings): boolean {
  return settings.auth === "oauth" || Object.keys({ ...fixedHeaders(settings), ...settings.query }).length > 0;
}
