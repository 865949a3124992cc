// What the agent says to a model and hears back, in no provider's format. Messages are stored as JSON in this shape.
import type { JsonObject } from "../runtime/json.ts";

/** An image kept as a file, so that the transcript holds no base64. It is read when a request is built. */
export interface Image {
  path: string;
  mediaType: string;
}

export interface ToolCall {
  /** Unique within its message. */
  id: string;
  name: string;
  /** As the model wrote them, which may not be JSON. Requests replay them as a valid JSON object regardless. */
  arguments: string;
}

export interface UserMessage {
  role: "user";
  content: string;
  images?: Image[];
}

export interface AssistantMessage {
  role: "assistant";
  /** What people see: never reasoning. */
  content: string;
  toolCalls?: ToolCall[];
  reasoning?: string;
  /** The model that wrote it. */
  model?: string;
  /** Signatures and the like, which go back unchanged to that model only. */
  native?: JsonObject;
}

export interface ToolMessage {
  role: "tool";
  callId: string;
  name: string;
  content: string;
  images?: Image[];
  isError?: boolean;
}

export type Message = UserMessage | AssistantMessage | ToolMessage;

export interface ToolSchema {
  name: string;
  description: string;
  parameters: JsonObject;
}

export type ModelEvent =
  | { kind: "text"; delta: string }
  | { kind: "reasoning"; delta: string }
  /** The attempt failed and another begins: forget the deltas of this request. */
  | { kind: "restart" };

/** A model asked for by name, from `/model` or a channel's settings. The fallbacks still stand behind it. */
export interface ModelChoice {
  model?: string;
  provider?: string;
}

export interface ModelRequest {
  system: string;
  /** Calls and results are paired, but two user messages may follow each other. */
  messages: readonly Message[];
  /** The same array from request to request while the tools do not change. */
  tools: readonly ToolSchema[];
  signal: AbortSignal;
  onEvent?: (event: ModelEvent) => void;
  choice?: ModelChoice;
  /** Uses that `auxiliary` model, with the main chain behind it. */
  task?: "vision" | "compression" | "mcp";
  maxTokens?: number;
}

export interface Usage {
  /** The whole prompt, cached tokens included. Estimated when the provider does not say. */
  input: number;
  cached: number;
  output: number;
}

export interface ModelReply {
  /** It has text or calls: an empty reply is a failure. */
  message: AssistantMessage & { model: string };
  usage: Usage;
  /** The model ran out of output tokens. */
  truncated: boolean;
}

export interface ModelFacts {
  name: string;
  contextLength: number;
  /** Whether images go to it as they are, rather than being described by the vision model. */
  takesImages: boolean;
}

export interface Models {
  /**
   * Retries and walks the fallback chain. Throws the signal's reason, or a `TalariaError` that a person can read:
   * `context_overflow` or `image_refused`, which the caller can mend, `no_model` or `model_unavailable`.
   */
  complete(request: ModelRequest): Promise<ModelReply>;
  /** Of the model that would be asked first. Throws `no_model`, or `unknown_provider` for a bad choice. */
  facts(choice?: ModelChoice): Promise<ModelFacts>;
  /** Reads what follows `/model`: a name, an alias or `provider:name`. */
  parseChoice(typed: string): ModelChoice;
  /** The words of a recording, or undefined when no transcription endpoint is configured. */
  transcribe(path: string, mediaType: string, signal: AbortSignal): Promise<string | undefined>;
}
