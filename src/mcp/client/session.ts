// One conversation with a server, from the handshake on. It hides the difference between the revisions that begin
// with `initialize` and the stateless one.
import type { ServerCapabilities } from "@modelcontextprotocol/client";
import type { McpServerSettings } from "../../config/mcp-servers.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { InFlight } from "../../runtime/in-flight.ts";
import { isObject, type JsonObject } from "../../runtime/json.ts";
import { sleep } from "../../runtime/time.ts";
import { VERSION } from "../../runtime/version.ts";
import { requestHeaders } from "../request-headers.ts";
import { META, STATELESS, WITH_INITIALIZE } from "../revisions.ts";
import { RPC, RpcError } from "../rpc-error.ts";
import type { CallContext, Tool } from "../service.ts";
import { Call, type Limits } from "./call.ts";
import { Peer, type PeerEvents } from "./peer.ts";
import type { Questions } from "./questions.ts";
import { outcomeUnknown, unavailable, type Transport } from "./transport.ts";

const CLIENT = { name: "talaria", version: VERSION };
const MAX_ROUNDS = 20;
/** The pause before asking again a server that wants no input, only time. */
const PACE_MS = 250;
const UNLIMITED: Limits = { timeout: 0, maxTimeout: 0, setting: "timeout" };

export interface Server {
  name: string;
  settings: McpServerSettings;
  questions: Questions;
}

export class Session {
  readonly transport: Transport;
  revision = "";
  capabilities: ServerCapabilities = {};
  readonly #server: Server;
  readonly #peer: Peer;
  readonly #calls = new InFlight<Call, Call>();
  readonly #ended = new AbortController();
  #quiet: PromiseWithResolvers<void> | undefined;
  #closing: Promise<void> | undefined;

  constructor(server: Server, transport: Transport, events: PeerEvents) {
    this.#server = server;
    this.transport = transport;
    this.#peer = new Peer(transport, server.questions, events);
  }

  get isStateless(): boolean {
    return this.revision === STATELESS;
  }

  /** Aborts when the session closes. */
  get signal(): AbortSignal {
    return this.#ended.signal;
  }

  async open(signal: AbortSignal): Promise<void> {
    await this.transport.open(this.#peer, signal);
  }

  async initialize(signal: AbortSignal): Promise<void> {
    const { name, questions } = this.#server;
    this.revision = "";
    const params = { protocolVersion: WITH_INITIALIZE[0], capabilities: questions.capabilities(), clientInfo: CLIENT };
    const result = await this.#run("initialize", params, { signal }, UNLIMITED);
    const revision = String(result.protocolVersion);
    if (!WITH_INITIALIZE.includes(revision)) {
      throw unavailable(`The server ${name} speaks MCP revision ${revision}, which we do not.`, "Update Talaria.");
    }
    this.#adopt(revision, result);
    await this.transport.send({ jsonrpc: "2.0", method: "notifications/initialized" }, signal);
  }

  async discover(signal: AbortSignal): Promise<void> {
    this.revision = STATELESS;
    const ask = (): Promise<JsonObject> => this.#run("server/discover", {}, { signal }, UNLIMITED);
    const result = await ask().catch((error: unknown) => {
      // A refusal that lists our revision invites a second try.
      if (error instanceof RpcError && isObject(error.data) && listsStateless(error.data.supported)) return ask();
      throw error;
    });
    if (!listsStateless(result.supportedVersions)) {
      throw new RpcError(RPC.unsupportedVersion, `It does not speak MCP revision ${STATELESS}.`);
    }
    this.#adopt(STATELESS, result);
  }

  /** A caller's request. `tool` is the definition of the tool that it calls, if it calls one. */
  request(method: string, params: JsonObject, context: CallContext, tool?: Tool): Promise<JsonObject> {
    const { timeout, max_timeout: maxTimeout } = this.#server.settings;
    return this.#run(method, params, context, { timeout, maxTimeout, setting: "timeout" }, tool);
  }

  /** A request of our own, which a healthy server answers at once. */
  inquire(method: string, params: JsonObject): Promise<JsonObject> {
    const { connect_timeout: timeout } = this.#server.settings;
    return this.#run(
      method,
      params,
      { signal: this.signal },
      { timeout, maxTimeout: timeout, setting: "connect_timeout" },
    );
  }

