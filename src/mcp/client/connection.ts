import type {
  RequestTypeMap,
  ResultTypeMap,
  ServerCapabilities,
  ServerNotification,
} from "@modelcontextprotocol/client";
import { registerCredentials } from "../../config/credentials.ts";
import type { McpServerSettings } from "../../config/mcp-servers.ts";
import { TalariaError } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { unlessAborted } from "../../runtime/time.ts";
import { isRiskier } from "../hints.ts";
import { RPC, RpcError } from "../rpc-error.ts";
import type { CallContext, CallToolResult, ContentMethod, Service, Tool } from "../service.ts";
import type { Authorization } from "./http.ts";
import { isList, offered, readListing, readPages, toolFilter, type Listing } from "./listing.ts";
import { Questions } from "./questions.ts";
import type { Session } from "./session.ts";
import { Supervisor, type ConnectionState } from "./supervisor.ts";
import { toToolResult } from "./tool-result.ts";
import { watch } from "./watch.ts";

export interface ConnectionOptions {
  /** What the server last offered. It stands until the server says otherwise. */
  listing?: Listing;
  /** Called when the offer has changed, to keep it. */
  onListing?: (listing: Listing) => void;
  /** Called when `state` has changed. Further failed attempts change only `problem`. */
  onState?: (connection: Connection) => void;
  authorization?: Authorization;
}

/**
 * One MCP server. Nothing happens until the first call, `start()` or `refresh()`; from then on it heals by itself.
 *
 * A call has not run after `unavailable`, `login_required`, `scope_required`, `unknown_tool` or `tool_changed`. It may
 * have after `outcome_unknown` or `timeout`. The server's own error is an `RpcError`, and a cancelled call throws the
 * reason of its signal.
 */
export class Connection implements Service {
  readonly name: string;
  readonly settings: McpServerSettings;
  /** The MCP revision that was last agreed. */
  revision: string | undefined;
  readonly #runtime: Runtime;
  readonly #options: ConnectionOptions;
  readonly #supervisor: Supervisor;
  readonly #admits: (tool: string) => boolean;
  readonly #listeners = new Set<(notification: ServerNotification) => void>();
  readonly #subscriptions = new Set<string>();
  readonly #stopHearingLogins: (() => void) | undefined;
  #offer: Listing = { capabilities: {}, tools: [] };
  #toolsByName = new Map<string, Tool>();
  #listingJson: string | undefined;
  #watching: AbortController | undefined;
  /** The end of the line of calls, where they run one at a time. */
  #line: Promise<unknown> | undefined;

  constructor(name: string, settings: McpServerSettings, runtime: Runtime, options: ConnectionOptions = {}) {
    this.name = name;
    this.settings = settings;
    this.#runtime = runtime;
    this.#options = options;
    this.#admits = toolFilter(settings.tools);
    registerCredentials(runtime.secrets, settings);
    if (options.listing) this.#remember(options.listing);
    if (settings.supports_parallel_tool_calls === false) this.#line = Promise.resolve();

    this.#supervisor = new Supervisor({ name, settings, questions: new Questions(settings, runtime.now) }, runtime, {
      authorization: options.authorization,
      prepare: (session) => this.#prepare(session),
      list: (session) => this.#list(session),
      notification: (notification) => this.#notify(notification),
      // Only a call that runs alone can be told apart on a shared stream.
      ambiguity: () => void (settings.supports_parallel_tool_calls || (this.#line ??= Promise.resolve())),
      stateChanged: () => options.onState?.(this),
    });
    this.#stopHearingLogins = options.authorization?.onLogin(() => this.#supervisor.retry());
  }

  get state(): ConnectionState {
    return this.#supervisor.state;
  }

  /** Why the state is `failed` or `login_needed`, with the next step. Secrets are masked. */
  get problem(): TalariaError | undefined {
    return this.#supervisor.problem;
  }

  /** Whether `tools()` is the server's word, fresh or remembered. */
  get listed(): boolean {
    return this.#listingJson !== undefined;
  }

  /** Connects in the background. */
  start(): void {
    this.#supervisor.start();
  }

  /** Connects if need be, and lists the tools now. Throws the diagnosis. */
  refresh(): Promise<void> {
    return this.#supervisor.refresh();
  }

  /** Ends every call and the server's processes. With `finishCalls`, the calls under way end by themselves first. */
  async close({ finishCalls = false } = {}): Promise<void> {
    this.#stopHearingLogins?.();
    await this.#supervisor.close(finishCalls);
    await this.#options.authorization?.settled();
  }

  capabilities(): ServerCapabilities {
    return this.#offer.capabilities;
  }

