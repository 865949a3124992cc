import { text } from "node:stream/consumers";
import { serveHttp } from "../support/http.ts";

/**
 * A service that records its requests. `answer({method, path, query, headers, body})` returns `[status, body, headers]`,
 * where a body that is not text or bytes is sent as JSON. `failNext(status, body, headers)` replaces one answer.
 */
export async function serveJson(answer) {
  const requests = [];
  const faults = [];
  const server = await serveHttp(async (incoming, response) => {
    const url = new URL(incoming.url, "http://127.0.0.1");
    const { method, headers } = incoming;
    const query = Object.fromEntries(url.searchParams);
    const request = { method, path: url.pathname, query, headers, body: await text(incoming) };
    requests.push(request);
    const [status, body = "", extra] = faults.shift() ?? answer(request);
    const isRaw = typeof body === "string" || body instanceof Uint8Array;
    response.writeHead(status, { "content-type": isRaw ? "text/html" : "application/json", ...extra });
    response.end(isRaw ? body : JSON.stringify(body));
  });
  return { ...server, requests, failNext: (...fault) => void faults.push(fault) };
}
