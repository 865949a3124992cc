import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { TalariaError } from "../runtime/errors.ts";

const utf8 = new TextDecoder();

/** The reading side of a `Response`, without the web stream that the real one builds for every body. */
export class LightResponse {
  readonly url: string;
  readonly status: number;
  readonly statusText: string;
  readonly ok: boolean;
  readonly headers: LightHeaders;
  readonly #stream: Readable;
  readonly #maxBytes: number;
  #body: ReadableStream | undefined;

  constructor(url: string, incoming: IncomingMessage, stream: Readable, maxBytes: number) {
    this.url = url;
    this.status = incoming.statusCode ?? 0;
    this.statusText = incoming.statusMessage ?? "";
    this.ok = this.status >= 200 && this.status < 300;
    this.headers = new LightHeaders(incoming);
    this.#stream = stream;
    this.#maxBytes = maxBytes;
  }

  get body(): ReadableStream {
    return (this.#body ??= Readable.toWeb(this.#stream) as ReadableStream);
  }

  /** The body as a Node stream, for readers that have no need of a web stream. */
  static chunks(response: Response): Readable {
    return (response as unknown as LightResponse).#stream;
  }

  async bytes(): Promise<Buffer> {
    const chunks: Buffer[] = [];
    let size = 0;
    // Events cost less than async iteration, which also joins chunks once more on the way.
    this.#stream.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= this.#maxBytes) chunks.push(chunk);
      else this.#stream.destroy(this.#tooLarge());
    });
    await finished(this.#stream);
    // A stream whose last chunk was the one too many may have ended before it was destroyed.
    if (size > this.#maxBytes) throw this.#tooLarge();
    return Buffer.concat(chunks, size);
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return new Uint8Array(await this.bytes()).buffer;
  }

  async text(): Promise<string> {
    return utf8.decode(await this.bytes());
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }

  #tooLarge(): TalariaError {
    const limit = `${Math.round(this.#maxBytes / 1024 / 1024)} MiB`;
    return new TalariaError("response_too_large", `The answer of ${new URL(this.url).origin} is larger than ${limit}.`);
  }
}

class LightHeaders {
  readonly #incoming: IncomingMessage;

  constructor(incoming: IncomingMessage) {
    this.#incoming = incoming;
  }

  get(name: string): string | null {
    const value = this.#incoming.headers[name.toLowerCase()];
    return Array.isArray(value) ? value.join(", ") : (value ?? null);
  }

  has(name: string): boolean {
    return this.get(name) !== null;
  }

  *entries(): Generator<[string, string]> {
    for (const name of Object.keys(this.#incoming.headers)) yield [name, this.get(name) ?? ""];
  }

  [Symbol.iterator](): Generator<[string, string]> {
    return this.entries();
  }
}
