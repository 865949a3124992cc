// What an import gives and a call reads. All of it is plain JSON, for the hub to store.
import type { Fetch } from "../../../http/fetch.ts";
import type { Tool } from "../../../mcp/service.ts";
import type { JsonObject } from "../../../runtime/json.ts";
import type { Definitions } from "../../schema/refs.ts";
import type { GraphQlField } from "../graphql/request.ts";
import type { Operation } from "../openapi/operation.ts";

export interface ApiTool extends Tool {
  /** Executor's name for the tool, where ours differs. */
  alias?: string;
  /** The schema of its data. It is no `outputSchema`, as clients would then refuse answers that stray from the spec. */
  returns?: JsonObject;
  request: Operation | GraphQlField;
}

export interface ApiSpec {
  title: string;
  description: string;
  /** Without a query or a password. Its origin is the one that is sent the credentials. */
  baseUrl: string;
  tools: ApiTool[];
  /** What the tools' schemas refer to. */
  definitions: Definitions;
  /** Defaults for the integration's `oauth` settings, if the spec declares such a flow. */
  oauth?: { flow: "browser" | "client_credentials"; authorization_url?: string; token_url: string };
  warnings: string[];
}

/** Adds an OAuth token to the requests that go to the integration's origin. */
export type Authorize = (fetch: Fetch) => Fetch;

export interface ApiRequest {
  method: string;
  url: URL;
  /** With lower-case names. */
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

/** A URL that is safe to store and show. */
export function publicPart(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}

export function isWebAddress(location: string): boolean {
  return /^https?:\/\//i.test(location) && URL.canParse(location);
}

export function annotationsOf(readOnly: boolean, idempotent = false): Tool["annotations"] {
  return readOnly ? { readOnlyHint: true } : { readOnlyHint: false, idempotentHint: idempotent };
}
