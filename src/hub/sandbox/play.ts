// Runs a script on a thread: first through the answers in its journal, then on with new calls.
import type { CallContext, CallToolResult } from "../../mcp/service.ts";
import { keyOf, type Calls } from "./calls.ts";
import type { Journal } from "./journal.ts";
import type { Thread } from "./pool.ts";
import type { Delivery, Ending, ScriptCall, Start } from "./protocol.ts";

const MAX_CALLS_AT_ONCE = 64;
const STUCK = "The script waits for a promise that nothing will ever settle.";
const DIVERGED = "The script made other calls than before its pause, so it was stopped rather than repeat any.";

export interface Output {
  logs: string[];
  emitted: CallToolResult["content"];
}

export interface Play {
  journal: Journal;
  calls: Calls;
  context: CallContext;
  signal: AbortSignal;
  computeMs: number;
  /** Filled as the script goes, so that it is there however the script ends. */
  output: Output;
}

/**
 * Resolves to undefined when all that the script waits for needs a person. A script that has returned goes on until its
 * last call is answered, so that one which it did not await is made like any other.
 */
export async function play(
  thread: Thread,
  { journal, calls, context, signal, computeMs, output }: Play,
): Promise<Ending | undefined> {
  const { code, owner, seed } = journal.row;
  const unanswered = new Map<number, ScriptCall>();
  const unstarted = new Map<number, ScriptCall>();
  let command: Start | Delivery = { kind: "start", code, owner, seed: JSON.parse(seed) as number[] };
  let budgetMs = computeMs;
  let ending: Ending | undefined;

  function startCalls(): void {
    for (const call of unstarted.values()) {
      if (calls.running() >= MAX_CALLS_AT_ONCE) return;
      unstarted.delete(call.id);
      calls.start(call, context);
    }
  }

  for (let step = 0; ; step++) {
    const report = await thread.run({ ...command, budgetMs, clock: journal.clocks.get(step) }, signal);
    budgetMs -= report.computedMs;
    ending = report.ending ?? ending;
    output.logs.push(...report.logs);
    output.emitted.push(...report.emitted);
    if (report.clock.length > 0) journal.add({ kind: "clock", step, readings: report.clock });
    if (ending && "error" in ending) return ending;
    for (const call of report.calls) for (const map of [unanswered, unstarted]) map.set(call.id, call);

    // Calls start only once the script has had every answer, as a later answer may be theirs.
    while (step === journal.answers.length) {
      if (unanswered.size === 0) return ending ?? { error: STUCK };
      startCalls();
      if (calls.running() === 0) return undefined;
      await calls.changed();
    }
    const { call: id, key, answer } = journal.answers[step]!;
    const call = unanswered.get(id);
    if (!call || keyOf(call) !== key) return { error: DIVERGED };
    for (const map of [unanswered, unstarted]) map.delete(id);
    command = { kind: "answer", call: id, answer };
  }
}
