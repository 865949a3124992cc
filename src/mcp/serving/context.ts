import type {
  ClientCapabilities,
  CreateMessageResultWithTools,
  LoggingLevel,
  ProgressToken,
} from "@modelcontextprotocol/server";
import type { JsonObject } from "../../runtime/json.ts";
import { RPC, RpcError } from "../rpc-error.ts";
import type { AskOptions, CallContext } from "../service.ts";
import type { Send } from "./messages.ts";
import { Elicited, LOG_LEVELS, parseAs, Roots, Sampled } from "./shapes.ts";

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
  const notify = (method: string, params: JsonObject): void => audience.send?.({ jsonrpc: "2.0", method, params });

  const progress: CallContext["progress"] = (update) => {
    const { progressToken } = audience;
    if (progressToken !== undefined) notify("notifications/progress", { ...update, progressToken });
  };
  const log: CallContext["log"] = ({ level, logger, data }) => {
    const isWanted = audience.logLevel && LOG_LEVELS.indexOf(level) >= LOG_LEVELS.indexOf(audience.logLevel);
    if (isWanted) notify("notifications/message", { level, logger, data });
  };
  const elicit: CallContext["elicit"] = async (params, options) => {
    if (params.mode === "url" && !can.elicitation?.url) throw missing({ elicitation: { url: {} } });
    return parseAs(Elicited, await ask({ method: "elicitation/create", params }, options));
  };
  const sample: CallContext["sample"] = async (params, options) => {
    if ((params.tools || params.toolChoice) && !can.sampling?.tools) throw missing({ sampling: { tools: {} } });
    const answer = await ask({ method: "sampling/createMessage", params }, options);
    return parseAs(Sampled, answer) as CreateMessageResultWithTools;
  };
  const roots: CallContext["roots"] = async (options) =>
    parseAs(Roots, await ask({ method: "roots/list", params: {} }, options));

  // An `elicitation` capability that names no mode means forms.
  const takesForms = can.elicitation && (can.elicitation.form || !can.elicitation.url);
  return {
    signal,
    progress: audience.send && audience.progressToken !== undefined ? progress : undefined,
    log: audience.send && audience.logLevel ? log : undefined,
    elicit: takesForms ? elicit : undefined,
    sample: can.sampling ? sample : undefined,
    roots: can.roots ? roots : undefined,
  };
}

function missing(requiredCapabilities: ClientCapabilities): RpcError {
  const message = `This needs a client with the capability ${JSON.stringify(requiredCapabilities)}.`;
  return new RpcError(RPC.missingCapability, message, { requiredCapabilities });
}
