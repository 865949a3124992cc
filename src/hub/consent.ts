// How an `ask` is answered: by a grant, by an approval that a person has settled, or by asking now.
import { approvalRequest, decisionIn } from "../mcp/governance.ts";
import type { CallContext } from "../mcp/service.ts";
import { codeOf } from "../runtime/errors.ts";
import type { JsonObject } from "../runtime/json.ts";
import type { StoredApproval } from "./approvals.ts";
import type { CallParts } from "./call.ts";
import { isGranted, type Use } from "./grants.ts";
import { failure, type Failure } from "./outcome.ts";

export type Consent = { ok: true; verdict: "granted" | "approved"; approval?: StoredApproval } | Failure;

export interface Question {
  use: Use;
  args: JsonObject;
  lifetimeMs: number;
}

/** A client that cannot be asked gets `approval_required` at once, and finds the answer when it calls again. */
export async function seekConsent(parts: CallParts, question: Question, context: CallContext): Promise<Consent> {
  const { approvals } = parts;
  const { use, args, lifetimeMs } = question;
  let approval = await approvals.find(use, args);
  // An old refusal does not answer a new call, and a client that can ask need not first hear of an expiry.
  const isPast = approval !== undefined && approval.expiresAt <= parts.runtime.now();
  if (approval && isPast && (approval.status === "denied" || context.elicit)) {
    await approvals.take(approval);
    approval = undefined;
  }
  const isAnswered = approval?.status === "approved" || approval?.status === "denied";
  if (!isAnswered && (await isGranted(parts.store.db, use))) {
    if (approval) await approvals.withdraw(approval);
    return { ok: true, verdict: "granted" };
  }

  approval ??= await approvals.open(use, args, lifetimeMs);
  if (approval.status === "pending" && context.elicit) {
    await askClient(parts, approval, context);
    context.signal.throwIfAborted();
    approval = await approvals.get(approval.id);
    if (!approval)
      return failure("approval_withdrawn", `The approval for ${use.path} was withdrawn, so the call was not made.`);
  }
  if (approval.status === "pending") return waiting(approval, approvals.linkTo(approval.id));

  const details = { approvalId: approval.id };
  const isOurs = await approvals.take(approval);
  if (approval.status === "denied") {
    return failure("approval_denied", `A person denied the call to ${use.path}. Do not try it again unasked.`, {
      details,
    });
  }
  if (approval.status === "expired") {
    const message = `The approval for ${use.path} expired, so the call was not made. Calling again asks again.`;
    return failure("approval_expired", message, { details });
  }
  if (isOurs) return { ok: true, verdict: "approved", approval };
  const message = `The approval for ${use.path} went to an identical call made at the same time, so this one was not made.`;
  return failure("approval_used", message, { details });
}

/** Ends when the client answers, or when the approval is settled elsewhere or expires. */
async function askClient(parts: CallParts, approval: StoredApproval, context: CallContext): Promise<void> {
  const over = new AbortController();
  const signal = AbortSignal.any([over.signal, context.signal]);
  const { id, tool, expiresAt } = approval;
  const options = { signal, key: `approval-${id}`, repeatable: true };
  try {
    const answer = await Promise.race([
      context.elicit?.(approvalRequest({ id, tool, arguments: approval.arguments, expiresAt }), options),
      parts.approvals.wait(approval, signal),
    ]);
    const decision = answer && decisionIn(answer);
    if (decision) await parts.approvals.settle(id, decision, `a person at ${approval.caller.name}`);
  } catch (error) {
    // The approval stays as it is, and can still be settled in another way.
    const wasTooLate = codeOf(error)?.startsWith("approval_");
    if (!wasTooLate && !signal.aborted) parts.runtime.log.warn({ tool, error }, "The client could not be asked.");
  } finally {
    over.abort();
  }
}

function waiting({ id, tool, expiresAt }: StoredApproval, url: string | undefined): Failure {
  const ways = `${url ? `open ${url} or ` : ""}run "talaria hub approvals approve ${id}"`;
  const message = `${tool} needs a person's approval, and was not called. The owner can ${ways}. After that, call it again with the same arguments.`;
  return failure("approval_required", message, { details: { approvalId: id, approvalUrl: url, expiresAt } });
}
