// What a server says about its models, and what can be guessed when it says nothing.
import { isObject, type JsonObject } from "../runtime/json.ts";
import type { Connection } from "./connection.ts";

export interface Traits {
  contextLength?: number;
  vision?: boolean;
  /** The server was down, or had not loaded the model: it may say more once the model has answered. */
  isProvisional?: boolean;
}

/** Models that only their makers serve, so the name settles it. Each figure is the least of its family. */
const HOSTED: [RegExp, number][] = [
  [/^gemini/, 1_000_000],
  [/^claude/, 200_000],
  [/^gpt-4\.1/, 1_000_000],
  [/^gpt-(4o|5.*-(chat|spark))/, 128_000],
  [/^gpt-[5-9]/, 272_000],
];
const TEXT_ONLY = /deepseek(?!.*vl)|gpt-oss|gpt-3\.5/i;
const NOT_FOR_CHAT = /embed|rerank|whisper|tts|image|bge-|minilm/i;
const WINDOW_FIELDS = ["max_model_len", "context_length", "max_context_length", "context_window", "max_input_tokens"];
/** Ollama's smallest default. It cuts a longer prompt without saying so. */
const OLLAMA_WINDOW = 4096;

export async function firstModel(connection: Connection): Promise<string | undefined> {
  const { data } = await connection.lookUp("/models");
  const names = objectsIn(data).map(({ id }) => id);
  return names.find((id): id is string => typeof id === "string" && !NOT_FOR_CHAT.test(id));
}

export async function probeTraits(connection: Connection, model: string): Promise<Traits> {
  const family = model.toLowerCase().replace(/^.*\//, "");
  const hosted = HOSTED.find(([pattern]) => pattern.test(family));
  if (hosted) return { contextLength: hosted[1] };
  const listed = objectsIn((await connection.lookUp("/models")).data);
  const isModel = ({ id }: JsonObject): boolean => id === model || id === `${model}:latest`;
  const entry = listed.find(isModel) ?? (listed.length === 1 ? listed[0] : undefined) ?? {};

  if (entry.owned_by === "llamacpp") {
    const { default_generation_settings: slot, modalities } = await connection.lookUp("/../props");
    return { contextLength: count(slot, "n_ctx"), vision: isObject(modalities) && modalities.vision === true };
  }
  if (entry.owned_by === "library") {
    const loaded = objectsIn((await connection.lookUp("/../api/ps")).models).find(({ name }) => name === entry.id);
    return { contextLength: count(loaded, "context_length") ?? OLLAMA_WINDOW, isProvisional: !loaded };
  }
  const inputs = isObject(entry.architecture) ? entry.architecture.input_modalities : undefined;
  return {
    contextLength: WINDOW_FIELDS.map((field) => count(entry, field)).find(Boolean),
    vision: Array.isArray(inputs) ? inputs.includes("image") : !TEXT_ONLY.test(model),
    isProvisional: listed.length === 0,
  };
}

function objectsIn(list: unknown): JsonObject[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}

function count(holder: unknown, field: string): number | undefined {
  const value = isObject(holder) ? holder[field] : undefined;
  return typeof value === "number" && value > 0 ? value : undefined;
}
