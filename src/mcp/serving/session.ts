import type {
  ClientCapabilities,
  JSONRPCMessage,
  JSONRPCRequest,
  JSONRPCResponse,
  LoggingLevel,
  RequestId,
} from "@modelcontextprotocol/server";
import { TalariaError } from "../../runtime/errors.ts";
import { InFlight } from "../../runtime/in-flight.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { unlessAborted } from "../../runtime/time.ts";
import { WITH_INITIALIZE } from "../revisions.ts";
import type { AskOptions, Service } from "../service.ts";
import { callContext, type Ask, type Question } from "./context.ts";
import { respond, unknownMethod, type Exchange, type Publisher, type Send } from "./messages.ts";
import { capabilitiesOf, perform } from "./methods.ts";
import { forRevision } from "./older.ts";
import { Initialize, OneResource, parseAs, SetLevel } from "./shapes.ts";
import { announcedLists, Watch } from "./watch.ts";

const ALL_LISTS = { toolsListChanged: true, promptsListChanged: true, resourcesListChanged: true };

/** One client of a revision up to 2025-11-25: what it said in `initialize`, and the requests open in each direction. */
export class Session {
  readonly #publisher: Publisher;
  readonly #service: Service;
  readonly #push: Send;
  readonly #running = new InFlight<RequestId, AbortController>();
  readonly #asked = new Map<RequestId, (response: JSONRPCResponse) => void>();
  #revision = WITH_INITIALIZE[0];
  #capabilities: ClientCapabilities = {};
  #logLevel: LoggingLevel = "info";
  #watch: Watch | undefined;
  #nextId = 1;

  /** `push` carries what belongs to no request. */
  constructor(publisher: Publisher, service: Service, push: Send) {
    this.#publisher = publisher;
    this.#service = service;
    this.#push = push;
  }

  /** Resolves to the answer, if one is due. */
  async receive(message: JSONRPCMessage, exchange: Exchange): Promise<JSONRPCResponse | undefined> {
    if (!("method" in message)) {
      this.#asked.get(message.id ?? "")?.(message);
    } else if ("id" in message) {
      return await this.cancellable(message.id, (call) =>
        respond(this.#publisher, message.id, call.signal, () => this.#answer(message, exchange, call)),
      );
    } else if (message.method === "notifications/cancelled") {
      this.#running.get(message.params?.requestId as RequestId)?.abort();
    }
    return undefined;
  }

  /** Runs work that the client can cancel by the id of its request. */
  async cancellable<T>(id: RequestId, work: (call: AbortController) => Promise<T>): Promise<T> {
    const call = new AbortController();
    this.#running.add(id, call);
    try {
      return await work(call);
    } finally {
      this.#running.delete(id);
    }
  }

  isBusy(): boolean {
    return this.#running.size > 0;
  }

  close(): void {
    this.#watch?.close();
    for (const call of this.#running.values()) call.abort();
  }

  async #answer(request: JSONRPCRequest, exchange: Exchange, call: AbortController): Promise<JsonObject> {
    const { method, params } = request;
    switch (method) {
      case "initialize":
        return this.#initialize(params);
      case "ping":
        return {};
      case "logging/setLevel":
        this.#logLevel = parseAs(SetLevel, params).level;
        return {};
      case "resources/subscribe":
      case "resources/unsubscribe": {
        if (!this.#watch || !this.#service.capabilities().resources?.subscribe) throw unknownMethod(method);
        const { uri } = parseAs(OneResource, params);
        await (method === "resources/subscribe" ? this.#watch.subscribe(uri) : this.#watch.unsubscribe(uri));
        return {};
      }
    }
    const { send } = exchange;
    const audience = { send, progressToken: params?._meta?.progressToken, logLevel: this.#logLevel };
    const ask: Ask = (question, options) => this.#ask(question, options, exchange, call);
    const context = callContext(call.signal, audience, send ? this.#capabilities : {}, ask);
    return forRevision(this.#revision, method, await perform(this.#publisher, this.#service, request, context));
  }

  #initialize(params: unknown): JsonObject {
    const { protocolVersion, capabilities } = parseAs(Initialize, params);
    if (WITH_INITIALIZE.includes(protocolVersion)) this.#revision = protocolVersion;
    this.#capabilities = capabilities;
    this.#watch ??= new Watch(this.#service, announcedLists(this.#service, ALL_LISTS), this.#push);
    return {
      protocolVersion: this.#revision,
      capabilities: capabilitiesOf(this.#service),
      serverInfo: this.#publisher.info,
    };
  }

  /** In these revisions a lost connection cancels nothing, except a call that cannot go on without its client. */
  async #ask(
    question: Question,
    options: AskOptions = {},
    exchange: Exchange,
    call: AbortController,
  ): Promise<unknown> {
    const id = this.#nextId++;
    const { promise, resolve } = Promise.withResolvers<JSONRPCResponse>();
    this.#asked.set(id, resolve);
    exchange.send?.({ jsonrpc: "2.0", id, ...question });
    const ended = AbortSignal.any([call.signal, exchange.signal, options.signal ?? call.signal]);
    const response = await unlessAborted(ended, promise)
      .catch((reason: unknown) => {
        exchange.send?.({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: id } });
        if (exchange.signal.aborted) call.abort();
        throw reason;
      })
      .finally(() => this.#asked.delete(id));
    if ("result" in response) return response.result;
    throw new TalariaError("client_refused", `The client refused ${question.method}: ${response.error.message}`);
  }
}
