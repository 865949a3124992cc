// Works out everything about one model from its entry, its provider and the environment.
import type { JsonObject } from "../runtime/json.ts";
import type { Env } from "../runtime/runtime.ts";
import { suggest } from "../runtime/text.ts";
import { timerMs } from "../runtime/time.ts";
import type { ModelEntry, ModelsSettings } from "./models.ts";
import { BUILT_INS, builtInAt, builtInNamed, sameOrigin, type ApiMode, type BuiltIn } from "./providers.ts";

export interface Endpoint {
  /** Undefined when the server is left to say which model it has. */
  model: string | undefined;
  baseUrl: string;
  apiMode: ApiMode;
  apiKey: string | undefined;
  keyCommand: string | undefined;
  headers: Record<string, string>;
  extraBody: JsonObject;
  contextLength: number | undefined;
  maxTokens: number | undefined;
  streaming: boolean;
  vision: boolean | undefined;
  reasoningEffort: string | undefined;
  deadlines: { outputMs: number; idleMs: number; totalMs: number };
  /** Why it cannot be used, with the next step. */
  problem: string | undefined;
}

const API_MODES: readonly string[] = ["chat_completions", "codex_responses", "anthropic_messages"] satisfies ApiMode[];
const UNNAMED = new Set(["auto", "main", "custom"]);

export function resolveEndpoint(written: ModelEntry, settings: ModelsSettings, env: Env): Endpoint {
  const entry = inherit(withAlias(written, settings), settings);
  const name = providerName(entry);
  const builtIn = builtInFor(entry, env);
  const baseUrl = baseUrlOf(entry, builtIn, env);
  const keyNames = entry.key_env ? [entry.key_env] : keyNamesFor(baseUrl, builtIn, env);
  const givenKey = entry.api_key?.includes("${") ? undefined : entry.api_key;
  const apiKey = (givenKey ?? keyNames.map((key) => env[key]).find(Boolean))?.trim();
  const apiMode = entry.api_mode?.toLowerCase() ?? guessApiMode(baseUrl, builtIn);

  function problem(): string | undefined {
    if (!baseUrl && !isProvider(name, settings)) return unknownProvider(name, settings);
    if (!baseUrl) return "it has no base_url, and no provider's key is set. Add a base_url, or name a provider.";
    if (!/^https?:\/\/./i.test(baseUrl) || !URL.canParse(baseUrl)) return "base_url must be an http or https URL.";
    if (!API_MODES.includes(apiMode)) return `api_mode ${apiMode} is not supported. Use ${API_MODES.join(", ")}.`;
    const needsKey = entry.key_env !== undefined || builtInAt(baseUrl) !== undefined;
    if (needsKey && !apiKey && !entry.key_cmd) return `${keyNames[0]} is not set. Add it to the home's .env file.`;
    return undefined;
  }

  return {
    model: entry.model ?? builtInAt(baseUrl)?.model,
    baseUrl,
    apiMode: apiMode as ApiMode,
    apiKey,
    keyCommand: entry.key_cmd,
    headers: entry.extra_headers ?? {},
    extraBody: entry.extra_body ?? {},
    contextLength: entry.context_length || undefined,
    maxTokens: entry.max_tokens || undefined,
    streaming: entry.streaming ?? true,
    vision: entry.supports_vision,
    reasoningEffort: (entry.reasoning_effort ?? settings.reasoningEffort)?.toLowerCase(),
    deadlines: {
      outputMs: timerMs(entry.first_byte_timeout_seconds ?? 300),
      idleMs: timerMs(entry.stale_timeout_seconds ?? 180),
      totalMs: timerMs(entry.request_timeout_seconds ?? 1800),
    },
    problem: problem(),
  };
}

export function isProvider(typed: string, settings: ModelsSettings): boolean {
  const name = providerName({ provider: typed });
  return UNNAMED.has(name) || settings.providers.has(name) || builtInNamed(name) !== undefined;
}

function providerName({ provider = "auto" }: ModelEntry): string {
  return provider
    .toLowerCase()
    .replace(/^custom:/, "")
    .replaceAll(" ", "-");
}

function unknownProvider(name: string, settings: ModelsSettings): string {
  const meant = suggest(name, [...settings.providers.keys(), ...Object.keys(BUILT_INS)]);
  const next = meant ? `Did you mean ${meant}?` : "Give its base_url and api_key, or reach it through a proxy.";
  return `the provider ${name} is not supported. ${next}`;
}

