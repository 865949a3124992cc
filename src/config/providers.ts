// The providers that can be named without being described.
export type ApiMode = "chat_completions" | "codex_responses" | "anthropic_messages";

export interface BuiltIn {
  baseUrl: string;
  /** The variables that may hold its key. None means that it needs no key. */
  keyNames: string[];
  apiMode?: ApiMode;
  /** Used when only a key is given. */
  model?: string;
}

/** With no provider configured, the first that has both a key and a `model` is chosen. */
export const BUILT_INS: Readonly<Record<string, BuiltIn>> = {
  openrouter: { baseUrl: "https://openrouter.ai/api/v1", keyNames: ["OPENROUTER_API_KEY"], model: "openrouter/auto" },
  anthropic: {
    baseUrl: "https://api.anthropic.com",
    keyNames: ["ANTHROPIC_API_KEY"],
    apiMode: "anthropic_messages",
    model: "claude-sonnet-5-6",
  },
  openai: {
    baseUrl: "https://api.openai.com/v1",
    keyNames: ["OPENAI_API_KEY"],
    apiMode: "codex_responses",
    model: "gpt-6.1-terra",
  },
  gemini: {
    baseUrl: "https://generativelanguage.googleapis.com/v1beta/openai",
    keyNames: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    model: "gemini-flash-latest",
  },
  deepseek: { baseUrl: "https://api.deepseek.com/v1", keyNames: ["DEEPSEEK_API_KEY"], model: "deepseek-v4-flash" },
  mistral: { baseUrl: "https://api.mistral.ai/v1", keyNames: ["MISTRAL_API_KEY"], model: "mistral-medium-latest" },
  groq: { baseUrl: "https://api.groq.com/openai/v1", keyNames: ["GROQ_API_KEY"], model: "openai/gpt-oss-120b" },
  xai: { baseUrl: "https://api.x.ai/v1", keyNames: ["XAI_API_KEY"] },
  nvidia: { baseUrl: "https://integrate.api.nvidia.com/v1", keyNames: ["NVIDIA_API_KEY"] },
  nous: { baseUrl: "https://inference-api.nousresearch.com/v1", keyNames: ["NOUS_API_KEY"] },
  huggingface: { baseUrl: "https://router.huggingface.co/v1", keyNames: ["HF_TOKEN"] },
  zai: { baseUrl: "https://api.z.ai/api/paas/v4", keyNames: ["GLM_API_KEY", "ZAI_API_KEY"] },
  moonshot: { baseUrl: "https://api.moonshot.ai/v1", keyNames: ["KIMI_API_KEY", "MOONSHOT_API_KEY"] },
  minimax: { baseUrl: "https://api.minimax.io/anthropic", keyNames: ["MINIMAX_API_KEY"] },
  alibaba: { baseUrl: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", keyNames: ["DASHSCOPE_API_KEY"] },
  "ollama-cloud": { baseUrl: "https://ollama.com/v1", keyNames: ["OLLAMA_API_KEY"] },
  ollama: { baseUrl: "http://127.0.0.1:11434/v1", keyNames: [] },
  llamacpp: { baseUrl: "http://127.0.0.1:8080/v1", keyNames: [] },
  cliproxyapi: { baseUrl: "http://127.0.0.1:8317/v1", keyNames: [] },
  lmstudio: { baseUrl: "http://127.0.0.1:1234/v1", keyNames: [] },
  vllm: { baseUrl: "http://127.0.0.1:8000/v1", keyNames: [] },
};

const OTHER_NAMES = new Map(
  Object.entries({
    claude: "anthropic",
    google: "gemini",
    "openai-api": "openai",
    "kimi-coding": "moonshot",
    kimi: "moonshot",
    glm: "zai",
    "llama.cpp": "llamacpp",
    "llama-cpp": "llamacpp",
  }),
);

export function builtInNamed(name: string): BuiltIn | undefined {
  const known = OTHER_NAMES.get(name) ?? name;
  return Object.hasOwn(BUILT_INS, known) ? BUILT_INS[known] : undefined;
}

/** The hosted provider that a URL belongs to. */
export function builtInAt(url: string): BuiltIn | undefined {
  return Object.values(BUILT_INS).find(({ baseUrl, keyNames }) => keyNames.length > 0 && sameOrigin(baseUrl, url));
}

export function sameOrigin(a: string | undefined, b: string): boolean {
  return a !== undefined && URL.parse(a)?.origin === URL.parse(b)?.origin;
}
