// The requests that are the same in every revision, each checked and handed to the service.
import type { JSONRPCRequest, ServerCapabilities } from "@modelcontextprotocol/server";
import { explain, TalariaError } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { RpcError } from "../rpc-error.ts";
import type { CallContext, CallToolResult, Service } from "../service.ts";
import { unknownMethod, type Publisher } from "./messages.ts";
import { CallTool, Complete, GetPrompt, OneResource, parseAs } from "./shapes.ts";

export function capabilitiesOf(service: Service): ServerCapabilities {
  return { tools: {}, ...service.capabilities(), logging: {} };
}

/** Only the named parameters go on: `_meta` is between this client and us. */
export async function perform(
  publisher: Publisher,
  service: Service,
  { method, params }: JSONRPCRequest,
  context: CallContext,
): Promise<JsonObject> {
  function needs(capability: keyof ServerCapabilities): void {
    if (!service.capabilities()[capability]) throw unknownMethod(method);
  }

  switch (method) {
    case "tools/call": {
      const { name, arguments: args } = parseAs(CallTool, params);
      return await service.callTool(name, args ?? {}, context).catch((error: unknown) => failedCall(publisher, error));
    }
    case "tools/list":
      return { tools: service.tools() };
    case "resources/list":
    case "resources/templates/list":
      needs("resources");
      return await service.request(method, {}, context);
    case "resources/read":
      needs("resources");
      return await service.request(method, parseAs(OneResource, params), context);
    case "prompts/list":
      needs("prompts");
      return await service.request(method, {}, context);
    case "prompts/get":
      needs("prompts");
      return await service.request(method, parseAs(GetPrompt, params), context);
    case "completion/complete":
      needs("completions");
      return await service.request(method, parseAs(Complete, params), context);
    default:
      throw unknownMethod(method);
  }
}

/** Clients show a failed result to their model, but not always a protocol error. */
function failedCall({ runtime }: Publisher, error: unknown): CallToolResult {
  if (!(error instanceof TalariaError) || error instanceof RpcError) throw error;
  return { isError: true, content: [{ type: "text", text: runtime.secrets.mask(explain(error)) }] };
}
