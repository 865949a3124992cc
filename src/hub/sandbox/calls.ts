// The calls of one script that have no answer yet. They go on whether or not the script has a thread.
import { approvalIn } from "../../mcp/governance.ts";
import type { AskOptions, CallContext, ElicitRequestParams, ElicitResult } from "../../mcp/service.ts";
import { digest } from "../../runtime/digest.ts";
import { explain, TalariaError } from "../../runtime/errors.ts";
import { isDeeperThan, isObject, parseJson, type JsonObject } from "../../runtime/json.ts";
import { unlessAborted } from "../../runtime/time.ts";
import type { Caller } from "../caller.ts";
import type { Hub } from "../hub.ts";
import { envelopeOf, failure, type Outcome } from "../outcome.ts";
import type { Toolkit } from "../toolkit.ts";
import { BUILT_INS } from "./built-ins.ts";
import type { Journal } from "./journal.ts";
import { MAX_DEPTH, type Answer, type ScriptCall } from "./protocol.ts";

/** In characters. The journal holds every answer, in case the script has to wait for a person. */
const MAX_ANSWER = 16_000_000;
const MAX_ANSWERS = 128_000_000;
const REFUSALS = new Set(["approval_denied", "approval_expired"]);

/** On whose behalf a script runs. */
export interface Scope {
  hub: Hub;
  toolkit: Toolkit;
  caller: Caller;
}

/** What a call needs a person to answer: an approval, or else an upstream's own request. */
export interface Question {
  call: ScriptCall;
  request: ElicitRequestParams;
  options: AskOptions;
  isApproval: boolean;
  answer: (result: ElicitResult) => void;
  refuse: (error: unknown) => void;
}

export function keyOf({ path, args }: ScriptCall): string {
  return digest(`${path}\n${args}`);
}

export class Calls {
  readonly questions = new Set<Question>();
  /** Those that came back for want of an approval. Clear it to let them be made again. */
  readonly held = new Set<number>();
  readonly #underWay = new Set<number>();
  readonly #scope: Scope;
  readonly #journal: Journal;
  readonly #stop: AbortController;
  #change: PromiseWithResolvers<void> | undefined;

  constructor(scope: Scope, journal: Journal, stop: AbortController) {
    this.#scope = scope;
    this.#journal = journal;
    this.#stop = stop;
  }

  /** How many calls are under way without waiting for a person. */
  running(): number {
    return this.#underWay.size - new Set(this.questions.values().map(({ call }) => call.id)).size;
  }

  isQuiet(): boolean {
    return this.#underWay.size === 0;
  }

