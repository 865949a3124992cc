// OpenAI's Responses API, used without server-side state.
import { hash } from "node:crypto";
import type { Response, ResponseOutputItem, ResponseStreamEvent } from "openai/resources/responses/responses";
import type { JsonObject } from "../../runtime/json.ts";
import type { Draft } from "../draft.ts";
import { streamFailure } from "../failure.ts";
import { dataUrl, type Picture, type Replayed } from "../replay.ts";
import { argumentText } from "./call-deltas.ts";
import type { Format } from "./format.ts";

export const responses: Format = {
  path: "/responses",

  body({ model, system, messages, stream, maxTokens, effort, quirks }) {
    const [first] = messages;
    return {
      model,
      stream,
      store: false,
      instructions: system,
      max_output_tokens: maxTokens && Math.max(16, maxTokens),
      reasoning: effort && { effort, summary: effort === "none" || quirks.has("no-summary") ? undefined : "auto" },
      include: quirks.has("no-native") ? undefined : ["reasoning.encrypted_content"],
      // Requests that begin alike are routed to the same cache.
      prompt_cache_key: hash("sha1", system + (first?.role === "user" ? first.text : "")),
      input: messages.flatMap(encode),
    };
  },

  // Strict mode, the default, would make every optional parameter required.
  tool: (schema) => ({ type: "function", ...schema, strict: false }),

  reader(draft) {
    let hasDeltas = false;
    let hasItems = false;
    function readItem(item: ResponseOutputItem): void {
      if (item.type === "function_call") {
        draft.calls.push({ id: item.call_id, name: item.name, arguments: argumentText(item.arguments) });
      } else if (item.type === "reasoning" && item.encrypted_content) {
        // Without its id, which the server would look for among stored items.
        const { type, summary, encrypted_content } = item;
        ((draft.native.items ??= []) as unknown[]).push({ type, summary, encrypted_content });
      } else if (item.type === "message") {
        if ("phase" in item && item.phase) draft.native.phase = item.phase;
        if (hasDeltas) draft.addText("\n\n");
        else for (const part of item.content) draft.addText(part.type === "refusal" ? part.refusal : part.text);
      }
    }
    function readEnd(response: Response): void {
      if (!hasItems) for (const item of response.output ?? []) readItem(item);
      finish(response, draft);
    }
    return {
      whole: (data) => readEnd(data as unknown as Response),
      event(data) {
        const event = data as unknown as ResponseStreamEvent;
        switch (event.type) {
          case "response.output_text.delta":
          case "response.refusal.delta":
            hasDeltas = true;
            return draft.addText(event.delta);
          case "response.reasoning_text.delta":
          case "response.reasoning_summary_text.delta":
            return draft.addReasoning(event.delta);
          case "response.output_item.done":
            hasItems = true;
            return readItem(event.item);
          case "response.completed":
          case "response.incomplete":
          case "response.failed":
            return readEnd(event.response);
        }
      },
    };
  },
};

function finish({ status, error, incomplete_details, usage }: Response, draft: Draft): void {
  if (status === "failed") throw streamFailure(error);
  draft.stopReason = incomplete_details?.reason ?? status;
  const cached = usage?.input_tokens_details?.cached_tokens;
  draft.usage = { input: usage?.input_tokens, cached, output: usage?.output_tokens };
  draft.isDone = true;
}

function encode(message: Replayed): unknown[] {
  if (message.role === "user")
    return [{ type: "message", role: "user", content: parts(message.text, message.pictures) }];
  if (message.role === "tool") {
    return message.results.map(({ id, text, pictures }) => ({
      type: "function_call_output",
      call_id: id,
      output: pictures.length > 0 ? parts(text, pictures) : text,
    }));
  }
  const { text, calls, native } = message;
  const said = { type: "message", role: "assistant", phase: native.phase, content: [{ type: "output_text", text }] };
  return [
    ...((native.items as unknown[] | undefined) ?? []),
    ...(text ? [said] : []),
    ...calls.map(({ id, name, json }) => ({ type: "function_call", call_id: id, name, arguments: json })),
  ];
}

function parts(text: string, pictures: Picture[]): JsonObject[] {
  const images = pictures.map((picture) => ({ type: "input_image", image_url: dataUrl(picture), detail: "auto" }));
  return [{ type: "input_text", text }, ...images];
}
