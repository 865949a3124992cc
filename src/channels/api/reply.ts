// Writes a turn as a chat completion, whole or as a stream of chunks.
import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import type { Delivery, TurnEvent } from "../../gateway/channel.ts";
import type { JsonObject } from "../../runtime/json.ts";
import type { Completion } from "./request.ts";

export const MODEL_NAME = "talaria";
/** Proxies close a response that stays silent through a long tool call. */
const KEEP_ALIVE_MS = 15_000;

export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  // OpenAI's clients repeat a failed request unless told not to, and a turn may already have had its effects.
  response
    .writeHead(status, { "content-type": "application/json", "x-should-retry": "false" })
    .end(JSON.stringify(body));
}

export function errorBody(code: string, message: string): JsonObject {
  return { error: { message, type: code, param: null, code } };
}

export class CompletionReply {
  readonly #response: ServerResponse;
  readonly #request: Completion;
  readonly #showReasoning: boolean;
  readonly #head: JsonObject;
  /** What has been streamed of the model's current request. */
  #streamed = "";
  /** A stream cannot take text back, so the text of another request starts a new paragraph. */
  #gap = "";
  #hasRole = false;

  constructor(response: ServerResponse, request: Completion, showReasoning: boolean, now: number) {
    this.#response = response;
    this.#request = request;
    this.#showReasoning = showReasoning;
    this.#head = { id: `chatcmpl-${randomUUID()}`, created: Math.floor(now / 1000), model: MODEL_NAME };
    if (!request.stream) return;
    const timer = setInterval(() => this.#write(": working\n\n"), KEEP_ALIVE_MS);
    response.on("close", () => clearInterval(timer));
  }

  show(event: TurnEvent): void {
    if (!this.#request.stream) return;
    if (event.kind === "text" && event.delta) {
      this.#sendText(event.delta);
    } else if (event.kind === "text" || event.kind === "interim") {
      if (this.#streamed) this.#gap = "\n\n";
      this.#streamed = "";
    } else if (event.kind === "reasoning" && event.delta && this.#showReasoning) {
      this.#sendDelta({ reasoning_content: event.delta });
    }
  }

  end(reply: Delivery | undefined): void {
    if (reply?.kind !== "answer") return this.#fail(reply?.text ?? "The turn was stopped.");
    const { input = 0, cached = 0, output = 0 } = reply.usage ?? {};
    const usage = {
      prompt_tokens: input,
      completion_tokens: output,
      total_tokens: input + output,
      prompt_tokens_details: { cached_tokens: cached },
    };
    if (!this.#request.stream) {
      const message = {
        role: "assistant",
        content: reply.text,
        reasoning_content: this.#showReasoning ? reply.reasoning : undefined,
      };
      const choices = [{ index: 0, message, finish_reason: "stop" }];
      return sendJson(this.#response, 200, { ...this.#head, object: "chat.completion", choices, usage });
    }
    const shown = this.#streamed.trim();
    const rest = reply.text.trim().startsWith(shown) ? reply.text.trim().slice(shown.length) : "";
    if (rest) this.#sendText(rest);
    this.#sendDelta({}, "stop");
    if (this.#request.stream_options?.include_usage) this.#sendChunk({ choices: [], usage });
    this.#response.end("data: [DONE]\n\n");
  }

  #fail(cause: string): void {
    const body = errorBody("agent_error", cause);
    if (this.#response.headersSent) this.#response.end(`data: ${JSON.stringify(body)}\n\n`);
    else sendJson(this.#response, 502, body);
  }

  #sendText(text: string): void {
    this.#sendDelta({ content: this.#gap + text });
    this.#streamed += text;
    this.#gap = "";
  }

  #sendDelta(fields: JsonObject, finish: string | null = null): void {
    const delta = this.#hasRole ? fields : { role: "assistant", ...fields };
    this.#hasRole = true;
    this.#sendChunk({ choices: [{ index: 0, delta, finish_reason: finish }] });
  }

  #sendChunk(fields: JsonObject): void {
    this.#write(`data: ${JSON.stringify({ ...this.#head, object: "chat.completion.chunk", ...fields })}\n\n`);
  }

  /** The status is sent as late as can be, so that an early failure is an HTTP error. */
  #write(text: string): void {
    if (this.#response.writableEnded) return;
    if (!this.#response.headersSent) {
      this.#response.writeHead(200, {
        "content-type": "text/event-stream",
        "cache-control": "no-cache",
        "x-accel-buffering": "no",
      });
    }
    this.#response.write(text);
  }
}
