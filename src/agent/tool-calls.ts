// Runs the calls of one step. A call with side effects runs alone, and is recorded before it starts.
import type { ToolCall } from "../model/types.ts";
import { explain } from "../runtime/errors.ts";
import { isObject, parseJson, type JsonObject } from "../runtime/json.ts";
import { MASK } from "../runtime/secrets.ts";
import { suggest } from "../runtime/text.ts";
import { withRepeatWarning } from "./limits.ts";
import { isSameAction, permissionFor } from "./permission.ts";
import type { Tool, ToolContext, ToolResult } from "./tool.ts";
import type { StoredMessage } from "./transcript.ts";
import type { Turn } from "./turn.ts";
import { showImages } from "./vision.ts";

const MAX_PARALLEL = 8;
const UNKNOWN =
  "Outcome unknown: Talaria was restarted while this call was running, so it may or may not have taken effect. " +
  "It was not repeated. Check, or ask the person, before you make it again.";

type Plan = { call: ToolCall } & ({ tool: Tool; args: JsonObject } | { fault: string });

export async function runCalls(turn: Turn, calls: ToolCall[]): Promise<void> {
  await runPlans(
    turn,
    calls.map((call) => planOf(turn, call)),
  );
}

/** After a restart, runs what the last step had left to do, except the call that may already have run. */
export async function finishOpenCalls(turn: Turn): Promise<void> {
  const { ofTurn, startedCall } = turn.transcript;
  const position = ofTurn.findLastIndex((message) => message.role !== "tool");
  const step = ofTurn[position];
  if (step?.role !== "assistant") return;
  const answered = new Set(ofTurn.slice(position).map((message) => message.role === "tool" && message.callId));
  const open = (step.toolCalls ?? []).filter((call) => !answered.has(call.id));
  await runPlans(
    turn,
    open.map((call) => {
      if (call.id === startedCall) return { call, fault: UNKNOWN };
      const plan = planOf(turn, call);
      if (!call.arguments.includes(MASK)) return plan;
      const mayHaveRun = "tool" in plan && plan.tool.resumes;
      return { call, fault: mayHaveRun ? UNKNOWN : "Not run: Talaria was restarted first. Call it again." };
    }),
  );
}

function planOf({ toolbox }: Turn, call: ToolCall): Plan {
  const isEmpty = call.arguments.trim() === "";
  const args = isEmpty ? {} : parseJson(call.arguments);
  if (!isObject(args))
    return { call, fault: "Not run: the arguments are not a JSON object. Call it again with valid JSON." };

  const found = toolbox.resolve(call.name, args);
  if (!found) {
    const meant = suggest(
      call.name,
      toolbox.schemas().map(({ name }) => name),
    );
    return { call, fault: `There is no tool ${call.name}.${meant ? ` Did you mean ${meant}?` : ""}` };
  }
  const { required } = found.tool.schema.parameters;
  if (isEmpty && Array.isArray(required) && required.length > 0) {
    return { call, fault: `Not run: no arguments came, and it needs ${required.join(", ")}.` };
  }
  return { call, ...found };
}

async function runPlans(turn: Turn, plans: Plan[]): Promise<void> {
  const isHarmless = (plan: Plan): boolean =>
    "fault" in plan || (plan.tool.readOnly && plan.tool.verdict !== "ask" && !plan.tool.judge);
  for (let next = 0; next < plans.length;) {
    turn.signal.throwIfAborted();
    const ahead = plans.slice(next, next + MAX_PARALLEL);
    const firstRisky = ahead.findIndex((plan) => !isHarmless(plan));
    const batch = firstRisky < 0 ? ahead : ahead.slice(0, Math.max(1, firstRisky));
    await turn.transcript.append(await Promise.all(batch.map((plan) => answer(turn, plan))));
    next += batch.length;
  }
}

async function answer(turn: Turn, plan: Plan): Promise<StoredMessage> {
  const { id, name } = plan.call;
  const result =
    "fault" in plan ? { text: plan.fault, isError: true } : await run(turn, plan.call, plan.tool, plan.args);
  const text = withRepeatWarning(turn.transcript.ofTurn, plan.call, turn.runtime.secrets.mask(result.text));
  const shown = await showImages(turn, text, result.images);
  return { role: "tool", callId: id, name, ...shown, isError: result.isError, files: result.files };
}

async function run(turn: Turn, call: ToolCall, tool: Tool, args: JsonObject): Promise<ToolResult> {
  const { transcript, signal, runtime } = turn;
  // Some providers number their calls from zero in every step.
  const key = `${turn.scope ?? ""}${transcript.ofTurn.findLastIndex((message) => message.role === "assistant")}:${call.id}`;
  const { refusal, approved } = await permissionFor(turn, key, tool, args);
  if (refusal) return { text: refusal, isError: true };

  signal.throwIfAborted();
  turn.emit({ kind: "tool", name: tool.schema.name, arguments: runtime.secrets.mask(JSON.stringify(args)) });
  const isRepeatable = tool.readOnly || tool.resumes;
  if (!isRepeatable) await transcript.markStarted(call.id);
  try {
    return await tool.run(args, contextOf(turn, key, isRepeatable ? undefined : call.id, approved ? args : undefined));
  } catch (error) {
    signal.throwIfAborted();
    return { text: explain(error), isError: true };
  }
}

/** `approved` are the arguments of a call that the person has just agreed to. */
function contextOf(turn: Turn, key: string, startedCall?: string, approved?: JsonObject): ToolContext {
  const { person, transcript, signal } = turn;
  const recordUsage: ToolContext["recordUsage"] = (reply) => transcript.recordUsage(reply);
  const context = { turn, key: `${turn.origin.key}:${key}`, signal, recordUsage };
  if (!person.present) return context;
  let questions = 0;
  return {
    ...context,
    ask: (question, choices, withdrawn) => person.ask(`${key}:${questions++}`, question, choices, withdrawn),
    async approve(approval, withdrawn) {
      if (approved && isSameAction(approval, approved)) return "once";
      // Nothing runs while the hub waits, so a restart may make this call again, and will meet the same approval.
      if (startedCall) await transcript.markStarted(undefined);
      const decision = await person.approve(`${key}:${approval.id}`, approval, withdrawn);
      if (startedCall) await transcript.markStarted(startedCall);
      return decision;
    },
  };
}
