import { guardedFetch, webUrl } from "../../http/guarded-fetch.ts";
import { LightResponse } from "../../http/response.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { timerMs } from "../../runtime/time.ts";
import type { Talk } from "../turn.ts";
import { reachOf } from "./reach.ts";

export const MAX_BYTES = 20 * 1024 * 1024;

/** What is at a URL that the model chose. The `url` returned is the last of its redirects. */
export async function download(
  talk: Talk,
  text: string,
  accept: string,
): Promise<{ url: string; mediaType: string; bytes: Buffer }> {
  const url = webUrl(text.trim());
  const seconds = talk.config.browser.command_timeout;
  const deadline = AbortSignal.timeout(Math.ceil(timerMs(seconds)));
  const signal = AbortSignal.any([talk.signal, deadline]);
  try {
    const headers = { accept, "accept-encoding": "gzip" };
    const response = await guardedFetch(url, reachOf(talk), { headers, signal, maxBytes: MAX_BYTES });
    if (!response.ok) {
      LightResponse.chunks(response).destroy();
      throw new TalariaError("http_error", `The server answered with status ${response.status}.`);
    }
    const bytes = (await response.bytes()) as Buffer;
    return { url: response.url, mediaType: response.headers.get("content-type") ?? "", bytes };
  } catch (error) {
    throw deadline.aborted ? new TalariaError("timeout", `${url.host} took more than ${seconds} s to answer.`) : error;
  }
}
