// The one shape of "something that offers MCP tools". A connected server has it, a hub toolkit has it, and serving
// publishes any of them, so each can stand in front of another. Importing this file loads no part of the MCP SDK.
import type {
  CallToolResult,
  CreateMessageRequestParams,
  CreateMessageResultWithTools,
  ElicitRequestParams,
  ElicitResult,
  ListRootsResult,
  LoggingMessageNotificationParams,
  Progress,
  RequestTypeMap,
  ResultTypeMap,
  ServerCapabilities,
  ServerNotification,
  Tool,
} from "@modelcontextprotocol/client";
import type { JsonObject } from "../runtime/json.ts";

export type { CallToolResult, ElicitRequestParams, ElicitResult, Tool };

export interface AskOptions {
  /** The name that an upstream server gave this input request, which is then kept on the way to the client. */
  key?: string;
  /**
   * Left unanswered, this elicitation ends its call as a failure with no effect, and the same call asks it again under
   * the same `key`. A stateless client's answer then needs nothing kept in memory, and counts after a restart too.
   */
  repeatable?: boolean;
  /** Withdraws the question. */
  signal?: AbortSignal;
}

/** The way back to whoever made a request. A callback is absent when that caller cannot take it. */
export interface CallContext {
  signal: AbortSignal;
  progress?: (progress: Progress) => void;
  log?: (entry: LoggingMessageNotificationParams) => void;
  elicit?: (request: ElicitRequestParams, options?: AskOptions) => Promise<ElicitResult>;
  sample?: (request: CreateMessageRequestParams, options?: AskOptions) => Promise<CreateMessageResultWithTools>;
  roots?: (options?: AskOptions) => Promise<ListRootsResult>;
}

/** What a server offers beside tools. */
export type ContentMethod =
  | "resources/list"
  | "resources/templates/list"
  | "resources/read"
  | "resources/subscribe"
  | "resources/unsubscribe"
  | "prompts/list"
  | "prompts/get"
  | "completion/complete";

export interface Service {
  /** As last known. Never waits. */
  capabilities(): ServerCapabilities;
  /** As last known. Never waits, and stays the same array until the list changes. */
  tools(): readonly Tool[];
  /**
   * A tool's own failure is a result with `isError`. Failing to reach the tool throws a `TalariaError`. `judged` is the
   * definition on which the caller based its verdict: if the tool proves riskier, this throws `tool_changed` unrun.
   */
  callTool(name: string, args: JsonObject, context: CallContext, judged?: Tool): Promise<CallToolResult>;
  /** A list comes whole, with no cursor. Serving subscribes once for each client, and later unsubscribes as often. */
  request<Method extends ContentMethod>(
    method: Method,
    params: RequestTypeMap[Method]["params"],
    context: CallContext,
  ): Promise<ResultTypeMap[Method]>;
  /** List changes and resource updates. Returns a function that stops listening. */
  onNotification(listener: (notification: ServerNotification) => void): () => void;
}
