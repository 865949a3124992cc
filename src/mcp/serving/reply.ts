import type { IncomingMessage, ServerResponse } from "node:http";
import type { Exchange, Send } from "./messages.ts";

/** Shorter than the time after which proxies and clients give up on a silent response. */
const KEEP_ALIVE_MS = 15_000;
/** A client that lets this much go unread is cut off. */
const MAX_UNREAD_BYTES = 64 * 1024 * 1024;

/** The response to one HTTP request: plain JSON if the answer is all there is to say, and else an event stream. */
export class Reply implements Exchange {
  readonly signal: AbortSignal;
  readonly send: Send | undefined;
  readonly #response: ServerResponse;

  constructor(request: IncomingMessage, response: ServerResponse) {
    this.#response = response;
    const lost = new AbortController();
    this.signal = lost.signal;
    const takesStream = request.headers.accept?.includes("text/event-stream");
    this.send = takesStream ? (message) => this.#write(event(message)) : undefined;
    const keepAlive = takesStream ? setInterval(() => this.open(), KEEP_ALIVE_MS) : undefined;
    response.on("close", () => {
      clearInterval(keepAlive);
      if (!response.writableEnded) lost.abort();
    });
  }

  /** Starts the stream, or shows that it is alive. */
  open(): void {
    this.#write(": open\n\n");
  }

  /** `status` applies only if the stream has not started. */
  finish(answer: unknown, status = 200): void {
    if (this.#response.headersSent) {
      for (const message of [answer].flat()) this.#write(event(message));
      this.end();
    } else {
      const body = JSON.stringify(answer);
      const headers = { "content-type": "application/json", "content-length": Buffer.byteLength(body) };
      this.#response.writeHead(status, headers).end(body);
    }
  }

  /** Ends with no answer. */
  end(status = 202): void {
    if (!this.#response.headersSent) this.#response.statusCode = status;
    this.#response.end();
  }

  #write(text: string): void {
    const response = this.#response;
    if (response.writableEnded || response.destroyed) return;
    if (!response.headersSent) {
      response.writeHead(200, {
        "content-type": "text/event-stream",
        "cache-control": "no-cache, no-transform",
        "x-accel-buffering": "no",
      });
    }
    if (response.writableLength > MAX_UNREAD_BYTES) response.destroy();
    else response.write(text);
  }
}

function event(message: unknown): string {
  return `event: message\ndata: ${JSON.stringify(message)}\n\n`;
}
