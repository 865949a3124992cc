import type { JSONRPCNotification, JSONRPCRequest, JSONRPCResponse } from "@modelcontextprotocol/server";
import type { JsonObject } from "../../runtime/json.ts";
import { unlessAborted } from "../../runtime/time.ts";
import { META, STATELESS } from "../revisions.ts";
import { RPC, RpcError } from "../rpc-error.ts";
import type { Service } from "../service.ts";
import { respond, type Exchange, type Publisher } from "./messages.ts";
import { capabilitiesOf, perform } from "./methods.ts";
import { Rounds } from "./rounds.ts";
import { Envelope, Listen, parseAs, VERSION_KEY } from "./shapes.ts";
import { announcedLists, Watch } from "./watch.ts";

const CACHEABLE = /\/list$|^resources\/read$|^server\/discover$/;
/** What a caller may see can change at any time, and is that caller's alone. */
const NOT_CACHED = { ttlMs: 0, cacheScope: "private" };

/** Who makes a request, and what they may use. Whatever is kept between requests is bound to `caller`. */
export interface Access {
  caller: string;
  service: Service;
}

/** Throws unless a request says what a stateless one must. */
export function checkEnvelope(request: JSONRPCRequest): void {
  const requested = parseAs(Envelope, request.params?._meta)[VERSION_KEY];
  if (requested === STATELESS) return;
  const message = `Revisions other than ${STATELESS} start with an initialize request.`;
  throw new RpcError(RPC.unsupportedVersion, message, { supported: [STATELESS], requested });
}

/** Answers requests of revision 2026-07-28, each of which says all that it needs about its client. */
export class Stateless {
  readonly rounds = new Rounds();
  readonly #publisher: Publisher;
  /** Ends each open `subscriptions/listen`. */
  readonly #listening = new Set<() => void>();

  constructor(publisher: Publisher) {
    this.#publisher = publisher;
  }

  answer(access: Access, request: JSONRPCRequest, exchange: Exchange): Promise<JSONRPCResponse | undefined> {
    return respond(this.#publisher, request.id, exchange.signal, async () => {
      const result = await this.#result(access, request, exchange);
      const resultType = result.resultType ?? "complete";
      return {
        ...result,
        ...(resultType === "complete" && CACHEABLE.test(request.method) && NOT_CACHED),
        resultType,
        _meta: { ...(result._meta as JsonObject), [`${META}serverInfo`]: this.#publisher.info },
      };
    });
  }

  close(): void {
    this.rounds.held.close();
    for (const end of this.#listening) end();
  }

  async #result({ caller, service }: Access, request: JSONRPCRequest, exchange: Exchange): Promise<JsonObject> {
    switch (request.method) {
      case "server/discover":
        return { supportedVersions: [STATELESS], capabilities: capabilitiesOf(service) };
      case "subscriptions/listen":
        return await this.#listen(service, request, exchange);
      default:
        return await this.rounds.run(caller, request, exchange, (context) =>
          perform(this.#publisher, service, request, context),
        );
    }
  }

  /** Acknowledges what will be sent, then sends it until the client leaves or we stop. */
  async #listen(service: Service, { id, params }: JSONRPCRequest, { send, signal }: Exchange): Promise<JsonObject> {
    if (!send) throw new RpcError(RPC.invalidRequest, "To listen, a client must accept text/event-stream.");
    const wanted = parseAs(Listen, params).notifications;
    const _meta = { [`${META}subscriptionId`]: id };
    const push = (note: JSONRPCNotification): void => send({ ...note, params: { ...note.params, _meta } });

    const notifications = announcedLists(service, wanted);
    const early: JSONRPCNotification[] = [];
    let deliver = (note: JSONRPCNotification): void => void early.push(note);
    const watch = new Watch(service, notifications, (note) => deliver(note));
    const { promise: ended, resolve: end } = Promise.withResolvers<void>();
    this.#listening.add(end);
    try {
      const uris = service.capabilities().resources?.subscribe ? (wanted.resourceSubscriptions ?? []) : [];
      const outcomes = await Promise.allSettled(uris.map((uri) => watch.subscribe(uri)));
      const subscribed = uris.filter((_, index) => outcomes[index]?.status === "fulfilled");
      if (subscribed.length > 0) notifications.resourceSubscriptions = subscribed;

      push({ jsonrpc: "2.0", method: "notifications/subscriptions/acknowledged", params: { notifications } });
      deliver = push;
      early.forEach(push);
      if (Object.keys(notifications).length > 0) await unlessAborted(signal, ended);
      return { _meta };
    } finally {
      this.#listening.delete(end);
      watch.close();
    }
  }
}
