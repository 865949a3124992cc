// What the two HTTP transports share: the address, the credentials, and reading an event stream.
import { finished } from "node:stream/promises";
import { createParser, type ParserConfig } from "eventsource-parser";
import type { McpServerSettings } from "../../config/mcp-servers.ts";
import type { Fetch } from "../../http/fetch.ts";
import { LightResponse } from "../../http/response.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { networkProblem, refusal } from "./http-problems.ts";
import { serverFetch } from "./tls.ts";
import { MAX_MESSAGE_BYTES, tooLarge, unavailable } from "./transport.ts";

/** How a login takes part in a server's requests. */
export interface Authorization {
  /** Adds credentials. The wrapped fetch throws `login_required` when only a person can provide them. */
  wrap(fetch: Fetch): Fetch;
  /** Tells of a new login. Returns a function that stops listening. */
  onLogin(listener: () => void): () => void;
  /** Resolves once stopping loses no token. */
  settled(): Promise<void>;
}

export interface HttpRequest {
  method: "GET" | "POST" | "DELETE";
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

export class Endpoint {
  readonly name: string;
  readonly url: URL;
  readonly #headers: Record<string, string>;
  readonly #fetch: Fetch;

  constructor(name: string, settings: McpServerSettings, authorization: Authorization | undefined) {
    this.name = name;
    this.#headers = staticHeaders(name, settings);
    const url = URL.parse(settings.url ?? "");
    if (!url || !/^https?:$/.test(url.protocol)) {
      throw unavailable(`The url of the server ${name} is not a web address.`, "Start it with https:// or http://.");
    }
    this.url = url;
    const fetch = serverFetch(name, settings);
    this.#fetch = authorization?.wrap(fetch) ?? fetch;
  }

  /** Resolves to a successful response. Anything else throws, with its diagnosis. */
  async request(request: HttpRequest, url: URL = this.url): Promise<Response> {
    const headers = { ...this.#headers, ...request.headers };
    const response = await this.#fetch(url, { ...request, headers }).catch((error: unknown) => {
      if (!(error instanceof TalariaError)) throw networkProblem(this.name, this.url, error);
      // The rest comes from the login, before the request was sent or after it was refused.
      const needsPerson = error.code === "login_required" || error.code === "scope_required";
      throw needsPerson ? error : unavailable(error.message, error.hint, error);
    });
    if (!response.ok) throw await refusal(this.name, response, headers);
    return response;
  }

  /** Resolves when the server ends the stream, and rejects when it breaks. */
  async readEvents(response: Response, callbacks: ParserConfig): Promise<void> {
    const stream = LightResponse.chunks(response);
    const parser = createParser({
      ...callbacks,
      maxBufferSize: MAX_MESSAGE_BYTES,
      onError: ({ type }) => type === "max-buffer-size-exceeded" && stream.destroy(tooLarge(this.name)),
    });
    await finished(stream.setEncoding("utf8").on("data", (text: string) => stream.destroyed || parser.feed(text)));
  }
}

export function isEventStream(response: Response): boolean {
  return /^text\/event-stream/i.test(response.headers.get("content-type") ?? "");
}

function staticHeaders(server: string, settings: McpServerSettings): Record<string, string> {
  const { name, value_from: source, value } = settings.identity_header;
  // There are no profiles here, and Hermes calls its only one "default".
  const identity = name ? { [name]: source === "profile" ? "default" : (value ?? "") } : {};
  const entries = Object.entries({ ...identity, ...settings.headers });
  const unset = /\$\{(?:env:)?(\w+)\}/.exec([settings.url, ...entries.flat()].join(" "))?.[1];
  if (unset) {
    throw unavailable(`The server ${server} needs ${unset}, which is not set.`, "Add it to the home's .env file.");
  }
  return Object.fromEntries(entries.map(([header, text]) => [header.toLowerCase(), text.trim()]));
}
