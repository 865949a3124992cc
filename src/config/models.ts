import * as z from "zod";
import { isObject } from "../runtime/json.ts";
import type { Env } from "../runtime/runtime.ts";
import { amount, flag, mapOf, section, text, textList } from "./fields.ts";
import { resolveEndpoint } from "./model-endpoint.ts";
import type { KeyPath, YamlFile } from "./yaml-file.ts";

const entryKeys = {
  provider: text.optional(),
  model: text.optional(),
  base_url: text.optional(),
  api_key: text.optional(),
  key_env: text.optional(),
  key_cmd: text.optional(),
  api_mode: text.optional(),
  context_length: amount.optional(),
  max_tokens: amount.optional(),
  streaming: flag.optional(),
  supports_vision: flag.optional(),
  reasoning_effort: text.optional(),
  extra_headers: mapOf(text),
  extra_body: mapOf(z.unknown()),
  first_byte_timeout_seconds: amount.optional(),
  stale_timeout_seconds: amount.optional(),
  request_timeout_seconds: amount.optional(),
};

const entry = section(entryKeys);

/** Where a model is and how to ask it, as written. What it leaves out comes from its provider. */
export type ModelEntry = Partial<z.output<typeof entry>>;

/** A list, or one item alone. */
function listOf<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.preprocess((value) => (isObject(value) ? [value] : value), z.array(item, "expected a list")).default([]);
}

/** A bare name stands for `{ model: name }`. */
function named<Value>(mapping: z.ZodType<Value>): z.ZodType<Value> {
  return z.preprocess((value) => (typeof value === "string" ? { model: value } : value), mapping).prefault({});
}

const provider = section({
  ...entryKeys,
  name: text.optional(),
  api: text.optional(),
  default_model: text.optional(),
  // A plain list of names says nothing that a request needs.
  models: z.preprocess((value) => (Array.isArray(value) ? {} : value), mapOf(entry)).prefault({}),
}).transform(({ api, default_model, ...keys }) => ({
  ...keys,
  base_url: keys.base_url ?? api,
  model: keys.model ?? default_model,
}));

const task = section({ ...entryKeys, timeout: amount.optional(), fallback_chain: listOf(entry) });

const transcriber = section({
  model: text.optional(),
  base_url: text.optional(),
  api_key: text.optional(),
  language: text.optional(),
});

export const modelKeys = {
  model: named(
    section({
      ...entryKeys,
      default: text.optional(),
      default_headers: mapOf(text),
      cooldown_seconds: amount.default(15),
      overflow_patterns: textList.default([]),
    }),
  ),
  providers: mapOf(provider),
  custom_providers: listOf(provider),
  model_aliases: mapOf(named(entry)),
  fallback_providers: listOf(entry),
  fallback_model: listOf(entry),
  auxiliary: section({ vision: task, compression: task, mcp: task }),
  stt: section({
    enabled: flag.default(true),
    provider: text.optional(),
    model: text.optional(),
    language: text.optional(),
    openai: transcriber,
    groq: transcriber,
    mistral: transcriber,
  }),
};

type Keys = z.output<z.ZodObject<typeof modelKeys>> & {
  agent: { api_max_retries: number; reasoning_effort?: string; image_input_mode: "auto" | "native" | "text" };
};

export interface ModelsSettings {
  main: ModelEntry;
  fallbacks: ModelEntry[];
  /** Each task's own models, in order. Empty when the main model does the task. */
  auxiliary: Record<keyof Keys["auxiliary"], ModelEntry[]>;
  /** By lower-case name, with dashes for spaces. */
  providers: Map<string, ModelEntry & { models: Record<string, ModelEntry> }>;
  /** By lower-case name. */
  aliases: Map<string, ModelEntry>;
  attempts: number;
  cooldownMs: number;
  overflowPatterns: string[];
  reasoningEffort: string | undefined;
  imageInput: "auto" | "native" | "text";
  stt: Keys["stt"];
}

export function readModels(keys: Keys, env: Env, file: YamlFile): ModelsSettings {
  const { default: name, default_headers, cooldown_seconds, overflow_patterns, ...main } = keys.model;
  const providers = [
    ...keys.custom_providers.map((item) => [item.name ?? "", item] as const),
    ...Object.entries(keys.providers),
  ];
  const settings: ModelsSettings = {
    main: { ...main, model: name ?? main.model, extra_headers: { ...default_headers, ...main.extra_headers } },
    fallbacks: [...keys.fallback_providers, ...keys.fallback_model].filter((item) => item.model !== undefined),
    auxiliary: {
      vision: taskEntries(keys.auxiliary.vision),
      compression: taskEntries(keys.auxiliary.compression),
      mcp: taskEntries(keys.auxiliary.mcp),
    },
    providers: new Map(providers.map(([key, item]) => [key.toLowerCase().replaceAll(" ", "-"), item])),
    aliases: new Map(Object.entries(keys.model_aliases).map(([key, item]) => [key.toLowerCase(), item])),
    attempts: Math.max(1, keys.agent.api_max_retries),
    cooldownMs: cooldown_seconds * 1000,
    overflowPatterns: overflow_patterns,
    reasoningEffort: keys.agent.reasoning_effort,
    imageInput: keys.agent.image_input_mode,
    stt: keys.stt,
  };

  function check(path: KeyPath, item: ModelEntry | undefined): void {
    const problem = item && resolveEndpoint(item, settings, env).problem;
    if (problem) file.warn(path, problem);
  }
  if (settings.main.model !== undefined) check(["model"], settings.main);
  for (const key of ["fallback_providers", "fallback_model"] as const) {
    for (const [index, item] of keys[key].entries()) {
      if (item.model !== undefined) check([key, index], item);
      else if (item.provider ?? item.base_url) file.warn([key, index], "skipped, as it has no model key.");
    }
  }
  for (const [key, [item]] of Object.entries(settings.auxiliary)) check(["auxiliary", key], item);
  return settings;
}

function taskEntries({ timeout, fallback_chain, ...own }: z.output<typeof task>): ModelEntry[] {
  const isSet = (own.model ?? own.base_url) !== undefined || !/^(auto|main)$/i.test(own.provider ?? "auto");
  const first = { ...own, request_timeout_seconds: timeout ?? own.request_timeout_seconds };
  return isSet ? [first, ...fallback_chain] : fallback_chain;
}
