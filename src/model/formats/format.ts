import type { Endpoint } from "../../config/model-endpoint.ts";
import type { JsonObject } from "../../runtime/json.ts";
import type { Draft } from "../draft.ts";
import type { Quirks } from "../quirks.ts";
import type { Replayed } from "../replay.ts";
import type { ToolSchema } from "../types.ts";

/** One request, made ready for one model. */
export interface Prompt {
  endpoint: Endpoint;
  model: string;
  quirks: Quirks;
  system: string;
  messages: Replayed[];
  maxTokens: number | undefined;
  effort: string | undefined;
  stream: boolean;
}

/** Fills a draft. Both throw a `ModelFailure` for an error that the provider reports. */
export interface Reader {
  event(data: JsonObject): void;
  /** A reply that was not streamed. */
  whole(data: JsonObject): void;
}

export interface Format {
  path: string;
  /** For a format that demands a limit. */
  defaultMaxTokens?: number;
  /** The request without its tools, whose JSON is made once and kept. */
  body(prompt: Prompt): JsonObject;
  tool(schema: ToolSchema): JsonObject;
  reader(draft: Draft, tools: readonly ToolSchema[]): Reader;
}
