// Sends requests to one API: adds its credentials, and bounds the time and the size of each answer.
import { createFetch, type Fetch } from "../../../http/fetch.ts";
import { LightResponse } from "../../../http/response.ts";
import { wasUnreachable } from "../../../mcp/client/http-problems.ts";
import { codeOf, explain, TalariaError } from "../../../runtime/errors.ts";
import { fixedHeaders, type ApiSettings } from "./settings.ts";
import type { ApiRequest, Authorize } from "./spec.ts";

const MIB = 1024 * 1024;
/** An event stream has no end, so the answer is what it sends in this time. */
const STREAM_MS = 3000;
const MAY_HAVE_RUN = "The request may have taken effect: check before you repeat a change.";

export interface ApiResponse {
  url: URL;
  status: number;
  headers: Record<string, string>;
  body: Buffer;
}

export class ApiClient {
  readonly #settings: ApiSettings;
  readonly #origins: Set<string>;
  readonly #headers: Record<string, string>;
  readonly #plainFetch = createFetch();
  readonly #authorizedFetch: Fetch;

  /** Without a `baseUrl`, no request carries credentials. */
  constructor(settings: ApiSettings, baseUrl: string | undefined, authorize?: Authorize) {
    const others = "credential_origins" in settings ? settings.credential_origins : [];
    this.#settings = settings;
    this.#origins = new Set([...(baseUrl ? [baseUrl] : []), ...others].map((url) => new URL(url).origin));
    this.#headers = fixedHeaders(settings);
    this.#authorizedFetch = authorize?.(this.#plainFetch) ?? this.#plainFetch;
  }

  sendsCredentialsTo(url: URL): boolean {
    return this.#origins.has(url.origin);
  }

  /** Resolves whatever the status. Throws a `TalariaError` if no whole answer came, or the reason of `signal`. */
  async send(request: ApiRequest, signal?: AbortSignal, maxMib = this.#settings.max_response_mb): Promise<ApiResponse> {
    signal?.throwIfAborted();
    const { origin } = request.url;
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    const timers = [setTimeout(abort, this.#settings.timeout * 1000)];
    signal?.addEventListener("abort", abort);
    let response: Response | undefined;
    let isWatching = false;
    const chunks: Buffer[] = [];
    try {
      response = await this.#fetch(request, controller.signal);
      isWatching = request.method === "GET" && /^text\/event-stream/i.test(response.headers.get("content-type") ?? "");
      if (isWatching) timers.push(setTimeout(abort, STREAM_MS));
      let size = 0;
      for await (const chunk of LightResponse.chunks(response)) {
        if ((size += chunk.length) > maxMib * MIB) throw tooLarge(origin, response.status, maxMib);
        chunks.push(chunk);
      }
    } catch (error) {
      signal?.throwIfAborted();
      if (!controller.signal.aborted)
        throw error instanceof TalariaError ? error : lost(origin, error, response !== undefined);
      if (!response || !isWatching) throw timedOut(origin, this.#settings.timeout, response !== undefined);
    } finally {
      timers.forEach(clearTimeout);
      signal?.removeEventListener("abort", abort);
    }
    const headers = Object.fromEntries(response.headers);
    return { url: request.url, status: response.status, headers, body: Buffer.concat(chunks) };
  }

  #fetch({ method, url, headers, body }: ApiRequest, signal: AbortSignal): Promise<Response> {
    if (!this.sendsCredentialsTo(url)) return this.#plainFetch(url, { method, headers, body, signal });
    const all = { ...headers, ...this.#headers };
    if (headers.cookie && this.#headers.cookie) all.cookie = `${this.#headers.cookie}; ${headers.cookie}`;
    if (headers["content-type"]?.startsWith("multipart/")) all["content-type"] = headers["content-type"];
    return this.#authorizedFetch(withQuery(url, this.#settings.query), { method, headers: all, body, signal });
  }
}

/** The fixed values replace any of the same name. The rest of the query keeps its spelling. */
function withQuery(url: URL, fixed: Record<string, string>): URL {
  const added = new URLSearchParams(fixed);
  if (added.size === 0) return url;
  const isOwn = (pair: string): boolean => [...new URLSearchParams(pair).keys()].some((name) => !added.has(name));
  const result = new URL(url);
  result.search = [...url.search.slice(1).split("&").filter(isOwn), added.toString().replaceAll("+", "%20")].join("&");
  return result;
}

function tooLarge(origin: string, status: number, maxMib: number): TalariaError {
  return new TalariaError("response_too_large", `${origin} answered HTTP ${status} with more than ${maxMib} MiB.`, {
    hint: "Ask for less at a time, or raise the integration's max_response_mb.",
  });
}

function timedOut(origin: string, seconds: number, hadBegun: boolean): TalariaError {
  const code = hadBegun ? "upstream_response_body_timeout" : "upstream_response_headers_timeout";
  return new TalariaError(code, `${origin} did not ${hadBegun ? "finish its answer" : "answer"} within ${seconds} s.`, {
    hint: MAY_HAVE_RUN,
  });
}

function lost(origin: string, cause: unknown, hadBegun: boolean): TalariaError {
  const reason = codeOf(cause) ?? explain(cause);
  if (!hadBegun && wasUnreachable(cause)) {
    const hint = "Check that it is running, and the integration's address.";
    return new TalariaError("unavailable", `Could not reach ${origin} (${reason}).`, { hint, cause });
  }
  return new TalariaError("outcome_unknown", `The connection to ${origin} broke (${reason}).`, {
    hint: MAY_HAVE_RUN,
    cause,
  });
}
