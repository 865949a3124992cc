// OpenAI's Chat Completions, as it and the many servers that imitate it speak it.
import type { CompletionUsage } from "openai/resources/completions";
import { isObject, type JsonObject } from "../../runtime/json.ts";
import type { Draft } from "../draft.ts";
import { ModelFailure, streamFailure } from "../failure.ts";
import { dataUrl, picturesIn, type Picture, type Replayed, type ReplayedReply } from "../replay.ts";
import { CallDeltas, type CallDelta } from "./call-deltas.ts";
import type { Format, Prompt } from "./format.ts";

interface Delta {
  content?: unknown;
  refusal?: unknown;
  reasoning?: unknown;
  reasoning_content?: unknown;
  reasoning_details?: JsonObject[] | null;
  extra_content?: unknown;
  tool_calls?: CallDelta[] | null;
}

interface Choice {
  delta?: Delta;
  message?: Delta;
  finish_reason?: string | null;
  native_finish_reason?: string | null;
  error?: unknown;
}

interface Chunk {
  choices?: Choice[] | null;
  usage?: (Partial<CompletionUsage> & { prompt_cache_hit_tokens?: number }) | null;
}

/** What Gemini accepts on a call that it did not sign. */
const UNSIGNED = { google: { thought_signature: "skip_thought_signature_validator" } };

export const chat: Format = {
  path: "/chat/completions",

  body(prompt) {
    const { model, quirks, system, stream, endpoint } = prompt;
    const messages = prompt.messages.flatMap((message) => encode(message, prompt));
    return {
      model,
      stream,
      stream_options: stream && !quirks.has("no-stream-options") ? { include_usage: true } : undefined,
      [quirks.has("completion-tokens") ? "max_completion_tokens" : "max_tokens"]: prompt.maxTokens,
      reasoning_effort: prompt.effort,
      // Claude caches only when asked to.
      cache_control:
        /openrouter\.ai/.test(endpoint.baseUrl) && /claude/.test(model) ? { type: "ephemeral" } : undefined,
      messages: system ? [{ role: "system", content: system }, ...messages] : messages,
    };
  },

  tool: (schema) => ({ type: "function", function: schema }),

  reader(draft, tools) {
    const calls = new CallDeltas(draft.calls, tools);
    function read({ choices, usage }: Chunk, isWhole: boolean): void {
      if (usage?.prompt_tokens) {
        const cached = usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens;
        draft.usage = { input: usage.prompt_tokens, cached, output: usage.completion_tokens };
      }
      const choice = choices?.[0];
      if (choice) readEnding(choice, draft);
      const delta = (isWhole ? choice?.message : (choice?.delta ?? choice?.message)) ?? {};
      readDelta(delta, draft);
      for (const [index, call] of (delta.tool_calls ?? []).entries()) calls.add(isWhole ? { ...call, index } : call);
    }
    return { event: (data) => read(data, false), whole: (data) => read(data, true) };
  },
};

function encode(message: Replayed, prompt: Prompt): JsonObject[] {
  if (message.role === "assistant") return [encodeReply(message, prompt)];
  if (message.role === "user") return [{ role: "user", content: withPictures(message.text, message.pictures) }];
  const results = message.results.map(({ id, text }) => ({ role: "tool", tool_call_id: id, content: text }));
  // A tool message holds only text.
  const pictures = picturesIn(message);
  if (pictures.length === 0) return results;
  return [...results, { role: "user", content: withPictures("The images that the tools returned:", pictures) }];
}

function withPictures(text: string, pictures: Picture[]): unknown {
  if (pictures.length === 0) return text;
  const parts = pictures.map((picture) => ({ type: "image_url", image_url: { url: dataUrl(picture) } }));
  return [{ type: "text", text }, ...parts];
}

function encodeReply({ text, calls, reasoning, native }: ReplayedReply, { quirks }: Prompt): JsonObject {
  const extras = native.callExtras as unknown[] | undefined;
  const needsPlaceholder = quirks.has("signed-calls") && !extras && !native.details;
  const toolCalls = calls.map(({ id, name, json }, position) => ({
    id,
    type: "function",
    function: { name, arguments: json },
    extra_content: extras?.[position] ?? (needsPlaceholder ? UNSIGNED : undefined),
  }));
  return {
    role: "assistant",
    content: text || null,
    tool_calls: toolCalls.length > 0 ? toolCalls : undefined,
    // Those that need it refuse an empty one too.
    reasoning_content: quirks.has("reasoning-back") ? reasoning || " " : undefined,
    reasoning_details: native.details,
    extra_content: native.extra,
  };
}

/** Proxies report every ending as `stop`, and keep the provider's own word beside it. */
function readEnding({ error, finish_reason, native_finish_reason }: Choice, draft: Draft): void {
  if (error) throw streamFailure(error);
  if (!finish_reason) return;
  draft.stopReason = `${finish_reason} ${native_finish_reason ?? ""}`;
  if (/error|malformed_function_call|insufficient_system_resource/i.test(draft.stopReason)) {
    throw new ModelFailure("passing", `its reply broke off (${native_finish_reason ?? finish_reason})`);
  }
}

function readDelta(delta: Delta, draft: Draft): void {
  draft.addReasoning(delta.reasoning_content || delta.reasoning);
  if (Array.isArray(delta.content)) for (const part of delta.content) readPart(part, draft);
  else draft.addText(delta.content);
  draft.addText(delta.refusal);
  if (delta.extra_content) draft.native.extra = delta.extra_content;
  for (const detail of delta.reasoning_details ?? []) addDetail((draft.native.details ??= []) as JsonObject[], detail);
}

/** Mistral sends content as parts, with its thinking among them. */
function readPart(part: unknown, draft: Draft): void {
  if (!isObject(part)) return;
  if (part.type === "text") draft.addText(part.text);
  if (Array.isArray(part.thinking)) for (const inner of part.thinking as JsonObject[]) draft.addReasoning(inner.text);
}

/** OpenRouter streams a block of reasoning in pieces, and wants it back whole. */
function addDetail(details: JsonObject[], piece: JsonObject): void {
  const last = details.at(-1);
  const field = piece.type === "reasoning.text" ? "text" : "summary";
  if (!last || last.type !== piece.type || last.index !== piece.index || piece.type === "reasoning.encrypted") {
    details.push(piece);
    return;
  }
  last[field] = [last[field], piece[field]].join("");
  if (piece.signature) last.signature = piece.signature;
}
