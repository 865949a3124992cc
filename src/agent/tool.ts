// What a tool is to the agent. Built-in tools and MCP tools take this one shape, and pass one policy point.
import type { Approval, Decision } from "../mcp/governance.ts";
import type { Image, ModelReply, ToolSchema } from "../model/types.ts";
import type { JsonObject } from "../runtime/json.ts";
import type { Action } from "./permission.ts";
import type { Turn } from "./turn.ts";

export interface SavedFile {
  name: string;
  path: string;
}

export interface ToolResult {
  /** What the model reads, already cut to a size that suits a prompt. The turn masks its secrets. */
  text: string;
  isError?: boolean;
  /** Shown to the model, or described to it. */
  images?: Image[];
  /** Attached to the turn's answer. */
  files?: SavedFile[];
}

export interface ToolContext {
  /** The turn that makes the call. */
  turn: Turn;
  /** Names this call for good: it is the same if the call is made again after a restart. */
  key: string;
  signal: AbortSignal;
  /** Counts a model request that the tool made. */
  recordUsage(reply: ModelReply): Promise<void>;
  /** Puts a question to the person, who may pick a choice or type. Undefined is no answer. Absent with nobody to ask. */
  ask?: (question: string, choices: string[], withdrawn?: AbortSignal) => Promise<string | undefined>;
  /** Has the person decide on a hub's approval. Undefined is no answer. Absent with nobody to ask. */
  approve?: (approval: Approval & Action, withdrawn?: AbortSignal) => Promise<Decision | undefined>;
}

/** The verdict on one call. */
export type Ruling =
  | { verdict: "allow" }
  | {
      verdict: "ask";
      /** What "always" grants, such as `browser:example.org`. The person sees it. By default, the tool's name. */
      grant?: string;
      /** What the person is shown beside the arguments. */
      details?: JsonObject;
    }
  | { verdict: "block"; reason?: string };

export interface Tool {
  schema: ToolSchema;
  /** Other names that it answers to. The model is not shown them. */
  aliases?: string[];
  /** A read-only call may run beside others, and again after a crash. */
  readOnly: boolean;
  /** The turn asks the person before it runs a tool that says `ask`. */
  verdict: "allow" | "ask" | "block";
  /** Takes the place of `verdict` where that depends on the call. Such a call runs alone. A throw refuses it. */
  judge?(args: JsonObject, turn: Turn): Ruling | Promise<Ruling>;
  /** It has side effects but keeps its own record of them, so after a crash it is called again to go on. */
  resumes?: boolean;
  /** A throw becomes an error result. */
  run(args: JsonObject, context: ToolContext): Promise<ToolResult>;
}

/** A changing set of tools. */
export interface Toolbox {
  /** Awaited before each turn. It waits, for a bounded time, only for tools that have never been listed. */
  ready?(): Promise<void>;
  /** What the model is offered: sorted, and the same array until it changes. */
  schemas(): readonly ToolSchema[];
  /** The tool that a call really means, and its arguments: `tool_call` resolves to the tool that it names. */
  resolve(name: string, args: JsonObject): { tool: Tool; args: JsonObject } | undefined;
  /** What the model should know now, such as a server being down. It rides on the new message, not the fixed prompt. */
  note?(): string | undefined;
}