  /** Resolves when a call ends, or begins or ceases to wait for a person. Rejects if the execution is stopped. */
  async changed(): Promise<void> {
    await unlessAborted(this.#stop.signal, (this.#change ??= Promise.withResolvers()).promise);
  }

  /** Makes a call, unless it is under way or held. Its answer goes to the journal. */
  start(call: ScriptCall, context: CallContext): void {
    if (this.#underWay.has(call.id) || this.held.has(call.id)) return;
    this.#underWay.add(call.id);
    void this.#complete(call, context)
      .catch((error: unknown) => this.#stop.abort(error))
      .finally(() => {
        this.#underWay.delete(call.id);
        for (const question of this.questions) if (question.call === call) question.answer({ action: "cancel" });
        this.#announce();
      });
  }

  #announce(): void {
    this.#change?.resolve();
    this.#change = undefined;
  }

  async #complete(call: ScriptCall, context: CallContext): Promise<void> {
    const answer = await this.#answerTo(call, context).catch((error: unknown): Answer => {
      if (!(error instanceof TalariaError) || error.code === "execution_moved") throw error;
      return { throws: explain(error) };
    });
    this.#stop.signal.throwIfAborted();
    if (!answer) return void this.held.add(call.id);
    this.#journal.add({ kind: "answer", call: call.id, key: keyOf(call), answer });
    if (this.#journal.size > MAX_ANSWERS) {
      throw new TalariaError(
        "script_failed",
        `The script was stopped: its calls returned over ${MAX_ANSWERS} characters.`,
      );
    }
    await this.#saveIfStored();
  }

  /** Undefined if the call is held. */
  async #answerTo(call: ScriptCall, context: CallContext): Promise<Answer | undefined> {
    const args = parseJson(call.args);
    if (!isObject(args)) return { throws: `tools.${call.path} takes one object of arguments.` };
    if (isDeeperThan(MAX_DEPTH, args))
      return { throws: `The arguments are nested more than ${MAX_DEPTH} levels deep.` };
    const builtIn = BUILT_INS.get(call.path);
    if (builtIn) return { json: JSON.stringify(await builtIn(this.#scope, args)) };

    const outcome = (await this.#mayHaveRun(call)) ? unknownOutcome(call) : await this.#callTool(call, args, context);
    const refusal = outcome.ok || outcome.result ? undefined : outcome.error;
    if (refusal?.code === "approval_required") return undefined;
    if (refusal && REFUSALS.has(refusal.code)) return { throws: refusal.message };
    const json = JSON.stringify(envelopeOf(outcome));
    if (json.length <= MAX_ANSWER) return { json };
    const message = `${call.path} ran, but its result is too large for a script (${json.length} characters).`;
    return { json: JSON.stringify(failure("response_too_large", message)) };
  }

  /** Whether the call left in an earlier life of this execution. An approval is taken just before its call leaves. */
  async #mayHaveRun(call: ScriptCall): Promise<boolean> {
    const mark = this.#journal.marks.get(call.id);
    if (mark?.kind !== "held") return mark !== undefined;
    const approval = await this.#scope.hub.approvals.get(mark.approvalId);
    return approval?.status === "used";
  }

  async #callTool(call: ScriptCall, args: JsonObject, context: CallContext): Promise<Outcome> {
    const { toolkit, caller } = this.#scope;
    if (toolkit.find(call.path)?.readOnly === false) {
      this.#journal.add({ kind: "leaving", call: call.id });
      await this.#saveIfStored();
    }
    const outcome = await toolkit.call(call.path, args, caller, {
      signal: this.#stop.signal,
      log: context.log,
      sample: context.sample,
      elicit: (request, options = {}) => this.#ask(call, request, options),
    });
    // Of two identical calls that waited for one approval, the second asks for its own.
    const wasOvertaken = !outcome.ok && !outcome.result && outcome.error.code === "approval_used";
    return wasOvertaken ? await this.#callTool(call, args, context) : outcome;
  }

  async #ask(call: ScriptCall, request: ElicitRequestParams, options: AskOptions): Promise<ElicitResult> {
    // An upstream that is itself a hub sends approvals too, but those are not in our store.
    const claimed = approvalIn(request);
    const approval = claimed && (await this.#scope.hub.approvals.get(claimed.id));
    if (approval) this.#journal.add({ kind: "held", call: call.id, approvalId: approval.id });
    else if (this.#journal.marks.has(call.id)) this.#journal.add({ kind: "leaving", call: call.id });
    await this.#saveIfStored();

    const { promise, resolve, reject } = Promise.withResolvers<ElicitResult>();
    const signal = AbortSignal.any([this.#stop.signal, ...(options.signal ? [options.signal] : [])]);
    const question: Question = {
      call,
      request,
      options: approval ? { ...options, signal } : { signal },
      isApproval: approval !== undefined,
      answer: (result) => void (this.questions.delete(question) && resolve(result)),
      refuse: (error) => void (this.questions.delete(question) && reject(error)),
    };
    if (this.#underWay.has(call.id)) this.questions.add(question);
    this.#announce();
    try {
      return await unlessAborted(signal, promise);
    } finally {
      this.questions.delete(question);
      this.#announce();
    }
  }

  async #saveIfStored(): Promise<void> {
    if (this.#journal.isStored) await this.#journal.save();
  }
}

function unknownOutcome({ path }: ScriptCall): Outcome {
  const message = `The execution was interrupted while ${path} was under way. It may have run, so it was not made again.`;
  return failure("upstream_outcome_unknown", message);
}
