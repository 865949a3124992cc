// Anthropic's Messages API.
import type { ContentBlock, Message, RawMessageStreamEvent, Usage } from "@anthropic-ai/sdk/resources/messages";
import type { JsonObject } from "../../runtime/json.ts";
import type { Draft, DraftCall } from "../draft.ts";
import type { Picture, Replayed } from "../replay.ts";
import type { Format, Prompt } from "./format.ts";

interface Turn {
  role: "user" | "assistant";
  content: JsonObject[];
}

const CACHED = { type: "ephemeral" };
const THINKING_BUDGETS: Record<string, number> = { minimal: 1024, low: 2048, medium: 6144 };

export const anthropic: Format = {
  path: "/messages",
  defaultMaxTokens: 32_000,

  body(prompt) {
    const { model, system, stream, maxTokens = 0 } = prompt;
    const turns = turnsOf(prompt.messages);
    // One mark writes this request to the cache, and one reads the request before it, however many blocks came since.
    for (const { content } of turns.filter(({ role }) => role === "user").slice(-2)) {
      content.push({ ...content.pop(), cache_control: CACHED });
    }
    return {
      model,
      stream,
      max_tokens: maxTokens,
      ...thinking(prompt, maxTokens),
      system: system ? [{ type: "text", text: system, cache_control: CACHED }] : undefined,
      messages: turns,
    };
  },

  tool: ({ name, description, parameters }) => ({ name, description, input_schema: parameters }),

  reader(draft) {
    const calls = new Map<number, DraftCall>();
    const thoughts = new Map<number, { thinking: string; signature: string }>();
    function open(block: ContentBlock, index: number): void {
      if (block.type === "text") draft.addText(block.text);
      if (block.type === "thinking" || block.type === "redacted_thinking") {
        ((draft.native.blocks ??= []) as unknown[]).push(block);
      }
      if (block.type === "thinking") {
        thoughts.set(index, block);
        draft.addReasoning(block.thinking);
      }
      if (block.type === "tool_use") {
        const input = JSON.stringify(block.input ?? {});
        const call = { id: block.id, name: block.name, arguments: input === "{}" ? "" : input };
        calls.set(index, call);
        draft.calls.push(call);
      }
    }
    function readMessage({ content, usage, stop_reason }: Message): void {
      for (const [index, block] of (content ?? []).entries()) open(block, index);
      readUsage(usage, draft);
      draft.stopReason = stop_reason ?? undefined;
    }
    return {
      whole: (data) => readMessage(data as unknown as Message),
      event(data) {
        const event = data as unknown as RawMessageStreamEvent;
        if (event.type === "message_start") readMessage(event.message);
        if (event.type === "content_block_start") open(event.content_block, event.index);
        if (event.type === "message_stop") draft.isDone = true;
        if (event.type === "message_delta") {
          draft.stopReason = event.delta.stop_reason ?? undefined;
          readUsage(event.usage, draft);
        }
        if (event.type !== "content_block_delta") return;
        const { delta, index } = event;
        const [call, thought] = [calls.get(index), thoughts.get(index)];
        if (delta.type === "text_delta") draft.addText(delta.text);
        if (delta.type === "input_json_delta" && call) call.arguments += delta.partial_json;
        if (delta.type === "signature_delta" && thought) thought.signature = delta.signature;
        if (delta.type === "thinking_delta" && thought) {
          thought.thinking += delta.thinking;
          draft.addReasoning(delta.thinking);
        }
      },
    };
  },
};

/** `input_tokens` leaves out what was read from the cache or written to it. */
function readUsage(usage: { [Key in keyof Usage]?: Usage[Key] | null } | undefined, draft: Draft): void {
  const cached = usage?.cache_read_input_tokens ?? draft.usage.cached ?? 0;
  const input = (usage?.input_tokens ?? 0) + (usage?.cache_creation_input_tokens ?? 0) + cached;
  draft.usage = { input: Math.max(input, draft.usage.input ?? 0), cached, output: usage?.output_tokens ?? undefined };
}

function thinking({ effort, quirks, messages }: Prompt, maxTokens: number): JsonObject {
  if (effort === undefined || effort === "none") return {};
  if (!quirks.has("thinking-budget")) {
    const level = { minimal: "low", ultra: "max" }[effort] ?? effort;
    return { thinking: { type: "adaptive" }, output_config: { effort: level } };
  }
  // With a budget, a run of tool calls must have begun with thinking, which another model's did not.
  const opening = messages[messages.findLastIndex(({ role }) => role === "user") + 1];
  const budget = Math.min(THINKING_BUDGETS[effort] ?? 12_288, Math.floor(maxTokens * 0.75));
  if (budget < 1024 || (opening?.role === "assistant" && !opening.native.blocks)) return {};
  return { thinking: { type: "enabled", budget_tokens: budget } };
}

function turnsOf(messages: Replayed[]): Turn[] {
  const turns: Turn[] = [];
  for (const message of messages) {
    const role = message.role === "assistant" ? "assistant" : "user";
    const last = turns.at(-1);
    if (last?.role === role) last.content.push(...blocksOf(message));
    else turns.push({ role, content: blocksOf(message) });
  }
  return turns;
}

function blocksOf(message: Replayed): JsonObject[] {
  if (message.role === "user") return parts(message.text, message.pictures);
  if (message.role === "tool") {
    return message.results.map(({ id, text, pictures, isError }) => ({
      type: "tool_result",
      tool_use_id: id,
      content: parts(text, pictures),
      is_error: isError,
    }));
  }
  return [
    ...((message.native.blocks as JsonObject[] | undefined) ?? []),
    ...(message.text ? parts(message.text, []) : []),
    ...message.calls.map(({ id, name, input }) => ({ type: "tool_use", id, name, input })),
  ];
}

function parts(text: string, pictures: Picture[]): JsonObject[] {
  const images = pictures.map(({ mediaType, data }) => ({
    type: "image",
    source: { type: "base64", media_type: mediaType, data },
  }));
  return [...images, { type: "text", text }];
}
