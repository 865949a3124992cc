import { LightResponse } from "../../http/response.ts";
import { codeOf, TalariaError } from "../../runtime/errors.ts";
import { isObject, parseJson, type JsonObject } from "../../runtime/json.ts";
import { sleep } from "../../runtime/time.ts";
import { networkProblem } from "./http-problems.ts";
import { isEventStream, type Endpoint } from "./http.ts";
import { messagesIn, outcomeUnknown, tooLarge } from "./transport.ts";
import type { Outgoing, Receiver, Transport } from "./transport.ts";

/** How long a stream may stay open after its answer. Its socket is reused if it ends by itself. */
const LINGER_MS = 1000;
const GOODBYE_MS = 1000;
const LONGEST_PAUSE_MS = 60_000;
const MAX_FRUITLESS_RESUMES = 3;

/** How far a stream has been read, over all its connections. */
interface Position {
  request?: Outgoing;
  isAnswered?: boolean;
  lastEventId?: string;
  retryMs?: number;
}

/** One POST for each message, answered with JSON or with a stream of events. */
export class StreamableHttpTransport implements Transport {
  readonly hasStreams = true;
  readonly #endpoint: Endpoint;
  /** The id and revision of the session, once `initialize` has given them. */
  readonly #session: Record<string, string> = {};
  readonly #unasked: Position = {};
  #receiver: Receiver | undefined;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
  }

  async open(receiver: Receiver): Promise<void> {
    this.#receiver = receiver;
  }

  async send(message: Outgoing, signal: AbortSignal, extra?: Record<string, string>): Promise<void> {
    const headers = {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      ...this.#session,
      ...extra,
    };
    const response = await this.#endpoint.request({ method: "POST", headers, body: JSON.stringify(message), signal });
    if (message.id === undefined || message.method === undefined) return void LightResponse.chunks(response).resume();
    const sessionId = message.method === "initialize" && response.headers.get("mcp-session-id");
    if (sessionId) this.#session["mcp-session-id"] = sessionId;

    const position: Position = { request: message };
    try {
      if (isEventStream(response)) await this.#follow(response, position, signal);
      else this.#deliver(await response.text(), position);
    } catch (error) {
      if (codeOf(error) === "response_too_large") throw tooLarge(this.#endpoint.name);
      if (codeOf(error) === "outcome_unknown") throw error;
      // Whatever stopped us from reading the answer, the server had accepted the request.
      const { message: cause, hint } = networkProblem(this.#endpoint.name, this.#endpoint.url, error);
      throw outcomeUnknown(cause, hint, error);
    }
    if (!position.isAnswered) throw this.#noAnswer(response);
  }

  async listen(signal: AbortSignal): Promise<void> {
    await this.#read(await this.#get(this.#unasked, signal), this.#unasked);
  }

  async close(): Promise<void> {
    if (!this.#session["mcp-session-id"]) return;
    const request = { method: "DELETE", headers: this.#session, signal: AbortSignal.timeout(GOODBYE_MS) } as const;
    // A courtesy: a server that misses it lets the session expire.
    await this.#endpoint.request(request).then(
      (response) => LightResponse.chunks(response).resume(),
      () => {},
    );
  }

  /** A server that numbers its events may hang up before the answer, and is then asked for the rest. */
  async #follow(first: Response, position: Position, signal: AbortSignal): Promise<void> {
    let response = first;
    for (let fruitless = 0; fruitless < MAX_FRUITLESS_RESUMES;) {
      const before = position.lastEventId;
      const wasCut = await this.#read(response, position).then(
        () => false,
        (error: unknown) => {
          if (!position.isAnswered && (!position.lastEventId || error instanceof TalariaError)) throw error;
          return true;
        },
      );
      if (position.isAnswered || !position.lastEventId) return;
      fruitless = wasCut && position.lastEventId === before ? fruitless + 1 : 0;
      await sleep(Math.min(position.retryMs ?? 1000, LONGEST_PAUSE_MS), signal);
      response = await this.#get(position, signal);
    }
    LightResponse.chunks(response).destroy();
  }

  #get({ lastEventId }: Position, signal: AbortSignal): Promise<Response> {
    const headers = {
      accept: "text/event-stream",
      ...this.#session,
      ...(lastEventId && { "last-event-id": lastEventId }),
    };
    return this.#endpoint.request({ method: "GET", headers, signal });
  }

  async #read(response: Response, position: Position): Promise<void> {
    let linger: NodeJS.Timeout | undefined;
    try {
      await this.#endpoint.readEvents(response, {
        onId: (id) => (position.lastEventId = id),
        onRetry: (ms) => (position.retryMs = ms),
        onEvent: ({ event = "message", data }) => {
          if (event === "message" && data) this.#deliver(data, position);
          if (position.isAnswered) linger ??= setTimeout(() => LightResponse.chunks(response).destroy(), LINGER_MS);
        },
      });
    } finally {
      clearTimeout(linger);
    }
  }

  #deliver(text: string, position: Position): void {
    const { request } = position;
    for (const message of messagesIn(parseJson(text))) {
      if (request && answers(message, request)) {
        position.isAnswered = true;
        message.id = request.id;
        if (request.method === "initialize" && isObject(message.result)) {
          this.#session["mcp-protocol-version"] = String(message.result.protocolVersion);
        }
      }
      this.#receiver?.receive(message, request?.id);
    }
  }

  #noAnswer(response: Response): TalariaError {
    const { name } = this.#endpoint;
    if (isEventStream(response))
      return outcomeUnknown(`The server ${name} hung up without answering.`, "Check its log.");
    const type = response.headers.get("content-type")?.split(";")[0] ?? "nothing";
    const hint = "Check its url: an MCP address often ends in /mcp.";
    return outcomeUnknown(`The server ${name} answered with ${type}, which is not an MCP answer.`, hint);
  }
}

/** A server that could not read a request's id reports its error without one. */
function answers(message: JsonObject, request: Outgoing): boolean {
  if (message.method !== undefined) return false;
  return message.id === request.id || (message.id === null && isObject(message.error));
}
