// The path of every call: membership, verdict, arguments, rate, a person's consent, audit, upstream, masking.
import type { CallContext } from "../mcp/service.ts";
import { RpcError } from "../mcp/rpc-error.ts";
import { codeOf } from "../runtime/errors.ts";
import type { JsonObject } from "../runtime/json.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Secrets } from "../runtime/secrets.ts";
import type { Approvals } from "./approvals.ts";
import type { Audit, AuditEntry } from "./audit.ts";
import type { Caller } from "./caller.ts";
import { seekConsent, type Consent, type Question } from "./consent.ts";
import { failure, failureFrom, outcomeOf, wasNeverSent, type Failure, type Outcome } from "./outcome.ts";
import { decide, fitsArguments, nameOfRule, type PlacedRule, type Verdict } from "./policy.ts";
import type { Rates } from "./rates.ts";
import type { HubStore } from "./schema.ts";
import type { Member, Toolkit } from "./toolkit.ts";

export interface CallParts {
  runtime: Runtime;
  store: HubStore;
  audit: Audit;
  approvals: Approvals;
  rates: Rates;
}

interface Call {
  toolkit: Toolkit;
  path: string;
  args: JsonObject;
  caller: Caller;
}

interface Admitted {
  ok: true;
  tool: Member;
  verdict: Verdict;
  /** The rules that fit this call's arguments. */
  rules: PlacedRule[];
}

export async function governedCall(parts: CallParts, call: Call, context: CallContext): Promise<Outcome> {
  const { audit, runtime } = parts;
  const { path, caller, toolkit, args } = call;
  const entry = audit.begin({ event: "call", path, caller, toolkit: toolkit.name, arguments: args });
  const started = performance.now();
  try {
    const outcome = await attempt(parts, call, entry, context)
      .catch((error: unknown) => {
        // The stored tool was out of date, and no longer is.
        if (codeOf(error) === "tool_changed") return attempt(parts, call, entry, context);
        throw error;
      })
      .catch((error: unknown) => {
        context.signal.throwIfAborted();
        return failureFrom(error);
      });
    entry.outcome = outcome.ok ? "ok" : outcome.error.code;
    // What a tool answers is not kept, its own errors included.
    if (!outcome.ok && !outcome.result) entry.detail = outcome.error.message;
    return outcome.result ? outcome : runtime.secrets.maskJson(outcome);
  } catch (error) {
    entry.outcome = context.signal.aborted ? "cancelled" : "error";
    throw maskError(runtime.secrets, error);
  } finally {
    entry.durationMs = performance.now() - started;
    audit.save(entry);
  }
}

async function attempt(parts: CallParts, call: Call, entry: AuditEntry, context: CallContext): Promise<Outcome> {
  const admitted = admit(call, entry);
  if (!admitted.ok) return admitted;
  const { tool, verdict, rules } = admitted;

  // Nobody is asked about a call that lacks its key, or that could not be sent as it is.
  const { check } = await tool.source.source();
  const { tool: definition, sharedSchemas } = await call.toolkit.definition(tool);
  await check(definition, call.args, sharedSchemas);

  const exceeded = parts.rates.take(rules, call.caller);
  if (exceeded) return rateLimited(exceeded.rule, exceeded.waitMs);

  let consent: Consent | undefined;
  let mayHaveRun = false;
  try {
    if (verdict === "ask") {
      consent = await seekConsent(parts, questionOf(call, tool), context);
      if (!consent.ok) return consent;
      // A person takes time, and the tool may have been blocked or removed meanwhile.
      const readmitted = admit(call, entry);
      if (!readmitted.ok) return readmitted;
      entry.verdict = consent.verdict;
    }
    // On disk before it leaves: after a crash, the log shows a call whose outcome is unknown.
    if (!tool.readOnly) await parts.audit.commit(Object.assign(entry, { outcome: "started" }));
    context.signal.throwIfAborted();
    const source = await tool.source.source();
    const { secrets } = parts.runtime;
    mayHaveRun = true;
    return outcomeOf(secrets.maskJson(await source.call(definition, call.args, maskContext(secrets, context))));
  } catch (error) {
    if (wasNeverSent(error) && !context.signal.aborted) mayHaveRun = false;
    throw error;
  } finally {
    // Only a call that leaves uses up its rate and its approval.
    if (!mayHaveRun) parts.rates.refund(rules, call.caller);
    if (!mayHaveRun && consent?.ok && consent.approval) await parts.approvals.giveBack(consent.approval, call.args);
  }
}

function admit({ toolkit, path, args }: Call, entry: AuditEntry): Admitted | Failure {
  const tool = toolkit.member(path);
  if (!tool) return toolkit.notFound(path);
  const rules = tool.rules.filter((rule) => fitsArguments(rule, args));
  const { verdict, rule } = decide(rules, tool.readOnly);
  entry.path = tool.path;
  entry.verdict = verdict;
  if (verdict !== "block" || !rule) return { ok: true, tool, verdict, rules };
  const what = rule.when ? `${tool.path} with these arguments` : tool.path;
  return failure("tool_blocked", `${what} is blocked by ${nameOfRule(rule)}.`);
}

function questionOf({ toolkit, caller, args }: Call, { path }: Member): Question {
  return { use: { caller, toolkit: toolkit.name, path }, args, lifetimeMs: toolkit.settings.approval_timeout * 1000 };
}

function rateLimited(rule: PlacedRule, waitMs: number): Failure {
  const seconds = Math.ceil(waitMs / 1000);
  const message = `The rate of ${rule.rate}, set by ${nameOfRule(rule)}, is used up. Try again in ${seconds} s.`;
  return failure("rate_limited", message, { retryable: true, details: { retryAfterSeconds: seconds } });
}

/** What an upstream sends back while it works is masked like its result. */
export function maskContext(secrets: Secrets, context: CallContext): CallContext {
  const { progress, log, elicit, sample } = context;
  return {
    ...context,
    progress: progress && ((update) => progress(secrets.maskJson(update))),
    log: log && ((line) => log(secrets.maskJson(line))),
    elicit: elicit && ((request, options) => elicit(secrets.maskJson(request), options)),
    sample: sample && ((request, options) => sample(secrets.maskJson(request), options)),
  };
}

export function maskError(secrets: Secrets, error: unknown): unknown {
  if (!(error instanceof RpcError)) return error;
  return new RpcError(error.number, secrets.mask(error.message), secrets.maskJson(error.data));
}
