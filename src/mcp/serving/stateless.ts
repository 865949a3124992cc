import {
  PROTOCOL_VERSION_META_KEY,
  SERVER_INFO_META_KEY,
  SUBSCRIPTION_ID_META_KEY,
  type JSONRPCNotification,
  type JSONRPCRequest,
  type JSONRPCResponse,
} from "@modelcontextprotocol/server";
import type { JsonObject } from "../../runtime/json.ts";
import { unlessAborted } from "../../runtime/time.ts";
import { RPC, RpcError } from "../rpc-error.ts";
import type { Service } from "../service.ts";
import { parseAs, respond, type Exchange, type Publisher } from "./messages.ts";
import { capabilitiesOf, perform } from "./methods.ts";
import { Rounds } from "./rounds.ts";
import { announcedLists, Watch } from "./watch.ts";

const REVISION = "2026-07-28";
const CACHEABLE = /\/list$|^resources\/read$|^server\/discover$/;
/** What a caller may see can change at any time, and is that caller's alone. */
const NOT_CACHED = { ttlMs: 0, cacheScope: "private" };

/** Who makes a request, and what they may use. Whatever is kept between requests is bound to `caller`. */
export interface Access {
  caller: string;
  service: Service;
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
        _meta: { ...(result._meta as JsonObject), [SERVER_INFO_META_KEY]: this.#publisher.info },
      };
    });
  }

  close(): void {
    this.rounds.held.close();
    for (const end of this.#listening) end();
  }

  async #result({ caller, service }: Access, request: JSONRPCRequest, exchange: Exchange): Promise<JsonObject> {
    const requested = request.params?._meta?.[PROTOCOL_VERSION_META_KEY];
    if (requested !== REVISION) {
      const message = `Revisions other than ${REVISION} start with an initialize request.`;
      throw new RpcError(RPC.unsupportedVersion, message, { supported: [REVISION], requested });
    }
    switch (request.method) {
      case "server/discover":
        return { supportedVersions: [REVISION], capabilities: capabilitiesOf(service) };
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
    const wanted = parseAs("SubscriptionFilter", params?.notifications);
    const _meta = { [SUBSCRIPTION_ID_META_KEY]: id };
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
