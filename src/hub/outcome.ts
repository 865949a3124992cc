// What a call comes to. Expected failures are values, under Executor's error codes where one fits.
import { RPC, RpcError } from "../mcp/rpc-error.ts";
import type { CallToolResult } from "../mcp/service.ts";
import { codeOf, explain, TalariaError } from "../runtime/errors.ts";
import { shorten } from "../runtime/text.ts";
import { apiEnvelope } from "./sources/api/result.ts";

export interface CallError {
  code: string;
  message: string;
  status?: number;
  details?: unknown;
  /** Whether the same call may succeed later. */
  retryable?: boolean;
}

export interface Failure {
  ok: false;
  error: CallError;
  /** The tool's own answer, if it ran and reported the failure itself. */
  result?: CallToolResult;
}

export type Outcome = { ok: true; result: CallToolResult } | Failure;

/** Executor's envelope, which scripts get. For an MCP tool `data` is its whole result. */
export type Envelope =
  | { ok: true; data: unknown; http?: { status: number; headers: Record<string, string> } }
  | { ok: false; error: CallError };

/** The codes of sources and logins that callers know under another name. */
const PUBLIC_CODES: Record<string, string> = {
  unavailable: "upstream_unavailable",
  timeout: "upstream_timeout",
  outcome_unknown: "upstream_outcome_unknown",
  unknown_tool: "mcp_tool_unknown",
  mcp_error: "mcp_tool_error",
  login_required: "oauth_reauth_required",
  scope_required: "oauth_scope_insufficient",
  oauth_unavailable: "oauth_refresh_failed",
  oauth_refused: "oauth_refresh_failed",
};
const RETRYABLE = new Set(["unavailable", "oauth_unavailable"]);

const NEVER_SENT = /^(unavailable|unknown_tool|tool_changed|(login|scope)_required|oauth_(unavailable|refused))$/;

/** Whether a source's failure shows that the upstream has not run the call. */
export function wasNeverSent(error: unknown): boolean {
  return NEVER_SENT.test(codeOf(error) ?? "");
}

export function failure(code: string, message: string, more: Partial<CallError> = {}): Failure {
  return { ok: false, error: { code, message, ...more } };
}

/** Rethrows a bug, and a missing capability, which is the client's protocol to hear of. */
export function failureFrom(error: unknown): Failure {
  if (!(error instanceof TalariaError)) throw error;
  if (error instanceof RpcError && error.number === RPC.missingCapability) throw error;
  const more = RETRYABLE.has(error.code) ? { retryable: true } : {};
  return failure(PUBLIC_CODES[error.code] ?? error.code, explain(error), more);
}

export function outcomeOf(result: CallToolResult): Outcome {
  if (!result.isError) return { ok: true, result };
  const envelope = apiEnvelope(result);
  if (envelope?.ok === false && envelope.error) return { ok: false, error: envelope.error, result };
  const text = result.content?.find((block) => block.type === "text")?.text ?? "The tool reported a failure.";
  return { ok: false, error: { code: "mcp_tool_error", message: shorten(text, 2000), details: result }, result };
}

/** An outcome as an MCP client gets it. The hub's own refusals carry their error under `_meta`. */
export function resultOf(outcome: Outcome): CallToolResult {
  if (outcome.ok) return outcome.result;
  const { error, result } = outcome;
  const text = `${error.code}: ${error.message}`;
  return result ?? { isError: true, content: [{ type: "text", text }], _meta: { "talaria/error": error } };
}

export function envelopeOf(outcome: Outcome): Envelope {
  if (!outcome.ok) return { ok: false, error: outcome.error };
  return apiEnvelope(outcome.result) ?? { ok: true, data: outcome.result };
}

/** The id of the approval that a call waits for, if it does. */
export function waitingApproval(outcome: Outcome): string | undefined {
  if (outcome.ok || outcome.result || outcome.error.code !== "approval_required") return undefined;
  return (outcome.error.details as { approvalId: string }).approvalId;
}