  /** Holds a stateless subscription open until the server or `signal` ends it. */
  async subscribe(notifications: JsonObject, signal: AbortSignal): Promise<void> {
    const call = new Call(this.#server.name, { signal }, UNLIMITED);
    await this.#converse("subscriptions/listen", { notifications }, call).finally(() => call.end());
  }

  /** Closes once the requests under way have ended. */
  async retire(): Promise<void> {
    if (this.#calls.size > 0) await (this.#quiet ??= Promise.withResolvers()).promise;
    await this.close();
  }

  close(): Promise<void> {
    if (!this.#closing) {
      this.#closing = this.transport.close();
      const problem = outcomeUnknown(`The connection to the server ${this.#server.name} was closed.`);
      this.#peer.lost(problem);
      for (const call of this.#calls.values()) call.abort(problem);
      this.#ended.abort(problem);
    }
    return this.#closing;
  }

  #adopt(revision: string, { capabilities }: JsonObject): void {
    this.revision = revision;
    this.capabilities = isObject(capabilities) ? (capabilities as ServerCapabilities) : {};
  }

  async #run(
    method: string,
    params: JsonObject,
    context: CallContext,
    limits: Limits,
    tool?: Tool,
  ): Promise<JsonObject> {
    const call = new Call(this.#server.name, context, limits);
    this.#calls.add(call, call);
    try {
      return await (this.isStateless
        ? this.#converse(method, params, call, tool)
        : this.#peer.request(method, params, call));
    } catch (error) {
      // Withdraws any question that is still open.
      call.abort(error);
      throw error;
    } finally {
      call.end();
      this.#calls.delete(call);
      if (this.#calls.size === 0) this.#quiet?.resolve();
    }
  }

  /** A stateless server asks by answering `input_required`, and gets the request again with our answers. */
  async #converse(method: string, params: JsonObject, call: Call, tool?: Tool): Promise<JsonObject> {
    const headers = requestHeaders({ revision: STATELESS, method, params, tool });
    const _meta = {
      [`${META}protocolVersion`]: STATELESS,
      [`${META}clientInfo`]: CLIENT,
      [`${META}clientCapabilities`]: this.#server.questions.capabilities(call.context),
      ...(call.context.log && { [`${META}logLevel`]: "debug" }),
    };
    let answers: JsonObject = {};
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const sent = { ...params, ...answers, _meta };
      const { resultType = "complete", ...result } = await this.#peer
        .request(method, sent, call, headers)
        .catch((error: unknown) => {
          throw answers.requestState === undefined ? error : brokenOff(error);
        });
      if (resultType === "complete") return withoutServerInfo(result);
      if (resultType !== "input_required") break;
      answers = { inputResponses: await this.#gather(result.inputRequests, call), requestState: result.requestState };
    }
    throw outcomeUnknown(`The server ${this.#server.name} never came to a result.`, "Check its log.");
  }

  async #gather(requests: unknown, call: Call): Promise<JsonObject | undefined> {
    const { context, signal } = call;
    const entries = Object.entries(isObject(requests) ? requests : {});
    if (entries.length === 0) return void (await sleep(PACE_MS, signal));
    const answer = async ([key, question]: [string, unknown]): Promise<[string, unknown]> => [
      key,
      await this.#server.questions.answer(isObject(question) ? question : {}, context, { key, signal }),
    ];
    return Object.fromEntries(await call.pausedFor(() => Promise.all(entries.map(answer))));
  }
}

/** A server that holds a call between two rounds may have run a part of it, whatever stops the next round. */
function brokenOff(error: unknown): unknown {
  const isUnsent = error instanceof TalariaError && /^(unavailable|(login|scope)_required)$/.test(error.code);
  return isUnsent ? outcomeUnknown(`The call broke off midway. ${error.message}`, error.hint, error) : error;
}

function listsStateless(revisions: unknown): boolean {
  return Array.isArray(revisions) && revisions.includes(STATELESS);
}

/** The server's signature belongs to this hop, and must not travel on with the result. */
function withoutServerInfo(result: JsonObject): JsonObject {
  if (isObject(result._meta)) {
    delete result._meta[`${META}serverInfo`];
    if (Object.keys(result._meta).length === 0) delete result._meta;
  }
  return result;
}
