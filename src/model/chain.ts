// Asks each model in turn until one answers.
import type { ModelsSettings } from "../config/models.ts";
import { TalariaError } from "../runtime/errors.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { shorten } from "../runtime/text.ts";
import { backoff, sleep } from "../runtime/time.ts";
import { blamesImage, ModelFailure, saysOverflow, windowIn } from "./failure.ts";
import type { Model } from "./model.ts";
import { learnQuirk, type Quirks } from "./quirks.ts";
import type { ModelEvent, ModelReply, ModelRequest } from "./types.ts";

/** A longer `Retry-After` is not waited for while another model can answer. */
const SHORT_WAIT_MS = 10_000;
const LAST_MODEL_WAIT_MS = 60_000;
/** Proxies announce waits of days for faults that last minutes. */
const LONGEST_REST_MS = 300_000;
const MAX_LESSONS = 6;

export class Chain {
  readonly #runtime: Runtime;
  readonly #settings: () => ModelsSettings;
  readonly #notify: (text: string) => void;
  /** The first choices that people have been told are out. */
  readonly #away = new WeakSet<Model>();

  constructor(runtime: Runtime, settings: () => ModelsSettings, notify: (text: string) => void) {
    this.#runtime = runtime;
    this.#settings = settings;
    this.#notify = (text) => notify(runtime.secrets.mask(text));
  }

  /** Resting models go last, so that there is always one to ask. */
  order(models: readonly Model[]): Model[] {
    const now = this.#runtime.now();
    return models.toSorted((a, b) => Number(a.restsUntil > now) - Number(b.restsUntil > now));
  }

  async complete(models: readonly Model[], request: ModelRequest): Promise<ModelReply> {
    const order = this.order(models);
    const last = order.findLast(({ endpoint }) => !endpoint.problem);
    const causes = new Map<Model, string>();
    for (const model of order) {
      const outcome = await this.#askPatiently(model, request, model === last);
      if (outcome instanceof ModelFailure) {
        causes.set(model, brief(outcome));
        this.#rest(model, outcome);
        continue;
      }
      model.failures = model.restsUntil = 0;
      this.#announce(models[0] ?? model, model, causes);
      return outcome;
    }
    const each = [...causes].map(([{ name }, cause]) => `${name}: ${cause}.`).join(" ");
    throw new TalariaError("model_unavailable", this.#runtime.secrets.mask(`No model could answer. ${each}`), {
      hint: "Try again, or check the model settings in config.yaml.",
    });
  }

  /** Repeats the request while that may help. Throws what the caller can mend. */
  async #askPatiently(model: Model, request: ModelRequest, isLast: boolean): Promise<ModelReply | ModelFailure> {
    // One that failed last time gets a single try, so that looking for its return costs little.
    const attempts = model.failures > 0 && !isLast ? 1 : this.#settings().attempts;
    // What a refusal seems to teach is kept only if it leads to an answer.
    const quirks = new Set(model.quirks);
    for (let attempt = 1, lessons = 0; ;) {
      const outcome = await askOnce(model, request, quirks);
      if (!(outcome instanceof ModelFailure)) {
        if (lessons > 0) this.#adopt(model, quirks);
        return outcome;
      }
      outcome.message = this.#runtime.secrets.mask(outcome.message);
      this.#runtime.log.info({ model: model.name, attempt, error: outcome }, "A model request failed.");
      // In this order, as an overflow may count images, and a refused schema may be of a tool for images.
      if (saysOverflow(outcome, this.#settings().overflowPatterns)) throw overflow(model, outcome);
      if (lessons < MAX_LESSONS && learnQuirk(quirks, outcome)) {
        lessons++;
        continue;
      }
      if (blamesImage(outcome) && hasImages(request)) {
        throw new TalariaError("image_refused", `${model.name} refused an image (${brief(outcome)}).`);
      }
      if (outcome.status === 413) throw overflow(model, outcome);

      const mayPass = outcome.kind === "passing" || (outcome.kind === "stalled" && isLast && attempt === 1);
      const wait = outcome.retryAfterMs ?? backoff(attempt, 400, 8000);
      if (!mayPass || attempt++ >= attempts || wait > (isLast ? LAST_MODEL_WAIT_MS : SHORT_WAIT_MS)) return outcome;
      await sleep(wait, request.signal);
    }
  }

  #adopt(model: Model, quirks: Quirks): void {
    const hasLostTools = quirks.has("no-tools") && !model.quirks.has("no-tools");
    model.quirks = quirks;
    this.#runtime.log.info({ model: model.name, quirks: [...quirks] }, "Requests were adapted to a model.");
    if (hasLostTools) this.#notify(`${model.name} cannot use tools, so it answers without them.`);
  }

  #rest(model: Model, { kind, retryAfterMs = 0 }: ModelFailure): void {
    if (kind === "refused") return;
    const now = this.#runtime.now();
    // Requests that were in flight together are one failure.
    if (model.restsUntil <= now) model.failures++;
    // Finding out that a model still stalls takes minutes, so it is tried less often.
    const doublings = model.failures - 1 + (kind === "stalled" ? 4 : 0);
    const rest = this.#settings().cooldownMs * 2 ** Math.min(doublings, 20);
    model.restsUntil = now + Math.min(LONGEST_REST_MS, Math.max(rest, retryAfterMs));
  }

  #announce(first: Model, answering: Model, causes: Map<Model, string>): void {
    if (answering === first) {
      if (this.#away.delete(first)) this.#notify(`${first.name} is answering again.`);
    } else if (!this.#away.has(first)) {
      this.#away.add(first);
      const cause = causes.has(first) ? ` (${causes.get(first)})` : "";
      this.#notify(`${first.name} is not answering${cause}. Using ${answering.name} until it is back.`);
    }
  }
}

function overflow(model: Model, failure: ModelFailure): TalariaError {
  model.statedWindow = windowIn(failure) ?? model.statedWindow;
  return new TalariaError("context_overflow", `The conversation is too long for ${model.name} (${brief(failure)}).`, {
    hint: "Start a new one with /new, or send less at once.",
  });
}

function hasImages({ messages }: ModelRequest): boolean {
  return messages.some((message) => message.role !== "assistant" && message.images?.length);
}

function brief({ message }: ModelFailure): string {
  return shorten(message, 200).replace(/\.$/, "");
}

/** A failed attempt takes back what it streamed. */
async function askOnce(model: Model, request: ModelRequest, quirks: Quirks): Promise<ModelReply | ModelFailure> {
  let hasStreamed = false;
  try {
    return await model.ask(request, quirks, (event: ModelEvent) => {
      hasStreamed = true;
      request.onEvent?.(event);
    });
  } catch (error) {
    request.signal.throwIfAborted();
    if (!(error instanceof ModelFailure)) throw error;
    if (hasStreamed) request.onEvent?.({ kind: "restart" });
    return error;
  }
}
