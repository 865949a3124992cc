// Fetches a URL that the owner did not choose.
import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import type { LookupFunction } from "node:net";
import { TalariaError } from "../runtime/errors.ts";
import { unlessAborted } from "../runtime/time.ts";
import { createFetch, REDIRECTS } from "./fetch.ts";
import { refusalOfAddress, refusalOfName, type Reach } from "./reach.ts";
import { LightResponse } from "./response.ts";

const MAX_REDIRECTS = 10;

type Request = Pick<RequestInit, "headers" | "redirect"> & { signal: AbortSignal; maxBytes?: number };

/** Throws `url_refused` unless the text is an http or https URL. A bare host name is taken as https. */
export function webUrl(text: string, base?: URL): URL {
  const isBare = !base && /^[\w-]+(\.[\w-]+)+(:\d+)?([/?#]|$)/.test(text);
  const url = URL.parse(isBare ? `https://${text}` : text, base?.href);
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new TalariaError("url_refused", "Only http and https URLs can be opened.");
}

/** The addresses of a URL's host. Throws `url_refused` if any of them is out of reach. */
export async function checkedAddresses(url: URL, reach: Reach): Promise<LookupAddress[]> {
  refuse(refusalOfName(url, reach));
  const addresses = await lookup(url.hostname.replace(/^\[|\]$/g, ""), { all: true }).catch((cause: unknown) => {
    throw new TalariaError("unknown_host", `No address was found for ${url.hostname}.`, { cause });
  });
  for (const { address } of addresses) refuse(refusalOfAddress(url, address, reach));
  return addresses;
}

/** A GET. Each hop is checked before anything is sent, and connects to the very addresses that were checked. */
export async function guardedFetch(first: URL, reach: Reach, { maxBytes, ...init }: Request): Promise<Response> {
  let url = first;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const addresses = await unlessAborted(init.signal, checkedAddresses(url, reach));
    // Node tries each address of a host in turn, so it always asks for them all.
    const pinned: LookupFunction = (_host, _options, answer) => process.nextTick(answer, null, addresses);
    const response = await createFetch({ maxBytes, lookup: pinned })(url, { ...init, redirect: "manual" });
    const location = response.headers.get("location");
    if (!location || !REDIRECTS.has(response.status) || init.redirect === "manual") return response;
    LightResponse.chunks(response).destroy();
    url = webUrl(location, url);
  }
  throw new TalariaError("too_many_redirects", `${first.origin} redirected more than ${MAX_REDIRECTS} times.`);
}

function refuse(reason: string | undefined): void {
  if (reason) throw new TalariaError("url_refused", reason);
}
