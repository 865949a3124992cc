import { randomBytes } from "node:crypto";
import { isObject, parseJson, type JsonObject } from "../runtime/json.ts";
import { ModelFailure } from "./failure.ts";
import { ThinkingFilter } from "./thinking.ts";
import type { ModelEvent, ModelReply, ToolCall, Usage } from "./types.ts";

export interface DraftCall extends ToolCall {
  /** What the provider attached to the call, and wants back. */
  extra?: unknown;
}

/** A reply as it arrives, whatever the wire format. */
export class Draft {
  readonly calls: DraftCall[] = [];
  readonly native: JsonObject = {};
  usage: Partial<Usage> = {};
  /** The provider's word for why it stopped. */
  stopReason: string | undefined;
  /** The stream's own end marker has come. */
  isDone = false;
  #content = "";
  #reasoning = "";
  readonly #onEvent: (event: ModelEvent) => void;
  readonly #filter: ThinkingFilter;

  constructor(onEvent: (event: ModelEvent) => void) {
    this.#onEvent = onEvent;
    this.#filter = new ThinkingFilter({
      text: (delta) => {
        this.#content += delta;
        onEvent({ kind: "text", delta });
      },
      reasoning: (delta) => this.addReasoning(delta),
      retract: () => {
        this.#reasoning += this.#content;
        this.#content = "";
        onEvent({ kind: "restart" });
      },
    });
  }

  addText(piece: unknown): void {
    if (typeof piece === "string") this.#filter.push(piece);
  }

  addReasoning(delta: unknown): void {
    if (typeof delta !== "string" || delta === "") return;
    this.#reasoning += delta;
    this.#onEvent({ kind: "reasoning", delta });
  }

  /** Throws a `ModelFailure` if the reply was cut off or is empty. */
  finish(model: string, estimatedInput: number): ModelReply {
    const hasOpenCall = (): boolean => this.calls.some((call) => !isObject(parseJson(call.arguments)));
    if (!this.isDone && (this.stopReason === undefined || hasOpenCall())) {
      throw new ModelFailure("passing", "its reply was cut off");
    }
    this.#filter.end();
    const truncated = /length|max_(output_)?tokens|context_window/i.test(this.stopReason ?? "");
    // Out of tokens before the first argument: the call must not pass for one that takes none.
    if (truncated && this.calls.at(-1)?.arguments === "") this.calls.pop();
    const toolCalls = this.#finishCalls();
    const content = this.#content.trimEnd();
    if (content === "" && toolCalls.length === 0) throw this.#emptyFailure(truncated);

    const written = toolCalls.reduce(
      (sum, call) => sum + call.arguments.length,
      content.length + this.#reasoning.length,
    );
    return {
      message: {
        role: "assistant",
        content,
        model,
        ...(toolCalls.length > 0 && { toolCalls }),
        ...(this.#reasoning && { reasoning: this.#reasoning }),
        ...(Object.keys(this.native).length > 0 && { native: this.native }),
      },
      usage: {
        input: this.usage.input || estimatedInput,
        cached: this.usage.cached ?? 0,
        output: this.usage.output || Math.ceil(written / 4),
      },
      truncated,
    };
  }

  #finishCalls(): ToolCall[] {
    const ids = new Set<string>();
    const named = this.calls.filter((call) => call.name);
    if (named.some((call) => call.extra)) this.native.callExtras = named.map((call) => call.extra ?? null);
    return named.map(({ id: given, name, arguments: args }) => {
      // Nine letters and digits is the one form that every provider accepts.
      const id = given && !ids.has(given) ? given : randomBytes(5).toString("hex").slice(1);
      ids.add(id);
      return { id, name, arguments: args };
    });
  }

  #emptyFailure(truncated: boolean): ModelFailure {
    if (truncated) return new ModelFailure("refused", "it ran out of tokens before it began to answer");
    if (/filter|refusal|safety|prohibited/i.test(this.stopReason ?? "")) {
      return new ModelFailure("refused", "its content filter withheld the reply");
    }
    return new ModelFailure("passing", "its reply was empty");
  }
}
