// A sandbox thread. It runs one script at a time, and is an entry of the bundle.
import { readFileSync } from "node:fs";
import { parentPort } from "node:worker_threads";
import { shorten } from "../../runtime/text.ts";
import { Clock } from "./clock.ts";
import { Engine, SCRIPT_NAME, type Thrown } from "./engine.ts";
import { Allowance, endingOf } from "./output.ts";
import { MEMORY_MIB, OUT_OF_TIME, type Command, type Report } from "./protocol.ts";
import { compile } from "./source.ts";

const MAX_CALLS = 10_000;
const MAX_PATH = 500;
/** Characters, for all the calls of a script. */
const MAX_ARGUMENTS = 32_000_000;
const MAX_ERROR = 4000;
const OUT_OF_MEMORY = `The script was stopped: it needed more than ${MEMORY_MIB} MiB of memory. Hold less at a time.`;

const port = parentPort!;
const wasm = new WebAssembly.Module(readFileSync(new URL("emscripten-module.wasm", import.meta.url)));
const realNow = Date.now;

let sandbox: { engine: Engine; owner: string } | undefined;
let script = newScript("");
let step: { report: Report; clock: Clock; deadline: number };

// QuickJS gets the time from this thread's `Date.now`.
Date.now = () => step.clock.read();

port.on("message", (command: Command) => void obey(command));

function newScript(code: string): { allowance: Allowance; argumentsLeft: number; lines: number } {
  return { allowance: new Allowance(), argumentsLeft: MAX_ARGUMENTS, lines: code.split("\n").length };
}

async function obey(command: Command): Promise<void> {
  const report: Report = { calls: [], logs: [], emitted: [], clock: [], computedMs: 0 };
  step = { report, clock: new Clock(realNow), deadline: Infinity };
  if (command.kind === "start" && sandbox?.owner !== command.owner) {
    sandbox = { engine: await Engine.create(wasm, { receive, shouldStop }), owner: command.owner };
  }
  const { engine } = sandbox!;
  const began = performance.now();
  step = { report, clock: new Clock(realNow, command.clock), deadline: began + command.budgetMs };
  try {
    const thrown =
      command.kind === "start"
        ? start(engine, command.code, command.seed)
        : engine.answer(command.call, command.answer);
    if (thrown) fail(thrown);
  } catch (error) {
    // An error that passed through the engine leaves it in no state to be used again.
    if (!(error instanceof SyntaxError)) sandbox = undefined;
    fail({ text: String(error), stack: "" });
  }
  if (engine.isExhausted) report.ending = { error: OUT_OF_MEMORY };
  else if (shouldStop()) report.ending = { error: OUT_OF_TIME };
  // A full memory is given back rather than kept for the next script.
  if (engine.isExhausted) sandbox = undefined;
  port.postMessage({ ...report, clock: step.clock.readings, computedMs: performance.now() - began });
}

function start(engine: Engine, code: string, seed: number[]): Thrown | undefined {
  script = newScript(code);
  engine.reset();
  return engine.start(compile(code), seed);
}

function shouldStop(): boolean {
  return performance.now() > step.deadline;
}

/** Of the stack, only the script's own line is told. */
function fail({ text, stack }: Thrown): void {
  const [, line] = new RegExp(`${SCRIPT_NAME}:(\\d+)`).exec(stack) ?? [];
  const place = line ? ` (line ${Math.min(Number(line), script.lines)})` : "";
  step.report.ending = { error: shorten(text, MAX_ERROR) + place };
}

/** A script can change the objects that the guest's code uses, so nothing about `json` is taken for granted. */
function receive(kind: string, json: string): string | undefined {
  const { report } = step;
  if (kind === "returned") return void (report.ending = endingOf(json));
  const [first, second, third] = JSON.parse(json) as unknown[];
  if (kind === "call") addCall(Number(first), String(second), String(third));
  if (kind === "log") report.logs.push(...script.allowance.log(String(first)));
  if (kind === "emit") report.emitted.push(script.allowance.emit(first ?? null));
  if (kind === "failed") fail({ text: String(first), stack: String(second) });
  if (kind === "atob") return JSON.stringify(atob(String(first)));
  return kind === "btoa" ? JSON.stringify(btoa(String(first))) : undefined;
}

function addCall(id: number, path: string, args: string): void {
  script.argumentsLeft -= args.length;
  if (id >= MAX_CALLS) throw new RangeError(`A script may make ${MAX_CALLS} calls.`);
  if (script.argumentsLeft < 0) throw new RangeError(`A script may send ${MAX_ARGUMENTS} characters of arguments.`);
  step.report.calls.push({ id, path: shorten(path, MAX_PATH), args });
}