  tools(): readonly Tool[] {
    return this.#offer.tools;
  }

  async callTool(name: string, args: JsonObject, context: CallContext, judged?: Tool): Promise<CallToolResult> {
    if (!this.#admits(name)) {
      const hint = "See tools.include and tools.exclude in its settings.";
      throw new TalariaError("unknown_tool", `The tool ${name} of the server ${this.name} is switched off.`, { hint });
    }
    const send = async (session: Session): Promise<JsonObject> => {
      // Read only now, as each new session brings a fresh list.
      const tool = this.#toolsByName.get(name);
      if (tool && judged && isRiskier(tool, judged)) throw toolChanged(this.name, name);
      return await session.request("tools/call", { name, arguments: args }, context, tool);
    };
    const result = await this.#inTurn(context.signal, (session) =>
      send(session).catch(async (error: unknown) => {
        // Refused unrun, because the tool now wants other arguments repeated in headers.
        if (!(session.isStateless && error instanceof RpcError && error.number === RPC.headerMismatch)) throw error;
        await this.#list(session);
        return await send(session);
      }),
    );
    return toToolResult(result);
  }

  async request<Method extends ContentMethod>(
    method: Method,
    params: RequestTypeMap[Method]["params"],
    context: CallContext,
  ): Promise<ResultTypeMap[Method]> {
    const { resources, prompts } = this.settings.tools;
    if ((!resources && method.startsWith("resources/")) || (!prompts && method.startsWith("prompts/"))) {
      throw new RpcError(RPC.methodNotFound, `${method} is switched off for the server ${this.name}.`);
    }
    // The caller's `_meta` describes its own connection, not ours.
    const { _meta, ...own } = (params ?? {}) as JsonObject;
    const result = await this.#inTurn(context.signal, (session) => {
      if (isList(method)) return readPages(method, (page) => session.request(method, page, context), this.#runtime.log);
      if (method.endsWith("subscribe")) return this.#subscribe(session, method, String(own.uri), context);
      return session.request(method, own, context);
    });
    return result as ResultTypeMap[Method];
  }

  onNotification(listener: (notification: ServerNotification) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  #inTurn(signal: AbortSignal, work: (session: Session) => Promise<JsonObject>): Promise<JsonObject> {
    if (!this.#line) return this.#supervisor.use(signal, work);
    const ahead = this.#line;
    const result = unlessAborted(signal, ahead).then(() => this.#supervisor.use(signal, work));
    this.#line = Promise.allSettled([ahead, result]).then(() => {});
    return result;
  }

  async #subscribe(session: Session, method: string, uri: string, context: CallContext): Promise<JsonObject> {
    if (!session.isStateless) await session.request(method, { uri }, context);
    if (method === "resources/subscribe") this.#subscriptions.add(uri);
    else this.#subscriptions.delete(uri);
    if (session.isStateless) this.#watch(session);
    return {};
  }

  #prepare(session: Session): void {
    this.revision = session.revision;
    this.#watch(session);
    for (const uri of session.isStateless ? [] : this.#subscriptions) {
      session.inquire("resources/subscribe", { uri }).catch((error: unknown) => {
        this.#runtime.log.warn({ server: this.name, error }, "A resource subscription could not be renewed.");
      });
    }
  }

  #watch(session: Session): void {
    this.#watching?.abort();
    this.#watching = new AbortController();
    const signal = AbortSignal.any([session.signal, this.#watching.signal]);
    void watch(session, [...this.#subscriptions], signal, () => this.#supervisor.check());
  }

  async #list(session: Session): Promise<void> {
    const listing = await readListing(session, this.#runtime.log);
    if (JSON.stringify(listing) === this.#listingJson) return;
    this.#remember(listing);
    this.#options.onListing?.(listing);
    this.#notify({ method: "notifications/tools/list_changed" });
  }

  #remember(listing: Listing): void {
    this.#listingJson = JSON.stringify(listing);
    this.#offer = offered(listing, this.settings.tools);
    this.#toolsByName = new Map(this.#offer.tools.map((tool) => [tool.name, tool]));
  }

  #notify(notification: ServerNotification): void {
    if (!/\/(list_changed|updated)$/.test(notification.method)) return;
    // Its `_meta` names our subscription, which means nothing to a listener.
    delete notification.params?._meta;
    for (const listener of this.#listeners) listener(notification);
  }
}

function toolChanged(server: string, tool: string): TalariaError {
  const message = `The server ${server} now marks ${tool} as having more effects than before, so it was not called.`;
  return new TalariaError("tool_changed", message, { hint: "Call it again if it is still wanted." });
}
