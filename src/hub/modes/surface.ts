import type { CallContext, CallToolResult, Tool } from "../../mcp/service.ts";
import type { JsonObject } from "../../runtime/json.ts";
import type { Caller } from "../caller.ts";

/** What a mode shows of a toolkit. One serves every caller, and a new one is made when the hub changes. */
export interface Surface {
  tools: readonly Tool[];
  /** Every failure of a call, an unknown name included, is a result with `isError`. */
  callTool(name: string, args: JsonObject, caller: Caller, context: CallContext): Promise<CallToolResult>;
}
