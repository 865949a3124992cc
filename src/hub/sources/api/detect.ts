// Tells what kind of integration a URL or a file is.
import { codeOf } from "../../../runtime/errors.ts";
import { isObject } from "../../../runtime/json.ts";
import { asList, asObject } from "../../schema/keywords.ts";
import { ApiClient } from "./client.ts";
import { invalidSpec, readDocument } from "./document.ts";
import { decodeBody } from "./result.ts";
import { openApiSettings } from "./settings.ts";
import { isWebAddress } from "./spec.ts";

export type Kind = "openapi" | "graphql" | "mcp";

const PROBE_SECONDS = 10;

/** A URL that is neither a spec nor a GraphQL endpoint is taken for an MCP server, whose client can say more. */
export async function detectKind(
  location: string,
  access: { headers?: Record<string, string>; query?: Record<string, string>; base_url?: string } = {},
): Promise<{ kind: Kind }> {
  const isUrl = isWebAddress(location);
  const path = isUrl ? new URL(location).pathname : location;
  if (/\.(graphqls?|gql|sdl)(\.gz)?$/i.test(path)) return { kind: "graphql" };
  if (isUrl && /\/(mcp|sse)\/?$/i.test(path)) return { kind: "mcp" };

  // A large spec is not downloaded twice. A saved GraphQL schema may have such a name too, but needs a `base_url`.
  const namesDocument = /\.(json|ya?ml)(\.gz)?$/i.test(path);
  if (isUrl && namesDocument && !access.base_url) return { kind: "openapi" };

  const settings = openApiSettings.parse({
    openapi: location,
    headers: access.headers,
    query: access.query,
    timeout: PROBE_SECONDS,
  });
  const reading = { client: new ApiClient(settings, access.base_url), folder: process.cwd() };
  if (!isUrl) {
    const kind = kindOfText(await readDocument(location, reading));
    if (kind) return { kind };
    throw invalidSpec(
      location,
      "is neither an OpenAPI spec nor a GraphQL schema.",
      "For a local MCP server, give its command.",
    );
  }
  const text = await readDocument(location, reading).catch((error: unknown) => {
    if (codeOf(error) === "unavailable") throw error;
    return "";
  });
  const kind = kindOfText(text) ?? (namesDocument ? "openapi" : undefined);
  if (kind) return { kind };
  // What is not a document is the API itself, for which the credentials are meant.
  const client = new ApiClient(settings, access.base_url ?? location);
  if (/\/(graphql|gql)\b/i.test(path) || (await answersGraphQl(client, location))) return { kind: "graphql" };
  return { kind: kindOfText(await readDocument(location, { ...reading, client }).catch(() => "")) ?? "mcp" };
}

function kindOfText(text: string): Kind | undefined {
  if (/^\s*</.test(text)) return undefined;
  if (/(?:^|[{,]\s*)["']?(?:openapi|swagger)["']?\s*:\s*["']?\d/m.test(text)) return "openapi";
  if (/"__schema"\s*:\s*\{|^[ \t]*(?:schema|(?:extend )?type Query)\b[^\n{]*\{/m.test(text)) return "graphql";
  return undefined;
}

async function answersGraphQl(client: ApiClient, endpoint: string): Promise<boolean> {
  const headers = { "content-type": "application/json", accept: "application/json" };
  const request = { method: "POST", url: new URL(endpoint), headers, body: '{"query":"{ __typename }"}' };
  const answer = asObject(await client.send(request).then(decodeBody, () => undefined));
  const [error] = asList(answer.errors);
  return typeof asObject(answer.data).__typename === "string" || (isObject(error) && "extensions" in error);
}
