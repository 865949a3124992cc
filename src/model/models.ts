import { isProvider, resolveEndpoint, type Endpoint } from "../config/model-endpoint.ts";
import type { ModelEntry, ModelsSettings } from "../config/models.ts";
import { createFetch } from "../http/fetch.ts";
import { TalariaError } from "../runtime/errors.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { Chain } from "./chain.ts";
import { Connection } from "./connection.ts";
import { findModel, withModel, type FoundModel } from "./find.ts";
import { Model } from "./model.ts";
import { transcribe } from "./transcribe.ts";
import type { ModelChoice, ModelRequest, Models } from "./types.ts";

/** `settings` is read at each request. `notify` hears once when a first choice is left, and once when it is back. */
export function createModels(runtime: Runtime, settings: () => ModelsSettings, notify: (text: string) => void): Models {
  const fetch = createFetch();
  const chain = new Chain(runtime, settings, notify);
  /** By their settings, so that a reload forgets only about the models that it changes. */
  const known = new Map<string, Model>();
  const lineUps = new WeakMap<ModelsSettings, Map<string, [Model, ...Model[]]>>();

  function modelFor({ model, endpoint }: FoundModel): Model {
    const key = JSON.stringify({ ...endpoint, model });
    const found = known.get(key) ?? new Model(model, endpoint, new Connection(endpoint, runtime, fetch));
    known.set(key, found);
    return found;
  }

  /** The task's own models, the chosen or the main one, then the fallbacks. */
  async function lineUp(choice: ModelChoice = {}, task?: ModelRequest["task"]): Promise<[Model, ...Model[]]> {
    const current = settings();
    const key = `${task} ${choice.provider} ${choice.model}`;
    const kept = lineUps.get(current)?.get(key);
    if (kept) return kept;

    const main = await findModel(runtime, current);
    // Entries that name no place of their own follow the main model, even one that was found and not configured.
    const isFound = main && !resolveEndpoint(current.main, current, runtime.env).baseUrl && main.endpoint.baseUrl;
    const placed = isFound ? { ...current, main: { ...current.main, base_url: main.endpoint.baseUrl } } : current;
    const resolve = (entry: ModelEntry): Endpoint => resolveEndpoint(entry, placed, runtime.env);
    const isChosen = (choice.model ?? choice.provider) !== undefined;
    if (choice.provider !== undefined) checkChoice(resolve(choice));
    const found = await Promise.all([
      ...(task ? current.auxiliary[task] : []).map((entry) => withModel(resolve(entry), runtime)),
      isChosen ? withModel(resolve(choice), runtime) : Promise.resolve(main),
      ...current.fallbacks.map((entry) => withModel(resolve(entry), runtime)),
    ]);
    const [first, ...others] = new Set(found.filter((item) => item !== undefined).map(modelFor));
    if (!first) throw noModel(resolve(isChosen ? choice : placed.main));
    // A server that could not name its model is asked again next time.
    if (found.every(Boolean)) lineUps.set(current, (lineUps.get(current) ?? new Map()).set(key, [first, ...others]));
    return [first, ...others];
  }

  return {
    complete: async (request) => await chain.complete(await lineUp(request.choice, request.task), request),

    async facts(choice) {
      const models = await lineUp(choice);
      const model = chain.order(models)[0] ?? models[0];
      const { contextLength, vision } = await model.traits();
      const { imageInput, auxiliary } = settings();
      const takesImages = imageInput === "auto" ? vision && auxiliary.vision.length === 0 : imageInput === "native";
      return { name: model.name, contextLength, takesImages };
    },

    parseChoice(typed) {
      const name = typed.trim();
      // Model names hold colons too, as in `qwen3:8b`, so only a known provider counts as a prefix.
      const [, provider = "", model] = /^(custom:[^:]+(?=:)|[^:]+):(.*)$/.exec(name) ?? [];
      if (isProvider(provider, settings())) return { provider, model: model || undefined };
      const [, afterCustom] = /^custom:(.*)$/.exec(name) ?? [];
      return afterCustom ? { provider: "custom", model: afterCustom } : { model: name };
    },

    transcribe: (path, mediaType, signal) => transcribe(runtime, settings(), { path, mediaType }, signal),
  };
}

function checkChoice({ problem }: Endpoint): void {
  if (problem) throw new TalariaError("unknown_provider", `That model cannot be used: ${problem}`);
}

function noModel({ baseUrl, problem }: Endpoint): TalariaError {
  if (baseUrl && problem) return new TalariaError("no_model", `The model cannot be used: ${problem}`);
  const cause = baseUrl ? `${new URL(baseUrl).host} did not list any` : "none was found on this machine";
  return new TalariaError("no_model", `No model is configured, and ${cause}.`, {
    hint: "Set model.default and model.base_url in config.yaml, put a provider's key such as OPENROUTER_API_KEY in .env, or start Ollama.",
  });
}
