// In 2026-07-28 a server sends no requests. It ends a round with its questions, and the client calls again with the
// answers. The service knows nothing of that: its call is held between the rounds, waiting in `elicit` or `sample`.
import type { ClientCapabilities, JSONRPCRequest, LoggingLevel } from "@modelcontextprotocol/server";
import { canonicalJson, isObject, type JsonObject } from "../../runtime/json.ts";
import { unlessAborted } from "../../runtime/time.ts";
import { RPC, RpcError } from "../rpc-error.ts";
import type { AskOptions, CallContext } from "../service.ts";
import { callContext, type Audience, type Question } from "./context.ts";
import { Leases, type Leased } from "./leases.ts";
import type { Exchange } from "./messages.ts";
import { CAPABILITIES_KEY, LOG_LEVEL_KEY } from "./shapes.ts";

const MAY_ASK = new Set(["tools/call", "prompts/get", "resources/read"]);
const HELD = { idleMs: 60 * 60_000, perCaller: 200 };

type Work = (context: CallContext) => Promise<JsonObject>;

export class Rounds {
  /** The calls that wait for their next round. */
  readonly held = new Leases<Call>(HELD);

  /** Starts the work of a request, or goes on with it. Resolves to its result, or to the questions that it waits on. */
  async run(caller: string, request: JSONRPCRequest, exchange: Exchange, work: Work): Promise<JsonObject> {
    const { requestState, inputResponses: answers = {} } = request.params ?? {};
    if (!isObject(answers) || !Object.values(answers).every(isObject)) {
      throw new RpcError(RPC.invalidParams, "inputResponses must be an object of results.");
    }
    const call = this.#resume(caller, request, requestState) ?? new Call(request, work);
    const result = await call.round(request, answers, exchange);
    if (result?.isError && call.deferred) return { resultType: "input_required", inputRequests: call.deferred };
    if (result) return { ...result, resultType: "complete" };
    return { resultType: "input_required", inputRequests: call.questions(), requestState: this.held.add(caller, call) };
  }

  #resume(caller: string, request: JSONRPCRequest, state: unknown): Call | undefined {
    if (state === undefined) return undefined;
    if (typeof state === "string") {
      const held = this.held.use(caller, state);
      if (held && subjectOf(held.request) === subjectOf(request)) return this.held.take(caller, state);
    }
    throw new RpcError(RPC.invalidParams, "This requestState has expired, or is not of this request. Call again.");
  }
}

function subjectOf({ method, params }: JSONRPCRequest): string {
  return canonicalJson([method, params?.name, params?.uri, params?.arguments ?? {}]);
}

class Call implements Leased {
  readonly request: JSONRPCRequest;
  /** A repeatable question, for which nothing is held: the next round starts the work afresh, with the answer. */
  deferred: Record<string, Question> | undefined;
  readonly #work: Work;
  readonly #controller = new AbortController();
  readonly #audience: Audience = {};
  readonly #open = new Map<string, { question: Question; resolve: (answer: unknown) => void }>();
  /** Answers that came with the first round, for questions yet to be asked. */
  #early: JsonObject = {};
  #outcome: Promise<JsonObject> | undefined;
  #endRound: ((result: undefined) => void) | undefined;
  #asked = 0;

  constructor(request: JSONRPCRequest, work: Work) {
    this.request = request;
    this.#work = work;
  }

  /** The result, or undefined if the work waits for answers. A client that leaves during a round cancels the call. */
  async round(request: JSONRPCRequest, answers: JsonObject, exchange: Exchange): Promise<JsonObject | undefined> {
    const meta = request.params?._meta ?? {};
    this.#audience.send = exchange.send;
    this.#audience.progressToken = meta.progressToken;
    this.#audience.logLevel = meta[LOG_LEVEL_KEY] as LoggingLevel | undefined;
    for (const [key, { resolve }] of this.#open) {
      if (!Object.hasOwn(answers, key)) continue;
      this.#open.delete(key);
      resolve(answers[key]);
    }

    const cancel = (): void => this.close();
    exchange.signal.addEventListener("abort", cancel);
    try {
      return await new Promise((resolve, reject) => {
        this.#endRound = resolve;
        if (this.#open.size > 0) this.#askSoon();
        this.#outcome ??= this.#start(meta[CAPABILITIES_KEY] as ClientCapabilities, answers);
        this.#outcome.then(resolve, reject);
      });
    } finally {
      exchange.signal.removeEventListener("abort", cancel);
      this.#audience.send = undefined;
    }
  }

  questions(): Record<string, Question> {
    return Object.fromEntries(this.#open.entries().map(([key, { question }]) => [key, question]));
  }

  isBusy(): boolean {
    return false;
  }

  close(): void {
    this.#controller.abort();
  }

  /** Questions that are asked together leave in one round. */
  #askSoon(): void {
    setImmediate(() => this.#open.size > 0 && this.#endRound?.(undefined));
  }

  #start(capabilities: ClientCapabilities, answers: JsonObject): Promise<JsonObject> {
    this.#early = answers;
    const can = MAY_ASK.has(this.request.method) ? capabilities : {};
    return this.#work(callContext(this.#controller.signal, this.#audience, can, (...asked) => this.#ask(...asked)));
  }

  async #ask(question: Question, { key: wanted, signal, repeatable }: AskOptions = {}): Promise<unknown> {
    this.#asked++;
    this.deferred = undefined;
    if (wanted !== undefined && Object.hasOwn(this.#early, wanted)) {
      const { [wanted]: answer, ...others } = this.#early;
      this.#early = others;
      return answer;
    }
    if (wanted !== undefined && repeatable && this.#asked === 1) {
      this.deferred = { [wanted]: question };
      return { action: "cancel" };
    }
    const key = wanted === undefined || this.#open.has(wanted) ? `talaria-input-${this.#asked}` : wanted;
    const { promise, resolve } = Promise.withResolvers<unknown>();
    this.#open.set(key, { question, resolve });
    this.#askSoon();
    const ended = signal ? AbortSignal.any([this.#controller.signal, signal]) : this.#controller.signal;
    return await unlessAborted(ended, promise).finally(() => this.#open.delete(key));
  }
}
