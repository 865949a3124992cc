// The hub's own tools, through which the `search` and `code` modes reach those of a toolkit.
import type { CallContext, CallToolResult, Tool } from "../../mcp/service.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { shorten } from "../../runtime/text.ts";
import type { Caller } from "../caller.ts";
import { failure, failureFrom, resultOf } from "../outcome.ts";
import type { Toolkit } from "../toolkit.ts";
import type { Surface } from "./surface.ts";

const MAX_NAMED = 50;

export interface OwnTool {
  tool: Tool;
  run(args: JsonObject, caller: Caller, context: CallContext): Promise<CallToolResult>;
}

export function surfaceOf(own: OwnTool[]): Surface {
  const byName = new Map(own.map((each) => [each.tool.name, each]));
  return {
    tools: own.map(({ tool }) => tool),
    async callTool(name, args, caller, context) {
      const found = byName.get(name);
      if (!found) {
        const message = `There is no tool ${shorten(name, 100)}. Use one of: ${[...byName.keys()].join(", ")}.`;
        return resultOf(failure("tool_not_found", message));
      }
      try {
        return await found.run(args, caller, context);
      } catch (error) {
        context.signal.throwIfAborted();
        return resultOf(failureFrom(error));
      }
    },
  };
}

/** For a tool that can call any other. Clients repeat read-only calls freely, so it is one only if they all are. */
export function reachOf(toolkit: Toolkit): Tool["annotations"] {
  return { readOnlyHint: toolkit.walk((tool) => !tool.readOnly).next().done };
}

/** A sentence that tells a model what there is to find. */
export function integrationsLine(toolkit: Toolkit): string {
  const names = [...toolkit.sources()].map(({ name }) => name).sort();
  const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : "";
  return `Integrations: ${names.slice(0, MAX_NAMED).join(", ") || "none"}${more}.`;
}
