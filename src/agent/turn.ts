import type { Config } from "../config/load.ts";
import type { ModelChoice, ModelReply, Models } from "../model/types.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { askModel } from "./ask-model.ts";
import type { Change } from "./change.ts";
import { checkLimits } from "./limits.ts";
import type { Person } from "./permission.ts";
import { finishOpenCalls, runCalls } from "./tool-calls.ts";
import type { Toolbox, ToolContext, ToolResult } from "./tool.ts";
import type { Limits } from "./toolsets.ts";
import type { Transcript } from "./transcript.ts";

/** What a turn is doing. Secrets are masked; each channel chooses what to show. */
export type TurnEvent =
  /** `text` is all of the current model request so far, and `delta` what is new. It is empty again after a retry. */
  | { kind: "text"; text: string; delta: string }
  | { kind: "reasoning"; text: string; delta: string }
  /** The text so far was not the answer: tools are called next. */
  | { kind: "interim"; text: string }
  | { kind: "tool"; name: string; arguments: string }
  /** A question is out, or has been answered. */
  | { kind: "waiting"; waiting: boolean };

/** What it takes to talk to a model about a conversation. */
export interface Talk {
  runtime: Runtime;
  config: Config;
  models: Models;
  choice: ModelChoice | undefined;
  transcript: Transcript;
  signal: AbortSignal;
  /** Tells the owner, outside the conversation. */
  notify(text: string): void;
}

/** Where a turn comes from. */
export interface Origin {
  /** The key of its message in the inbox. */
  key: string;
  conversation: string;
  address: { channel: string; chat: string };
  from: { id: string; name: string };
  /** Another chat whose readers are also this one's. */
  room?: string;
  limits?: Limits;
}

export interface Turn extends Talk {
  origin: Origin;
  /** Set in a delegated turn, which shares its origin with others. It sets the keys of its calls apart. */
  scope?: string;
  system: string;
  toolbox: Toolbox;
  person: Person;
  emit(event: TurnEvent): void;
  /** Throws if the day's tokens are used up. */
  checkBudget(): Promise<void>;
  /** Runs before each request. It may add what the person has said meanwhile, or throw to end the turn. */
  beforeStep(): Promise<void>;
  /** Changes memory, a skill or AGENTS.md, on record. After untrusted input, a person must approve first. */
  writeWithCare(change: Change, context: ToolContext): Promise<ToolResult>;
}

/**
 * Goes on from wherever the transcript stands until the model answers. Each step is committed as it ends, except the
 * answer, which the caller commits together with its delivery.
 */
export async function runTurn(turn: Turn): Promise<ModelReply> {
  await finishOpenCalls(turn);
  for (;;) {
    checkLimits(turn);
    await turn.checkBudget();
    await turn.beforeStep();
    const reply = await askModel(turn);
    const { content, toolCalls = [] } = reply.message;
    if (toolCalls.length === 0) return reply;

    await turn.transcript.append([reply.message], reply);
    if (content) turn.emit({ kind: "interim", text: turn.runtime.secrets.mask(content) });
    await runCalls(turn, toolCalls);
  }
}
