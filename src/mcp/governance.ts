// How a hub and a gateway agree that a person is asked once per action. It is plain MCP: a capability, and an
// elicitation that any client can show.
import type { ServerCapabilities } from "@modelcontextprotocol/client";
import { isObject, type JsonObject } from "../runtime/json.ts";
import type { CallContext, ElicitRequestParams, ElicitResult } from "./service.ts";

const GOVERNS = "talaria/governs";
const APPROVAL = "talaria/approval";

export type Decision = "once" | "always" | "deny";

/** An action that waits for a person. Until it is decided, calling again with the same arguments repeats nothing. */
export interface Approval {
  id: string;
  /** The tool's path in the hub. */
  tool: string;
  arguments: JsonObject;
  expiresAt: number;
}

/** Declared by a server that gives each of its tools a verdict itself. */
export const GOVERNING: ServerCapabilities = { experimental: { [GOVERNS]: {} } };

export function governs(capabilities: ServerCapabilities): boolean {
  return capabilities.experimental?.[GOVERNS] !== undefined;
}

export function approvalRequest(approval: Approval): ElicitRequestParams {
  return {
    mode: "form",
    message: `Allow ${approval.tool} with these arguments?\n${JSON.stringify(approval.arguments, null, 2)}`,
    requestedSchema: {
      type: "object",
      properties: { decision: { type: "string", title: "Allow", enum: ["once", "always", "deny"], default: "once" } },
    },
    _meta: { [APPROVAL]: approval },
  };
}

/** The approval that an elicitation asks for, if it is one. */
export function approvalIn(request: ElicitRequestParams): Approval | undefined {
  const approval = request._meta?.[APPROVAL];
  const isWhole = isObject(approval) && typeof approval.id === "string" && typeof approval.tool === "string";
  return isWhole && isObject(approval.arguments) ? (approval as unknown as Approval) : undefined;
}

/**
 * The context for a hub's upstream. One that is itself a hub asks for approvals too, and these are put under its name,
 * so that a person's answer is never taken for one about another integration's tool.
 */
export function withApprovalsUnder(integration: string, context: CallContext): CallContext {
  const { elicit } = context;
  if (!elicit) return context;
  return {
    ...context,
    elicit(request, options) {
      const approval = approvalIn(request);
      return elicit(
        approval ? approvalRequest({ ...approval, tool: `${integration}.${approval.tool}` }) : request,
        options,
      );
    },
  };
}

/** Undefined means that nobody answered, and the approval stays open. */
export function approvalAnswer(decision: Decision | undefined): ElicitResult {
  if (decision === undefined) return { action: "cancel" };
  return decision === "deny" ? { action: "decline" } : { action: "accept", content: { decision } };
}

export function decisionIn({ action, content }: ElicitResult): Decision | undefined {
  if (action === "cancel") return undefined;
  const decision = action === "accept" ? (content?.decision ?? "once") : "deny";
  return decision === "once" || decision === "always" ? decision : "deny";
}