function withAlias(entry: ModelEntry, { aliases }: ModelsSettings): ModelEntry {
  const alias = aliases.get(entry.model?.toLowerCase() ?? "");
  return alias && !entry.base_url ? merge(entry, alias) : entry;
}

/** Fills an entry in from its named provider, or from the main model if it lives at the same place. */
function inherit(entry: ModelEntry, settings: ModelsSettings): ModelEntry {
  const { main, providers } = settings;
  const name = providerName(entry);
  const provider = providers.get(name);
  const own = provider ? merge(merge(provider, provider.models[entry.model ?? provider.model ?? ""]), entry) : entry;
  if (entry === main) return own;
  const parent = inherit(main, settings);
  if (own.base_url !== undefined) {
    const sharesKey = sameOrigin(parent.base_url, own.base_url) && !(own.api_key ?? own.key_env ?? own.key_cmd);
    const { api_key, key_env, key_cmd, extra_headers } = parent;
    return sharesKey ? merge({ api_key, key_env, key_cmd, extra_headers }, own) : own;
  }
  const followsMain = name === providerName(main) || (name === "custom" ? parent.base_url : UNNAMED.has(name));
  if (!followsMain) return own;
  const isSameModel = (own.model ?? parent.model) === parent.model;
  const mainOnly = { context_length: undefined, max_tokens: undefined, supports_vision: undefined };
  const shared = isSameModel ? parent : { ...parent, ...mainOnly };
  const ofModel = providers.get(providerName(main))?.models[own.model ?? ""];
  return merge(merge(shared, ofModel), { ...own, provider: main.provider });
}

/** A key given in any of its three ways replaces all three. */
function merge(base: ModelEntry, over: ModelEntry = {}): ModelEntry {
  const hasKey = (over.api_key ?? over.key_env ?? over.key_cmd) !== undefined;
  return {
    ...base,
    ...(hasKey && { api_key: undefined, key_env: undefined, key_cmd: undefined }),
    ...Object.fromEntries(Object.entries(over).filter(([, value]) => value !== undefined)),
    extra_headers: { ...base.extra_headers, ...over.extra_headers },
    extra_body: { ...base.extra_body, ...over.extra_body },
  };
}

/** The named provider. With no name and no URL, one whose key is set: the model's own maker if possible. */
function builtInFor(entry: ModelEntry, env: Env): BuiltIn | undefined {
  const name = providerName(entry);
  if (name !== "auto" || entry.base_url || env.OPENAI_BASE_URL) return builtInNamed(name);
  const keyed = Object.values(BUILT_INS).filter(({ model, keyNames }) => model && keyNames.some((key) => env[key]));
  const family = entry.model?.split("-")[0];
  return keyed.find(({ model }) => model?.split("-")[0] === family) ?? keyed[0];
}

function baseUrlOf(entry: ModelEntry, builtIn: BuiltIn | undefined, env: Env): string {
  // Files keep the URL of an earlier provider, to which this one's key must not go.
  const isLeftOver = builtIn && entry.base_url && (builtInAt(entry.base_url) ?? builtIn) !== builtIn;
  const [keyName = ""] = builtIn?.keyNames ?? (UNNAMED.has(providerName(entry)) ? ["OPENAI_API_KEY"] : []);
  const url = (isLeftOver ? undefined : entry.base_url) ?? env[keyName.replace(/_(API_KEY|TOKEN)$/, "_BASE_URL")];
  const base = (url || builtIn?.baseUrl || "").trim().replace(/(\/chat\/completions)?\/*$/, "");
  return builtIn === BUILT_INS.gemini ? base.replace(/(googleapis\.com\/v1beta)$/, "$1/openai") : base;
}

/** A key in the environment goes only to its own provider. */
function keyNamesFor(baseUrl: string, builtIn: BuiltIn | undefined, env: Env): string[] {
  const owner = builtIn ?? builtInAt(baseUrl);
  return [...(owner?.keyNames ?? []), ...(sameOrigin(env.OPENAI_BASE_URL, baseUrl) ? ["OPENAI_API_KEY"] : [])];
}

function guessApiMode(baseUrl: string, builtIn: BuiltIn | undefined): ApiMode {
  if (builtIn === BUILT_INS.anthropic || /\/anthropic(\/v1)?$/.test(baseUrl)) return "anthropic_messages";
  return builtInAt(baseUrl)?.apiMode ?? "chat_completions";
}
