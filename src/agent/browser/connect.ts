// Opens the WebSocket of the Chrome at `browser.cdp_url`.
import { once } from "node:events";
import { WebSocket } from "ws";
import { createFetch } from "../../http/fetch.ts";
import { codeOf, explain, TalariaError } from "../../runtime/errors.ts";
import { isObject, parseJson } from "../../runtime/json.ts";

const CONNECT_MS = 10_000;

export async function connect(address: string): Promise<WebSocket> {
  const url = new URL(address);
  try {
    if (url.protocol.startsWith("http")) return await open(await discover(url));
    // A ws:// address may lack the browser's id, or hold the one it had before it was restarted.
    return await open(url).catch(async () => await open(await discover(url)));
  } catch (cause) {
    throw new TalariaError("no_browser", `No browser answers at ${url.host} (${codeOf(cause) ?? explain(cause)}).`, {
      hint: "The owner should check that Chrome is running, and browser.cdp_url.",
      cause,
    });
  }
}

/** Chrome names a host as it sees itself, so only the path and query of its answer are of use. */
async function discover(given: URL): Promise<URL> {
  const url = new URL(given);
  url.protocol = url.protocol.replace("ws", "http");
  url.pathname = `${url.pathname.replace(/\/(json\/version|devtools\/.*)?$/, "")}/json/version`;
  const response = await createFetch()(url, { headers: headersFor(url), signal: AbortSignal.timeout(CONNECT_MS) });
  const version = parseJson(await response.text());
  const found = isObject(version) && URL.parse(String(version.webSocketDebuggerUrl));
  if (!found) throw new Error(`status ${response.status}, and no DevTools address`);
  url.protocol = url.protocol.replace("http", "ws");
  url.pathname = found.pathname;
  url.search ||= found.search;
  return url;
}

async function open(url: URL): Promise<WebSocket> {
  const options = { headers: headersFor(url), handshakeTimeout: CONNECT_MS, perMessageDeflate: false };
  const socket = new WebSocket(url, options);
  await once(socket, "open");
  return socket;
}

/** Chrome refuses a Host that is any name but this. Behind TLS there is a proxy, which needs the true one. */
function headersFor({ protocol, port }: URL): Record<string, string> {
  return ["https:", "wss:"].includes(protocol) ? {} : { host: `localhost:${port || 80}` };
}
