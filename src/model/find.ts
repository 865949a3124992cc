import { resolveEndpoint, type Endpoint } from "../config/model-endpoint.ts";
import type { ModelsSettings } from "../config/models.ts";
import { createFetch } from "../http/fetch.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { Connection } from "./connection.ts";
import { firstModel } from "./probe.ts";

export interface FoundModel {
  model: string;
  endpoint: Endpoint;
  /** For people: the model and the host that serves it. */
  description: string;
}

const LOCAL_SERVERS = "ollama,llamacpp,cliproxyapi,lmstudio";

/**
 * The main model: the configured one, else that of a provider whose key is in the environment, else one on a local
 * server. `TALARIA_LOCAL_MODELS` replaces the list of local servers with other URLs, or with `none`.
 */
export async function findModel(runtime: Runtime, settings: ModelsSettings): Promise<FoundModel | undefined> {
  const { env } = runtime;
  const main = resolveEndpoint(settings.main, settings, env);
  const isPlaced = main.baseUrl !== "" || !/^auto$/i.test(settings.main.provider ?? "auto");
  if (isPlaced) return await withModel(main, runtime);

  const places = (env.TALARIA_LOCAL_MODELS ?? LOCAL_SERVERS).split(",").map((place) => place.trim());
  const servers = places
    .map((place) => ({ ...settings.main, ...(place.includes("://") ? { base_url: place } : { provider: place }) }))
    .map((entry) => resolveEndpoint(entry, settings, env))
    .filter(({ problem }) => !problem);
  const found = await Promise.all(servers.map((server) => withModel({ ...server, model: undefined }, runtime)));
  const local = found.find(Boolean);
  return await withModel(local ? { ...local.endpoint, model: main.model ?? local.model } : main, runtime);
}

/** Asks the server for a model if the endpoint names none. */
export async function withModel(endpoint: Endpoint, runtime: Runtime): Promise<FoundModel | undefined> {
  if (endpoint.problem && !endpoint.model) return undefined;
  const model = endpoint.model ?? (await firstModel(new Connection(endpoint, runtime, createFetch())));
  const host = URL.parse(endpoint.baseUrl)?.host;
  return model ? { model, endpoint, description: host ? `${model} at ${host}` : model } : undefined;
}
