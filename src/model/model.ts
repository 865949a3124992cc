import type { Endpoint } from "../config/model-endpoint.ts";
import type { ApiMode } from "../config/providers.ts";
import { codeOf, explain } from "../runtime/errors.ts";
import type { Connection } from "./connection.ts";
import { Deadlines } from "./deadlines.ts";
import { Draft } from "./draft.ts";
import { ModelFailure } from "./failure.ts";
import { anthropic } from "./formats/anthropic.ts";
import { chat } from "./formats/chat.ts";
import type { Format } from "./formats/format.ts";
import { responses } from "./formats/responses.ts";
import { probeTraits, type Traits } from "./probe.ts";
import { guessQuirks, type Quirks } from "./quirks.ts";
import { readReply } from "./read-reply.ts";
import { picturesIn, replay } from "./replay.ts";
import { rewriteSchema, type Dialect } from "./schemas.ts";
import type { ModelEvent, ModelReply, ModelRequest, ToolSchema } from "./types.ts";

const FORMATS: Record<ApiMode, Format> = {
  chat_completions: chat,
  codex_responses: responses,
  anthropic_messages: anthropic,
};
const UNKNOWN_WINDOW = 65_536;
const IMAGE_TOKENS = 1200;
const NETWORK_FAULTS: Record<string, string> = {
  ECONNREFUSED: "nothing is listening at its address",
  ECONNRESET: "the connection was cut",
  ENOTFOUND: "its host name was not found",
};

/** One model at one endpoint, and what has been learnt about it. */
export class Model {
  readonly name: string;
  readonly endpoint: Endpoint;
  quirks: Quirks;
  /** Requests in a row that it failed, and until when others go before it. */
  failures = 0;
  restsUntil = 0;
  /** The window that an overflow error stated. */
  statedWindow: number | undefined;
  readonly #connection: Connection;
  readonly #format: Format;
  readonly #toolsJson = new WeakMap<readonly ToolSchema[], { dialect: Dialect; json: string }>();
  #traits: Promise<Traits> | undefined;
  #isProvisional = false;
  #hasAnswered = false;

  constructor(name: string, endpoint: Endpoint, connection: Connection) {
    this.name = name;
    this.endpoint = endpoint;
    this.quirks = guessQuirks(name, endpoint.baseUrl);
    this.#connection = connection;
    this.#format = FORMATS[endpoint.apiMode];
  }

  async traits(): Promise<{ contextLength: number; vision: boolean }> {
    const { contextLength, vision, problem } = this.endpoint;
    const probed = contextLength || problem ? {} : await (this.#traits ??= probeTraits(this.#connection, this.name));
    this.#isProvisional = probed.isProvisional === true;
    const window = contextLength ?? probed.contextLength ?? this.statedWindow ?? UNKNOWN_WINDOW;
    return { contextLength: Math.min(window, this.statedWindow ?? window), vision: vision ?? probed.vision ?? true };
  }

  /** One attempt. Throws a `ModelFailure`, or the reason of the request's signal. */
  async ask(request: ModelRequest, quirks: Quirks, onEvent: (event: ModelEvent) => void): Promise<ModelReply> {
    const { endpoint } = this;
    if (endpoint.problem) throw new ModelFailure("down", endpoint.problem);
    const stream = endpoint.streaming && !quirks.has("no-stream");
    const { body, tokens } = await this.#encode(request, quirks, stream);
    const deadlines = new Deadlines(endpoint.deadlines, stream, request.signal);
    const draft = new Draft(onEvent);
    try {
      const response = await this.#connection.post(this.#format.path, body, deadlines.signal);
      await readReply(response, this.#format.reader(draft, request.tools), draft, deadlines);
    } catch (error) {
      deadlines.signal.throwIfAborted();
      deadlines.abandon();
      if (error instanceof ModelFailure) throw error;
      throw new ModelFailure("passing", NETWORK_FAULTS[codeOf(error) ?? ""] ?? explain(error));
    } finally {
      deadlines.stop();
    }
    if (this.#isProvisional && !this.#hasAnswered) this.#traits = undefined;
    this.#hasAnswered = true;
    return draft.finish(this.name, tokens);
  }

  async #encode(request: ModelRequest, quirks: Quirks, stream: boolean): Promise<{ body: string; tokens: number }> {
    const { name: model, endpoint } = this;
    const messages = await replay(request.messages, model, quirks);
    const fields = this.#format.body({
      endpoint,
      model,
      quirks,
      system: request.system.toWellFormed(),
      messages,
      maxTokens: await this.#outputLimit(request),
      effort: quirks.has("no-effort") ? undefined : endpoint.reasoningEffort,
      stream,
    });
    const rest = JSON.stringify({ ...fields, ...endpoint.extraBody });
    const hasTools = request.tools.length > 0 && !quirks.has("no-tools");
    const body = hasTools ? `{"tools":${this.#encodeTools(request.tools, quirks)},${rest.slice(1)}` : rest;

    const pictures = messages.flatMap(picturesIn);
    const textLength = pictures.reduce((length, { data }) => length - data.length, body.length);
    return { body, tokens: Math.ceil(textLength / 4) + pictures.length * IMAGE_TOKENS };
  }

  /** The limit counts against the window, so it must leave room for the prompt. */
  async #outputLimit({ maxTokens }: ModelRequest): Promise<number | undefined> {
    const given = Math.min(maxTokens || Infinity, this.endpoint.maxTokens ?? Infinity);
    const [wanted, share] = given < Infinity ? [given, 1 / 2] : [this.#format.defaultMaxTokens, 1 / 8];
    return wanted && Math.min(wanted, Math.floor((await this.traits()).contextLength * share));
  }

  #encodeTools(tools: readonly ToolSchema[], quirks: Quirks): string {
    const dialect = quirks.has("bare-schemas") ? "bare" : quirks.has("plain-schemas") ? "plain" : "full";
    const kept = this.#toolsJson.get(tools);
    if (kept?.dialect === dialect) return kept.json;
    const encoded = tools.map(({ name, description, parameters }) =>
      this.#format.tool({ name, description, parameters: rewriteSchema(parameters, dialect) }),
    );
    const json = JSON.stringify(encoded, (_key, value: unknown) =>
      typeof value === "string" ? value.toWellFormed() : value,
    );
    this.#toolsJson.set(tools, { dialect, json });
    return json;
  }
}
