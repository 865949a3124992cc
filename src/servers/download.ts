// One GET of a file. Its URL may be a secret, so no message names more than the host.
import { createFetch } from "../http/fetch.ts";
import { LightResponse } from "../http/response.ts";
import { codeOf, explain, TalariaError } from "../runtime/errors.ts";

export interface DownloadOptions {
  maxBytes: number;
  signal: AbortSignal;
  /** Sent to the URL's own origin alone. */
  headers?: Record<string, string>;
}

const MAX_REDIRECTS = 5;

/** Follows redirects to other hosts, as feeds kept in object stores need. A 304 has no bytes. Throws `source_down`. */
export async function download(
  address: string | URL,
  { maxBytes, signal, headers }: DownloadOptions,
): Promise<{ bytes: Buffer; status: number; headers: Headers }> {
  const fetch = createFetch({ maxBytes });
  const first = new URL(address);
  let url = first;
  try {
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      const response = await fetch(url, { signal, headers: url.origin === first.origin ? headers : {} });
      const { ok, status } = response;
      if (ok || status === 304) return { bytes: (await response.bytes()) as Buffer, status, headers: response.headers };
      LightResponse.chunks(response).destroy();
      const location = status < 400 ? response.headers.get("location") : null;
      const next = location ? URL.parse(location, response.url) : null;
      if (!next) throw down(`${url.host} answered ${status} ${response.statusText}`.trim());
      if (next.protocol !== "https:" && next.protocol !== url.protocol) {
        throw down(`${url.host} redirected to an address that is not https`);
      }
      url = next;
    }
    throw down(`${first.host} redirected more than ${MAX_REDIRECTS} times`);
  } catch (error) {
    throw error instanceof TalariaError ? error : unreachable(url, error);
  }
}

export function unreachable(url: URL, cause: unknown): TalariaError {
  const isLate = cause instanceof Error && cause.name === "TimeoutError";
  return down(
    `${url.host} ${isLate ? "did not answer in time" : `cannot be reached (${codeOf(cause) ?? explain(cause)})`}`,
  );
}

function down(cause: string): TalariaError {
  return new TalariaError("source_down", `${cause}.`);
}
