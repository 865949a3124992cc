import { LightResponse } from "../../http/response.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { parseJson } from "../../runtime/json.ts";
import { HttpError } from "./http-problems.ts";
import { isEventStream, type Endpoint } from "./http.ts";
import { messagesIn, outcomeUnknown, unavailable } from "./transport.ts";
import type { Outgoing, Receiver, Transport } from "./transport.ts";

/** The transport of 2024-11-05: one event stream brings every answer, and first names the address to post to. */
export class SseTransport implements Transport {
  readonly hasStreams = false;
  readonly #endpoint: Endpoint;
  #stream: Response | undefined;
  #postUrl: URL | undefined;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
  }

  async open(receiver: Receiver, signal: AbortSignal): Promise<void> {
    const { name, url } = this.#endpoint;
    this.#stream = await this.#endpoint.request({ method: "GET", headers: { accept: "text/event-stream" }, signal });
    if (!isEventStream(this.#stream)) {
      throw unavailable(`The server ${name} did not open an event stream.`, "Check its url, or remove transport: sse.");
    }
    const named = Promise.withResolvers<string>();
    const reading = this.#endpoint.readEvents(this.#stream, {
      onEvent: ({ event = "message", data }) => {
        if (event === "endpoint") named.resolve(data);
        if (event === "message") for (const message of messagesIn(parseJson(data))) receiver.receive(message);
      },
    });
    const end = (cause: unknown): void => {
      const problem =
        cause instanceof TalariaError
          ? cause
          : outcomeUnknown(`The server ${name} closed its event stream.`, "Check its log.", cause);
      named.reject(problem);
      receiver.lost(problem);
    };
    void reading.then(end, end);

    const postUrl = URL.parse(await named.promise, url.href);
    // Our credentials go wherever we post.
    if (postUrl?.origin !== url.origin) {
      const hint = "Use that origin in its url, or correct the server's public address.";
      throw unavailable(`The server ${name} asks for messages at another origin, ${postUrl?.origin}.`, hint);
    }
    this.#postUrl = postUrl;
  }

  async send(message: Outgoing, signal: AbortSignal): Promise<void> {
    const [headers, body] = [{ "content-type": "application/json" }, JSON.stringify(message)];
    try {
      const response = await this.#endpoint.request({ method: "POST", headers, body, signal }, this.#postUrl);
      LightResponse.chunks(response).resume();
    } catch (error) {
      const isSessionGone = error instanceof HttpError && error.status === 404;
      throw isSessionGone ? new TalariaError("session_expired", error.message, { hint: error.hint }) : error;
    }
  }

  async close(): Promise<void> {
    if (this.#stream) LightResponse.chunks(this.#stream).destroy();
  }
}
