// One script from its start to its end, across any number of requests. While it waits for a person it has no thread:
// it is stored, and played again from its journal when the answer has come.
import type { CallContext, CallToolResult } from "../../mcp/service.ts";
import { codeOf, explain, TalariaError } from "../../runtime/errors.ts";
import { unlessAborted } from "../../runtime/time.ts";
import { Calls, type Question, type Scope } from "./calls.ts";
import type { Journal } from "./journal.ts";
import { play, type Output } from "./play.ts";
import type { Pool } from "./pool.ts";
import type { Ending } from "./protocol.ts";
import { approvalPause, endReply, questionPause } from "./replies.ts";

export interface ExecutionParts {
  pool: Pool;
  /** The stored executions that are in memory, by id. Each adds and removes itself. */
  live: Map<string, Execution>;
  computeMs: number;
  /** For one stretch between two waits for a person. */
  timeoutMs: number;
}

/** A request that waits for the execution. */
export interface Request {
  context: CallContext;
  /** Whether its client is offered `resume`. */
  canResume: boolean;
}

export class Execution {
  readonly journal: Journal;
  readonly #parts: ExecutionParts;
  readonly #scope: Scope;
  readonly #stop = new AbortController();
  readonly #calls: Calls;
  #request!: Request;
  #asking: AbortController | undefined;
  #turn: Promise<CallToolResult> | undefined;
  /** False if the client left a question unanswered, and so may not be there to get the reply. */
  #isClientThere = true;

  constructor(parts: ExecutionParts, scope: Scope, journal: Journal) {
    this.#parts = parts;
    this.#scope = scope;
    this.journal = journal;
    this.#calls = new Calls(scope, journal, this.#stop);
    if (journal.isStored) parts.live.set(journal.row.id, this);
  }

  /** An upstream's request that waits for `resume`. */
  question(): Question | undefined {
    return this.#calls.questions.values().find((question) => !question.isApproval);
  }

  /** Runs until the script ends or pauses. A later request takes over from an earlier one, and both get the reply. */
  async run(request: Request): Promise<CallToolResult> {
    const { signal } = request.context;
    const cancel = (): void => void (this.#request === request && this.#stop.abort(signal.reason));
    this.#request = request;
    this.#isClientThere = true;
    this.#asking?.abort();
    if (signal.aborted) cancel();
    signal.addEventListener("abort", cancel);
    try {
      return await (this.#turn ??= this.#takeTurn());
    } finally {
      signal.removeEventListener("abort", cancel);
    }
  }

  async #takeTurn(): Promise<CallToolResult> {
    this.#calls.held.clear();
    try {
      return await this.#advance();
    } catch (error) {
      this.#stop.abort(error);
      throw error;
    } finally {
      this.#turn = undefined;
      void this.#leaveMemory();
    }
  }

  async #advance(): Promise<CallToolResult> {
    for (;;) {
      const output: Output = { logs: [], emitted: [] };
      const ending = await this.#play(output);
      if (ending) return await this.#end(ending, output);
      const answered = this.journal.answers.length;
      // On disk before anyone is asked: whatever dies from here on, no call is made twice.
      this.#parts.live.set(this.journal.row.id, this);
      await this.journal.save();
      while (this.journal.answers.length === answered) {
        const pause = await this.#attend();
        if (pause) return pause;
      }
    }
  }

  async #play(output: Output): Promise<Ending | undefined> {
    const { pool, computeMs, timeoutMs } = this.#parts;
    const { journal } = this;
    const { signal } = this.#stop;
    const thread = await pool.take(journal.row.owner, signal);
    const timer = setTimeout(() => {
      const message = `The script was stopped after ${timeoutMs / 1000} s. Calls that were under way may have run.`;
      this.#stop.abort(new TalariaError("script_failed", message));
    }, timeoutMs);
    try {
      return await play(thread, {
        journal,
        calls: this.#calls,
        context: this.#request.context,
        signal,
        computeMs,
        output,
      });
    } catch (error) {
      if (codeOf(error) !== "script_failed") throw error;
      return { error: explain(error) };
    } finally {
      clearTimeout(timer);
      pool.giveBack(thread);
    }
  }

  /** Does the next thing for the calls that wait. Resolves to the reply if that is to pause. */
  async #attend(): Promise<CallToolResult | undefined> {
    const { context, canResume } = this.#request;
    const [question] = this.#calls.questions;
    if (this.#calls.running() > 0) await this.#calls.changed();
    else if (!question) return await approvalPause(this.#scope, this.journal, canResume);
    else if (context.elicit) await this.#ask(question, context.elicit);
    else if (question.isApproval || !canResume) question.answer({ action: "cancel" });
    else return questionPause(this.journal.row.id, question);
    this.#stop.signal.throwIfAborted();
    return undefined;
  }

  /** If another request takes over meanwhile, the question stays open for that one. */
  async #ask(question: Question, elicit: NonNullable<CallContext["elicit"]>): Promise<void> {
    const asking = (this.#asking = new AbortController());
    const signal = AbortSignal.any([asking.signal, question.options.signal!]);
    this.#isClientThere = false;
    try {
      // Never `repeatable`: the script may have had effects already.
      question.answer(await unlessAborted(signal, elicit(question.request, { key: question.options.key, signal })));
      this.#isClientThere = true;
    } catch (error) {
      if (!asking.signal.aborted) question.refuse(error);
    }
  }

  async #end(ending: Ending, output: Output): Promise<CallToolResult> {
    const { runtime, approvals } = this.#scope.hub;
    const reply = runtime.secrets.maskJson(endReply(ending, output));
    // A failure of the script cuts no call off halfway, but it does withdraw every question.
    while (this.#calls.running() > 0 && !this.#stop.signal.aborted) await this.#calls.changed();
    if (!this.#calls.isQuiet()) this.#stop.abort();
    for (const approval of await approvals.getAll(this.journal.approvalIds())) await approvals.withdraw(approval);
    if (this.journal.isStored) await this.journal.end(reply, { isClaimed: this.#isClientThere });
    return reply;
  }

  /** Only a call that is under way needs the execution to be in memory. */
  async #leaveMemory(): Promise<void> {
    while (!this.#calls.isQuiet() && !this.#stop.signal.aborted) await this.#calls.changed().catch(() => {});
    const { live } = this.#parts;
    if (!this.#turn && live.get(this.journal.row.id) === this) live.delete(this.journal.row.id);
  }
}
