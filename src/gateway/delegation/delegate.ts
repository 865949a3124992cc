// `delegate_task`. A helper is a turn of its own with a part of its parent's tools, and the same person behind it.
import * as z from "zod";
import { parseArguments } from "../../agent/arguments.ts";
import type { Person } from "../../agent/permission.ts";
import type { Toolbox, ToolContext, ToolResult } from "../../agent/tool.ts";
import { runTurn, type Turn } from "../../agent/turn.ts";
import { amount } from "../../config/fields.ts";
import { explain, TalariaError } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { shorten } from "../../runtime/text.ts";
import { timerMs } from "../../runtime/time.ts";
import { stableId } from "../ids.ts";
import type { Db } from "../schema.ts";
import { ChildTranscript, forgetFinishedChildren } from "./child-transcript.ts";

const MAX_TASKS = 10;
const MAX_DEPTH = 3;
/** What outlasts the task, or belongs to the conversation, stays with the parent. */
const WITHHELD = ["clarify", "todo", "memory", "skill_manage", "cronjob"];
const BRIEF =
  "[You are a helper. Do this task alone, then answer with a short summary of what you did and found. " +
  "It goes to the assistant who gave you the task, not to the person.]";

const goal = z.string("expected a goal").trim().min(1, "expected a goal");
const Task = z.object({ goal, context: z.string().nullish() });
const Delegation = z.object({
  goal: z.string().optional(),
  context: z.string().optional(),
  tasks: z.array(Task).max(MAX_TASKS).default([]),
  max_iterations: amount.default(0),
});

export async function delegate(db: Db, args: JsonObject, { turn, key }: ToolContext): Promise<ToolResult> {
  const asked = parseArguments(Delegation, args);
  const tasks = asked.tasks.length > 0 ? asked.tasks : [parseArguments(Task, { goal: asked.goal })];
  const { max_concurrent_children, max_iterations, max_spawn_depth } = turn.config.delegation;
  if (max_spawn_depth < 1) throw new TalariaError("limit", "The owner has switched delegation off.");
  const steps = Math.min(asked.max_iterations || Infinity, max_iterations, turn.config.agent.max_turns);
  await forgetFinishedChildren(db);

  const family = { db, parent: turn, steps, person: oneQuestionAtATime(turn.person) };
  const results: ToolResult[] = [];
  const queue = tasks.entries();
  async function work(): Promise<void> {
    for (const [index, task] of queue) {
      const prompt = [BRIEF, task.goal, asked.context, task.context].filter(Boolean).join("\n\n");
      results[index] = await runChild(family, `${turn.scope ?? ""}${stableId(key, String(index))}/`, prompt);
    }
  }
  await Promise.all(Array.from({ length: Math.min(max_concurrent_children, tasks.length) }, work));
  turn.signal.throwIfAborted();

  const room = Math.ceil(turn.config.tool_output.max_bytes / tasks.length);
  const texts = results.map(
    ({ text }, index) => (tasks.length > 1 ? `[Task ${index + 1}]\n` : "") + shorten(text, room),
  );
  return {
    text: texts.join("\n\n"),
    isError: results.every(({ isError }) => isError),
    files: results.flatMap(({ files = [] }) => files),
  };
}

interface Family {
  db: Db;
  parent: Turn;
  steps: number;
  person: Person;
}

/** Never throws: the other helpers' work must not be lost, nor go on unwatched. */
async function runChild(family: Family, scope: string, prompt: string): Promise<ToolResult> {
  const { db, parent } = family;
  const seconds = parent.config.delegation.child_timeout_seconds;
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(new Error(`Its ${seconds} s were up.`)), timerMs(seconds));
  let transcript: ChildTranscript | undefined;
  try {
    parent.signal.throwIfAborted();
    transcript = await ChildTranscript.open(db, parent, scope);
    if (transcript.ofTurn.length === 0) await transcript.append([{ role: "user", content: prompt }]);
    const last = transcript.ofTurn.at(-1);
    if (last?.role !== "assistant" || last.toolCalls?.length) {
      const reply = await runTurn(childOf(family, scope, transcript, late.signal));
      await transcript.append([reply.message], reply);
    }
    const files = transcript.ofTurn.flatMap((message) => message.files ?? []);
    return { text: transcript.ofTurn.at(-1)?.content ?? "", files };
  } catch (error) {
    const cause = error instanceof TalariaError ? error.message : explain(error);
    return { text: `The helper did not finish. ${cause}${callsOf(transcript)}`, isError: true };
  } finally {
    clearTimeout(timer);
  }
}

function childOf(
  { parent, steps, person }: Family,
  scope: string,
  transcript: ChildTranscript,
  late: AbortSignal,
): Turn {
  const { config } = parent;
  const { model, provider, max_spawn_depth } = config.delegation;
  // A scope has one part for each generation.
  const isLast = scope.split("/").length > Math.min(max_spawn_depth, MAX_DEPTH);
  const orLate = (withdrawn?: AbortSignal): AbortSignal => AbortSignal.any(withdrawn ? [withdrawn, late] : [late]);
  return {
    ...parent,
    scope,
    transcript,
    signal: AbortSignal.any([parent.signal, late]),
    choice: model || provider ? { model, provider } : parent.choice,
    toolbox: without(parent.toolbox, isLast ? [...WITHHELD, "delegate_task"] : WITHHELD),
    person: {
      ...person,
      approve: (key, action, withdrawn) => person.approve(key, action, orLate(withdrawn)),
      ask: (key, question, choices, withdrawn) => person.ask(key, question, choices, orLate(withdrawn)),
    },
    emit: (event) => (event.kind === "tool" ? parent.emit(event) : undefined),
    async beforeStep() {
      if (transcript.ofTurn.filter(({ role }) => role === "assistant").length >= steps)
        throw new TalariaError("limit", `It used all of its ${steps} steps.`);
    },
  };
}

function without(toolbox: Toolbox, names: string[]): Toolbox {
  const schemas = toolbox.schemas().filter(({ name }) => !names.includes(name));
  return {
    schemas: () => schemas,
    resolve(name, args) {
      const found = toolbox.resolve(name, args);
      return found && !names.includes(found.tool.schema.name) ? found : undefined;
    },
  };
}

/** With two questions open, a typed "yes" could go to the wrong one. */
function oneQuestionAtATime(person: Person): Person {
  let last: Promise<unknown> = Promise.resolve();
  function inLine<T>(withdrawn: AbortSignal | undefined, ask: () => Promise<T>): Promise<T | undefined> {
    const answer = last.then(() => (withdrawn?.aborted ? undefined : ask()));
    last = answer.catch(() => {});
    return answer;
  }
  return {
    ...person,
    approve: (key, action, withdrawn) => inLine(withdrawn, () => person.approve(key, action, withdrawn)),
    ask: (key, question, choices, withdrawn) => inLine(withdrawn, () => person.ask(key, question, choices, withdrawn)),
  };
}

/** What a helper that did not finish may have done, so that the parent does not do it twice. */
function callsOf(transcript: ChildTranscript | undefined): string {
  const calls = (transcript?.ofTurn ?? []).flatMap(
    (message) => (message.role === "assistant" && message.toolCalls) || [],
  );
  const lines = calls.map((call) => `\n- ${call.name} ${shorten(call.arguments, 200)}`);
  return lines.length === 0 ? "" : ` It had asked for these calls, which may have run:${lines.join("")}`;
}
