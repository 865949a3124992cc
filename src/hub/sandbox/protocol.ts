// What the hub and a sandbox thread say to each other. They take turns: one command, then one report. A script sees
// nothing but its commands and the clock, so the same commands and clock readings always give the same reports.
import type { CallToolResult } from "../../mcp/service.ts";

export const MEMORY_MIB = 64;
/** How deeply a result or a call's arguments may be nested. */
export const MAX_DEPTH = 100;

/** Each time that a script read the clock: the time, and how often in a row it read that. */
export type ClockReadings = [time: number, count: number][];

/** What a call of a script resolves to, as JSON, or else the message that it throws. */
export type Answer = { json: string } | { throws: string };

export interface Start {
  kind: "start";
  code: string;
  /** Four 32-bit numbers for `Math.random`. */
  seed: number[];
  /** Scripts of different owners never run in the same memory. */
  owner: string;
}

export interface Delivery {
  kind: "answer";
  call: number;
  answer: Answer;
}

export type Command = (Start | Delivery) & {
  /** How long the script may compute before it is stopped. */
  budgetMs: number;
  /** In a replay, what the clock showed the first time. */
  clock?: ClockReadings;
};

export interface ScriptCall {
  /** Calls are numbered in the order in which the script made them. */
  id: number;
  path: string;
  /** JSON. */
  args: string;
}

export type Ending = { result: unknown; text: string; isCut: boolean } | { error: string };

/** What a script did until it had to wait. */
export interface Report {
  calls: ScriptCall[];
  logs: string[];
  emitted: CallToolResult["content"];
  clock: ClockReadings;
  computedMs: number;
  /** Set once, when the script's body has returned or failed. */
  ending?: Ending;
}

export const OUT_OF_TIME = "The script was stopped: it computed for longer than its limit. Look for an endless loop.";
