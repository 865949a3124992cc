// Holds each request of a page, frame or worker until its address has been checked.
import type { Protocol } from "devtools-protocol";
import { checkedAddresses, webUrl } from "../../http/guarded-fetch.ts";
import { refusalOfAddress, type Reach } from "../../http/reach.ts";
import { codeOf, explain } from "../../runtime/errors.ts";
import { ignore, type Session } from "./cdp.ts";
import type { Visit } from "./visit.ts";

/** These reach neither the network nor files. Chrome's PDF viewer is an extension. */
const INTERNAL = /^(data|blob|chrome-extension):/;

/** `abandon` is called if a connection that could not be held back went where it may not. */
export function guard(session: Session, visit: Visit, abandon: (reason: string) => void): void {
  const verdicts = new WeakMap<object, Map<string, Promise<unknown>>>();

  /** A page asks a few hosts for many things, so each is looked up once for each call of a tool. */
  async function check(url: URL): Promise<void> {
    const known = verdicts.get(visit.reach) ?? new Map<string, Promise<unknown>>();
    verdicts.set(visit.reach, known);
    if (!known.has(url.origin)) known.set(url.origin, checkedAddresses(url, visit.reach));
    await known.get(url.origin);
  }

  async function decide({ requestId, request, resourceType }: Protocol.Fetch.RequestPausedEvent): Promise<void> {
    try {
      if (!INTERNAL.test(request.url)) await check(webUrl(request.url));
    } catch (error) {
      if (resourceType === "Document") visit.note(`A page or frame was not opened: ${explain(error)}`);
      return await session.send("Fetch.failRequest", { requestId, errorReason: "BlockedByClient" });
    }
    await session.send("Fetch.continueRequest", { requestId });
  }

  /** Chrome looks a name up by itself, and may have been given another address than we were. */
  function verify(response: Protocol.Network.Response | undefined): void {
    const url = URL.parse(response?.url ?? "");
    const address = response?.remoteIPAddress?.replace(/^\[|\]$/g, "");
    const refusal = url && address && refusalOfAddress(url, address, visit.reach);
    if (refusal) abandon(`Chrome connected to ${address}. ${refusal}`);
  }

  session.on("Fetch.requestPaused", (event) => void decide(event).catch(ignore));
  session.on("Network.requestWillBeSent", ({ redirectResponse }) => verify(redirectResponse));
  session.on("Network.responseReceived", ({ response }) => verify(response));
  session.on("Network.webSocketCreated", ({ url }) => {
    check(new URL(url)).catch((error: unknown) => {
      if (codeOf(error) === "url_refused") abandon(`It opened a WebSocket. ${explain(error)}`);
    });
  });
  // Chrome's own login box would hold the page for ever.
  session.on("Fetch.authRequired", ({ requestId }) => {
    session
      .send("Fetch.continueWithAuth", { requestId, authChallengeResponse: { response: "CancelAuth" } })
      .catch(ignore);
  });
}

/** A WebSocket cannot be held for a check. One without TLS could talk to any private service, so it finds no network. */
export async function cutPlainSockets(session: Session, { allowsPrivate, privateHosts }: Reach): Promise<void> {
  if (allowsPrivate) return;
  const rule = (host: string, offline: boolean): Protocol.Network.NetworkConditions => ({
    urlPattern: `ws://${host.replace(/:(?=.*\])/g, "\\:")}${/:\d+$/.test(host) ? "" : ":*"}/*`,
    offline,
    latency: 0,
    downloadThroughput: -1,
    uploadThroughput: -1,
  });
  const matchedNetworkConditions = [...privateHosts.map((host) => rule(host, false)), rule("*", true)];
  await session.send("Network.emulateNetworkConditionsByRule", { matchedNetworkConditions });
}
