// Requests to a service's JSON API.
import { createFetch } from "../http/fetch.ts";
import { TalariaError } from "../runtime/errors.ts";
import { parseJson } from "../runtime/json.ts";
import { shorten } from "../runtime/text.ts";
import { unreachable } from "./download.ts";

export type Query = Record<string, string | number | undefined>;

export interface ApiRequest {
  signal: AbortSignal;
  query?: Query;
  headers?: Record<string, string>;
  /** Either of these makes it a POST. */
  json?: object;
  form?: Query;
}

const DEADLINE_MS = 30_000;
const fetch = createFetch({ maxBytes: 16 * 1024 * 1024 });
const CODES: Record<number, string> = {
  400: "invalid_arguments",
  401: "login_required",
  403: "forbidden",
  404: "not_found",
  409: "conflict",
  422: "invalid_arguments",
  429: "rate_limited",
};

/** A setting that holds a service's address, without a final slash. */
export function baseUrl(setting: string, value: string): string {
  const url = URL.parse(value);
  if (url?.protocol === "https:" || url?.protocol === "http:") return url.origin + url.pathname.replace(/\/+$/, "");
  throw new TalariaError("bad_usage", `The ${setting} setting must be an http or https URL.`);
}

/**
 * The JSON of a 2xx answer. Any other throws, with a code for its status and the cause that `causeOf` finds in its body.
 * A redirect to another origin is not followed, so credentials stay where they were meant to go.
 */
export async function requestJson<T>(
  address: string,
  { signal, query, headers, json, form }: ApiRequest,
  causeOf: (body: never) => string | undefined,
): Promise<T> {
  const url = new URL(address);
  url.search = encode(query).toString();
  const body = json ? JSON.stringify(json) : form && encode(form);
  let response: Response;
  let answer: unknown;
  try {
    response = await fetch(url, {
      method: body ? "POST" : "GET",
      headers: { accept: "application/json", ...(json && { "content-type": "application/json" }), ...headers },
      body,
      signal: AbortSignal.any([signal, AbortSignal.timeout(DEADLINE_MS)]),
    });
    answer = parseJson(await response.text());
  } catch (error) {
    throw error instanceof TalariaError ? error : unreachable(url, error);
  }
  if (response.ok && answer !== undefined) return answer as T;
  throw refusal(url, response, answer ? causeOf(answer as never) : undefined);
}

function refusal({ host }: URL, { status, statusText, headers }: Response, cause: string | undefined): TalariaError {
  if (status < 400) {
    const target = URL.parse(headers.get("location") ?? "")?.origin;
    const what = target ? `redirects to ${target}` : "did not answer with JSON";
    return new TalariaError("bad_answer", `${host} ${what}.`, { hint: "Check its address in the settings." });
  }
  const wait = headers.get("retry-after");
  const message = `${host} answered ${status}: ${shorten(cause ?? statusText, 400).replace(/\.$/, "")}.`;
  const hint = wait && /^\d+$/.test(wait) ? `Try again in ${wait} seconds.` : undefined;
  return new TalariaError(CODES[status] ?? "service_error", message, { hint });
}

function encode(query: Query = {}): URLSearchParams {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return new URLSearchParams(given.map(([key, value]): [string, string] => [key, String(value)]));
}
