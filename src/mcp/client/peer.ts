// JSON-RPC over one transport: pairs answers with requests, and hands what the server sends to the call it is about.
import type { LoggingMessageNotificationParams, Progress, ServerNotification } from "@modelcontextprotocol/client";
import { explain, type TalariaError } from "../../runtime/errors.ts";
import { InFlight } from "../../runtime/in-flight.ts";
import { isObject, type JsonObject } from "../../runtime/json.ts";
import { RPC, RpcError } from "../rpc-error.ts";
import type { Call } from "./call.ts";
import type { Questions } from "./questions.ts";
import { toRpcError, unavailable, type Outgoing, type Receiver, type Transport } from "./transport.ts";

/** The requests that do a caller's work, during which a server may report and ask. */
const WORK = new Set(["tools/call", "prompts/get", "resources/read"]);
/** How long a server is taken to go on with a request that we cancelled. */
const ABANDONED_MS = 60_000;
const NOTICE_MS = 10_000;

export interface PeerEvents {
  notification(notification: ServerNotification): void;
  /** The server asked a question that could belong to several calls. */
  ambiguity(): void;
  lost(problem: TalariaError): void;
}

interface Pending {
  call: Call;
  isWork: boolean;
  resolve(result: JsonObject): void;
  reject(error: unknown): void;
}

export class Peer implements Receiver {
  readonly #transport: Transport;
  readonly #questions: Questions;
  readonly #events: PeerEvents;
  readonly #pending = new InFlight<unknown, Pending>();
  readonly #abandoned = new Set<unknown>();
  /** The server's open questions, by their id. */
  readonly #asked = new Map<unknown, AbortController>();
  #lastId = 0;
  #problem: TalariaError | undefined;

  constructor(transport: Transport, questions: Questions, events: PeerEvents) {
    this.#transport = transport;
    this.#questions = questions;
    this.#events = events;
  }

  /** One round trip. `headers` marks a request of the stateless revision, which over HTTP is cancelled by hanging up. */
  async request(method: string, params: JsonObject, call: Call, headers?: Record<string, string>): Promise<JsonObject> {
    call.signal.throwIfAborted();
    if (this.#problem) throw unavailable(this.#problem.message, this.#problem.hint);
    const id = ++this.#lastId;
    const isWork = WORK.has(method);
    const { promise, resolve, reject } = Promise.withResolvers<JsonObject>();
    const abandon = (): void => {
      reject(call.signal.reason);
      if (this.#problem || method === "initialize" || (headers && this.#transport.hasStreams)) return;
      this.#tell({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: id } });
      if (!isWork) return;
      this.#abandoned.add(id);
      setTimeout(() => this.#abandoned.delete(id), ABANDONED_MS).unref();
    };
    this.#pending.add(id, { call, isWork, resolve, reject });
    call.signal.addEventListener("abort", abandon);
    const sent = isWork ? { ...params, _meta: { ...(params._meta as JsonObject), progressToken: id } } : params;
    this.#transport.send({ jsonrpc: "2.0", id, method, params: sent }, call.signal, headers).catch(reject);
    try {
      return await promise;
    } finally {
      this.#pending.delete(id);
      call.signal.removeEventListener("abort", abandon);
    }
  }

  receive(message: JsonObject, during?: unknown): void {
    if (typeof message.method !== "string") this.#settle(message);
    else if (message.id === undefined) this.#notice(message, during);
    else void this.#respond(message, during);
  }

  lost(problem: TalariaError): void {
    if (this.#problem) return;
    this.#problem = problem;
    for (const { call } of this.#pending.values()) call.abort(problem);
    this.#events.lost(problem);
  }

  #settle({ id, result, error }: JsonObject): void {
    const pending = this.#pending.get(id);
    if (!pending) this.#abandoned.delete(id);
    else if (isObject(error)) pending.reject(toRpcError(error));
    else if (isObject(result)) pending.resolve(result);
    else pending.reject(new RpcError(RPC.internal, "The server's answer holds neither a result nor an error."));
    this.#pending.delete(id);
  }

  #notice(message: JsonObject, during: unknown): void {
    const params = isObject(message.params) ? message.params : {};
    if (message.method === "notifications/progress") {
      const { progressToken, ...progress } = params;
      const call = this.#pending.get(progressToken)?.call;
      call?.extend();
      if (typeof progress.progress === "number") call?.context.progress?.(progress as Progress);
    } else if (message.method === "notifications/message") {
      this.#callBehind(during)?.context.log?.(params as LoggingMessageNotificationParams);
    } else if (message.method === "notifications/cancelled") {
      this.#asked.get(params.requestId)?.abort();
    } else {
      this.#events.notification({ method: message.method, params } as ServerNotification);
    }
  }

  async #respond(question: JsonObject, during: unknown): Promise<void> {
    const { id } = question;
    const withdrawn = new AbortController();
    this.#asked.set(id, withdrawn);
    try {
      const result = question.method === "ping" ? {} : await this.#ask(question, during, withdrawn.signal);
      this.#tell({ jsonrpc: "2.0", id, result });
    } catch (error) {
      const code = error instanceof RpcError ? error.number : RPC.internal;
      if (!withdrawn.signal.aborted) this.#tell({ jsonrpc: "2.0", id, error: { code, message: explain(error) } });
    } finally {
      this.#asked.delete(id);
    }
  }

  #ask(question: JsonObject, during: unknown, withdrawn: AbortSignal): Promise<unknown> {
    const call = this.#callBehind(during);
    if (call) {
      const signal = AbortSignal.any([withdrawn, call.signal]);
      return call.pausedFor(() => this.#questions.answer(question, call.context, { signal }));
    }
    const working = this.#working().length;
    if (during !== undefined || working === 0)
      return this.#questions.answer(question, { signal: withdrawn }, { signal: withdrawn });
    if (working > 1) this.#events.ambiguity();
    throw new RpcError(
      RPC.refused,
      "Several calls were under way, and nothing tells which one asks. Try the call again.",
    );
  }

  /** On a shared stream nothing ties a message to a request, so it has a caller only when no other could be meant. */
  #callBehind(during: unknown): Call | undefined {
    if (during !== undefined) return this.#pending.get(during)?.call;
    const working = this.#working();
    return working.length === 1 && this.#abandoned.size === 0 ? working[0]?.call : undefined;
  }

  #working(): Pending[] {
    return this.#pending.values().filter(({ isWork }) => isWork);
  }

  /** For messages that nobody waits on. If one is lost, the request that it concerns runs into its own timeout. */
  #tell(message: Outgoing): void {
    if (!this.#problem) this.#transport.send(message, AbortSignal.timeout(NOTICE_MS)).catch(() => {});
  }
}
