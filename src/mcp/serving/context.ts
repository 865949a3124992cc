import type { ClientCapabilities, LoggingLevel, ProgressToken } from "@modelcontextprotocol/server";
import type { JsonObject } from "../../runtime/json.ts";
import { RPC, RpcError } from "../rpc-error.ts";
import type { AskOptions, CallContext } from "../service.ts";
import { parseAs, type Send } from "./messages.ts";

const LEVELS: LoggingLevel[] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/** A request from us to the client. */
export interface Question {
  method: "elicitation/create" | "sampling/createMessage" | "roots/list";
  params: JsonObject;
}

/** What a client asked to hear of during one request. It is read at each use, so a later round can replace its fields. */
export interface Audience {
  send?: Send;
  progressToken?: ProgressToken;
  logLevel?: LoggingLevel;
}

/** Puts a question to the client in the way of its era, and resolves to its unchecked answer. */
export type Ask = (question: Question, options?: AskOptions) => Promise<unknown>;

/** A context with a callback for each thing that this client can take. */
export function callContext(signal: AbortSignal, audience: Audience, can: ClientCapabilities, ask: Ask): CallContext {
  const context: CallContext = { signal };
  const notify = (method: string, params: JsonObject): void => audience.send?.({ jsonrpc: "2.0", method, params });

  if (audience.send && audience.progressToken !== undefined) {
    context.progress = (progress) => {
      const { progressToken } = audience;
      if (progressToken !== undefined) notify("notifications/progress", { ...progress, progressToken });
    };
  }
  if (audience.send && audience.logLevel) {
    context.log = ({ level, logger, data }) => {
      const isWanted = audience.logLevel && LEVELS.indexOf(level) >= LEVELS.indexOf(audience.logLevel);
      if (isWanted) notify("notifications/message", { level, logger, data });
    };
  }
  // An `elicitation` capability that names no mode means forms.
  if (can.elicitation && (can.elicitation.form || !can.elicitation.url)) {
    context.elicit = async (params, options) => {
      if (params.mode === "url" && !can.elicitation?.url) throw missing({ elicitation: { url: {} } });
      return parseAs("ElicitResult", await ask({ method: "elicitation/create", params }, options));
    };
  }
  if (can.sampling) {
    context.sample = async (params, options) => {
      if ((params.tools || params.toolChoice) && !can.sampling?.tools) throw missing({ sampling: { tools: {} } });
      return parseAs("CreateMessageResultWithTools", await ask({ method: "sampling/createMessage", params }, options));
    };
  }
  if (can.roots) {
    context.roots = async (options) =>
      parseAs("ListRootsResult", await ask({ method: "roots/list", params: {} }, options));
  }
  return context;
}

function missing(requiredCapabilities: ClientCapabilities): RpcError {
  const message = `This needs a client with the capability ${JSON.stringify(requiredCapabilities)}.`;
  return new RpcError(RPC.missingCapability, message, { requiredCapabilities });
}
