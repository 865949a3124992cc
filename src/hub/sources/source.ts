// What the hub needs of each kind of integration.
import type { ServerCapabilities } from "@modelcontextprotocol/client";
import type { CallContext, CallToolResult, Service, Tool } from "../../mcp/service.ts";
import type { JsonObject } from "../../runtime/json.ts";

export type Kind = "mcp" | "openapi" | "graphql";

/** An MCP tool, with whatever else its source needs to make the call. */
export interface ToolDefinition extends Tool {
  /** Another name under which it is found. */
  alias?: string;
  /** The schema of what an API operation answers. */
  returns?: JsonObject;
}

/** What is known of an upstream beside its tools. */
export interface About {
  title?: string;
  capabilities?: ServerCapabilities;
  baseUrl?: string;
  /** The OAuth endpoints that an API's description names. */
  oauth?: JsonObject;
}

export interface Index {
  tools: readonly ToolDefinition[];
  about: About;
  /** The schemas that its tools refer to. */
  sharedSchemas?: Readonly<JsonObject>;
  warnings?: string[];
}

export interface Source {
  /** Asks the upstream what it offers now. */
  index(): Promise<Index>;
  /** Throws `invalid_tool_arguments` if the call could not be sent as it is. */
  check: (tool: ToolDefinition, args: JsonObject, sharedSchemas?: JsonObject) => void | Promise<void>;
  /** A tool's own failure is a result with `isError`. Failing to reach the tool throws a `TalariaError`. */
  call(tool: ToolDefinition, args: JsonObject, context: CallContext): Promise<CallToolResult>;
  /** The connection, if the upstream is an MCP server. */
  server?: Service;
  /** With `finishCalls`, the calls under way end by themselves first. It may be called again without. */
  close(options: { finishCalls: boolean }): Promise<void>;
}
