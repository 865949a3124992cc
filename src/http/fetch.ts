import type { Agent, IncomingMessage, RequestOptions } from "node:http";
import type { LookupFunction } from "node:net";
import { pipeline, type Readable } from "node:stream";
import type { ConnectionOptions } from "node:tls";
import { TalariaError } from "../runtime/errors.ts";
import { VERSION } from "../runtime/version.ts";
import { LightResponse } from "./response.ts";

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

export interface FetchOptions {
  /** A client certificate and trusted authorities. */
  tls?: Pick<ConnectionOptions, "ca" | "cert" | "key" | "passphrase" | "rejectUnauthorized">;
  /** The most that `text()`, `json()` or `bytes()` reads. The default is 64 MiB. */
  maxBytes?: number;
  /** Finds a host's addresses in place of the system. */
  lookup?: LookupFunction;
}

export const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const MAX_REDIRECTS = 5;

/**
 * `fetch` over `node:http`, at under half the cost of the built-in one, and with no deadline but the caller's signal.
 * Network errors keep their `code`. Redirects are followed within one origin only, so that credentials never leave it:
 * any other is returned as it came.
 */
export function createFetch({ tls, lookup, maxBytes = 64 * 1024 * 1024 }: FetchOptions = {}): Fetch {
  const agents: { http?: Agent; https?: Agent } = {};

  function send(
    url: URL,
    method: string,
    headers: Record<string, string>,
    body: Body,
    signal?: AbortSignal,
  ): Promise<IncomingMessage> {
    const scheme = url.protocol === "https:" ? "https" : "http";
    const transport = process.getBuiltinModule(`node:${scheme}`) as typeof import("node:http");
    // Idle sockets close before the five seconds after which most servers close them.
    const agent = (agents[scheme] ??= new transport.Agent({ keepAlive: true, timeout: 4000, lookup, ...tls }));
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      let response: IncomingMessage | undefined;
      const request = transport.request(requestOptions(url, method, headers, agent), (incoming) =>
        resolve((response = incoming)),
      );
      // Node frames no body of a GET or a DELETE, which the server would then read as the start of another request.
      if (body?.length) request.setHeader("content-length", Buffer.byteLength(body));
      const abort = (): void => void (response ?? request).destroy(signal?.reason as Error);
      signal?.addEventListener("abort", abort);
      request.on("close", () => signal?.removeEventListener("abort", abort));
      request.on("error", reject).end(body);
    });
  }

  return async (target, init = {}) => {
    let url = typeof target === "string" ? new URL(target) : target;
    let method = init.method?.toUpperCase() ?? "GET";
    const headers = plainHeaders(init.headers);
    let body = isPlain(init.body) ? (init.body ?? undefined) : await encode(init.body, headers);
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      const incoming = await send(url, method, headers, body, init.signal ?? undefined);
      const {
        statusCode = 0,
        headers: { location },
      } = incoming;
      const next =
        REDIRECTS.has(statusCode) && location && init.redirect !== "manual" ? URL.parse(location, url.href) : null;
      if (next?.origin !== url.origin) {
        return new LightResponse(url.href, incoming, decompressed(incoming), maxBytes) as unknown as Response;
      }
      incoming.resume();
      if (statusCode === 303 || (statusCode <= 302 && method === "POST")) {
        [method, body] = ["GET", undefined];
        delete headers["content-type"];
      }
      url = next;
    }
    throw new TalariaError("too_many_redirects", `${url.origin} redirected more than ${MAX_REDIRECTS} times.`);
  };
}

/** Node derives the same from a URL, but as an object that is slow to copy, and copies it three times. */
function requestOptions(url: URL, method: string, headers: Record<string, string>, agent: Agent): RequestOptions {
  const { protocol, hostname, port, pathname, search, username, password } = url;
  const host = hostname.startsWith("[") ? hostname.slice(1, -1) : hostname;
  const auth = username || password ? `${decodeURIComponent(username)}:${decodeURIComponent(password)}` : undefined;
  return { protocol, host, port, path: pathname + search, auth, method, headers, agent };
}

type Body = string | Uint8Array | undefined;

function isPlain(body: RequestInit["body"]): body is Extract<RequestInit["body"], Body | null> {
  return body === undefined || body === null || typeof body === "string" || body instanceof Uint8Array;
}

/** Forms and blobs are encoded by the platform, which also knows their content type. */
async function encode(body: RequestInit["body"], headers: Record<string, string>): Promise<Body> {
  const encoded = new Response(body);
  headers["content-type"] ??= encoded.headers.get("content-type") ?? "application/octet-stream";
  return new Uint8Array(await encoded.arrayBuffer());
}

function plainHeaders(given: RequestInit["headers"] = {}): Record<string, string> {
  const headers: Record<string, string> = { "user-agent": `talaria/${VERSION}` };
  const entries = (Symbol.iterator in given ? given : Object.entries(given)) as Iterable<[string, string]>;
  for (const [name, value] of entries) headers[name.toLowerCase()] = value;
  return headers;
}

/** We do not ask for compression, but some servers send it regardless. */
function decompressed(incoming: IncomingMessage): Readable {
  if (incoming.headers["content-encoding"] !== "gzip") return incoming;
  return pipeline(incoming, process.getBuiltinModule("node:zlib").createGunzip(), () => {});
}
