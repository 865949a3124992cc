// What a server may ask during a call, and how the caller is brought to answer within the server's settings.
import type { CreateMessageRequestParams } from "@modelcontextprotocol/client";
import type { McpServerSettings } from "../../config/mcp-servers.ts";
import { isObject, type JsonObject } from "../../runtime/json.ts";
import { timerMs, unlessAborted } from "../../runtime/time.ts";
import { RPC, RpcError } from "../rpc-error.ts";
import type { AskOptions, CallContext, ElicitRequestParams, ElicitResult } from "../service.ts";

type Asking = AskOptions & { signal: AbortSignal };

export class Questions {
  readonly #settings: McpServerSettings;
  readonly #now: () => number;
  /** When the model was sampled within the last minute. */
  #sampledAt: number[] = [];

  constructor(settings: McpServerSettings, now: () => number) {
    this.#settings = settings;
    this.#now = now;
  }

  /**
   * What one caller can answer or, without a context, what some caller might. A session that callers share is offered
   * no roots: a server would keep one caller's for all, in place of the folders that it was started with.
   */
  capabilities(context?: CallContext): JsonObject {
    const { elicitation, sampling } = this.#settings;
    return {
      ...(elicitation.enabled && (!context || context.elicit) && { elicitation: { form: {} } }),
      ...(sampling.enabled && (!context || context.sample) && { sampling: {} }),
      ...(context?.roots && { roots: {} }),
    };
  }

  async answer(question: JsonObject, context: CallContext, options: Asking): Promise<unknown> {
    const params = isObject(question.params) ? question.params : {};
    if (question.method === "elicitation/create") return await this.#elicit(params, context, options);
    if (question.method === "sampling/createMessage") return await this.#sample(params, context, options);
    if (question.method === "roots/list" && context.roots)
      return await unlessAborted(options.signal, context.roots(options));
    throw new RpcError(RPC.methodNotFound, `This client does not answer ${String(question.method)}.`);
  }

  async #elicit(params: JsonObject, { elicit }: CallContext, options: Asking): Promise<ElicitResult> {
    const { enabled, timeout } = this.#settings.elicitation;
    if (!enabled || params.mode === "url") return { action: "decline" };
    if (typeof params.message !== "string" || !isObject(params.requestedSchema)) {
      throw new RpcError(RPC.invalidParams, "An elicitation needs a message and a requestedSchema.");
    }
    if (!elicit) return { action: "cancel" };
    const fields = isObject(params.requestedSchema.properties) ? params.requestedSchema.properties : {};
    const request = { ...params, requestedSchema: { ...params.requestedSchema, properties: fields } };
    const result = await limited(timeout, options, (asking) => elicit(request as ElicitRequestParams, asking));
    if (result?.action !== "accept") return result ?? { action: "cancel" };
    const defaults = Object.entries(fields).flatMap(([name, field]) =>
      isObject(field) && field.default !== undefined ? [[name, field.default]] : [],
    );
    return { ...result, content: { ...Object.fromEntries(defaults), ...result.content } };
  }

  async #sample(params: JsonObject, { sample }: CallContext, options: Asking): Promise<unknown> {
    const { enabled, timeout, max_rpm: maxPerMinute, max_tokens_cap: cap } = this.#settings.sampling;
    if (!enabled || !sample) {
      const data = { requiredCapabilities: { sampling: {} } };
      throw new RpcError(RPC.missingCapability, "Sampling is not enabled for this server.", data);
    }
    if (!Array.isArray(params.messages) || !params.messages.every(isObject)) {
      throw new RpcError(RPC.invalidParams, "A sampling request needs messages.");
    }
    this.#sampledAt = this.#sampledAt.filter((time) => time > this.#now() - 60_000);
    if (this.#sampledAt.length >= maxPerMinute) {
      throw new RpcError(RPC.refused, `This server may sample ${maxPerMinute} times a minute.`);
    }
    this.#sampledAt.push(this.#now());
    const asked = Number(params.maxTokens);
    const request = { ...params, maxTokens: asked > 0 ? Math.min(asked, cap) : cap } as CreateMessageRequestParams;
    const result = await limited(timeout, options, (asking) => sample(request, asking));
    if (!result) throw new RpcError(RPC.refused, `The model did not answer within ${timeout} s.`);
    return result;
  }
}

/** The answer, or undefined if none came in time. The question is then withdrawn. */
async function limited<T>(
  seconds: number,
  options: Asking,
  ask: (options: Asking) => Promise<T>,
): Promise<T | undefined> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), timerMs(seconds));
  const signal = AbortSignal.any([options.signal, late.signal]);
  try {
    return await unlessAborted(signal, ask({ ...options, signal }));
  } catch (error) {
    if (late.signal.aborted) return undefined;
    throw error;
  } finally {
    clearTimeout(timer);
  }
}
