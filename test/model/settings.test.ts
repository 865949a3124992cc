import { join } from "node:path";
import { expect, test } from "vitest";
import { resolveEndpoint } from "../../src/config/model-endpoint.ts";
import { findModel } from "../../src/model/find.ts";
import { failsWith } from "../fakes/model.ts";
import { freePort } from "../support/http.ts";
import { makeFolder, run } from "../support/talaria.ts";
import { chatIn, fakeModel, openModels } from "./support.ts";

const naming = ({ model }) => model;

test("named providers, aliases and provider:name each reach their own server with their own settings", async () => {
  const [main, lab, old] = await Promise.all(
    ["main-key-1", "lab-key-22", "old-key-333"].map((apiKey) => fakeModel(naming, { apiKey })),
  );
  const { ask, models, config } = openModels(
    {
      model: { default: "daily", provider: "custom:main" },
      providers: {
        main: { api: main.url, key_env: "MAIN_KEY", models: { big: { context_length: 9000 } } },
        lab: {
          base_url: lab.url,
          key_cmd: "echo lab-key-22",
          default_model: "x1",
          extra_headers: { "X-Team": "a" },
          extra_body: { top_k: 3 },
        },
      },
      custom_providers: [
        { name: "Old Box", base_url: old.url, api_key: "old-key-333", api_mode: "anthropic_messages" },
      ],
      model_aliases: { Quick: { model: "x2", provider: "lab" } },
    },
    { MAIN_KEY: "main-key-1" },
  );

  await ask();
  for (const typed of ["qwen3:8b", "quick", "lab:", "custom:old-box:y:1", "custom:plain"])
    await ask("Hi", { choice: models.parseChoice(typed) });

  expect([main, lab, old].map(({ requests }) => requests.map(naming))).toEqual([
    ["daily", "qwen3:8b", "plain"],
    ["x2", "x1"],
    ["y:1"],
  ]);
  expect(lab.requests[0]).toMatchObject({ headers: { "x-team": "a" }, body: { top_k: 3 } });
  expect(old.requests[0].format).toBe("anthropic");
  expect((await models.facts({ model: "big" })).contextLength).toBe(9000);
  await expect(models.facts({ provider: "labb", model: "x" })).rejects.toThrow("Did you mean lab?");
  expect(config.warnings).toEqual([]);
});

test("a key goes only to the server that it was given for", async () => {
  const main = await fakeModel([failsWith(403)], { apiKey: "key-of-the-main" });
  const other = await fakeModel(naming);
  const keys = {
    model: { ...main.config, default_headers: { "x-secret": "s" } },
    fallback_providers: [{ provider: "custom", model: "b", base_url: other.url }],
  };

  await openModels(keys, { OPENAI_API_KEY: "key-of-openai", OPENROUTER_API_KEY: "key-of-openrouter" }).ask();

  expect(Object.keys(other.requests[0].headers)).not.toContain("authorization");
  expect(Object.keys(other.requests[0].headers)).not.toContain("x-secret");
});

test("a token from key_cmd is fetched again once it has expired", async () => {
  const model = await fakeModel(["Hi"], { apiKey: "fresh-token" });
  const key_cmd = "if [ -f used ]; then echo fresh-token; else touch used; echo stale-token; fi";
  expect((await openModels({ model: { ...model.config, key_cmd } }).ask()).message.content).toBe("Hi");
});

test.each([
  [
    { provider: "anthropic", base_url: "https://openrouter.ai/api/v1" },
    "https://api.anthropic.com",
    "anthropic_messages",
    "of-anthropic",
  ],
  [
    { provider: "auto", base_url: "https://openrouter.ai/api/v1/" },
    "https://openrouter.ai/api/v1",
    "chat_completions",
    "of-openrouter",
  ],
  [{ provider: "Google" }, "https://generativelanguage.googleapis.com/v1beta/openai", "chat_completions", "of-google"],
  ["claude-opus-5", "https://api.anthropic.com", "anthropic_messages", "of-anthropic"],
  ["", "https://openrouter.ai/api/v1", "chat_completions", "of-openrouter"],
  [{ provider: "ollama" }, "http://127.0.0.1:11434/v1", "chat_completions", undefined],
])("model: %j means %s", (model, baseUrl, apiMode, apiKey) => {
  const env = { ANTHROPIC_API_KEY: "of-anthropic", OPENROUTER_API_KEY: "of-openrouter", GOOGLE_API_KEY: "of-google" };
  const { models } = openModels({ model }, env).config;
  expect(resolveEndpoint(models.main, models, env)).toMatchObject({ baseUrl, apiMode, apiKey, problem: undefined });
});

test("a missing key or an unsupported provider is a warning in config check, and an error in a chat", async () => {
  const chat = chatIn({
    model: { provider: "custom", default: "a", base_url: `http://127.0.0.1:${await freePort()}`, key_env: "MY_KEY" },
    fallback_providers: [
      { provider: "bedrock", model: "b" },
      { provider: "custom", default: "c" },
    ],
  });

  const check = await run(chat.home, ["config", "check"]);
  const { code, stderr } = await chat.attempt();

  expect(check.code).toBe(0);
  expect(check.stdout + check.stderr).toMatch(
    /:1: model: MY_KEY is not set[^]*provider bedrock is not supported[^]*no model key/,
  );
  expect(code).toBe(1);
  expect(stderr).toMatch(/No model could answer\. a: MY_KEY is not set.* b: the provider bedrock is not supported/);
});

test("a task uses its own models, with the main one behind them, and new settings apply at once", async () => {
  const model = await fakeModel(({ model: name }) => (name === "broken" ? failsWith(404) : name));
  const auxiliary = {
    vision: { ...model.config, model: "eyes" },
    compression: { model: "broken" },
    mcp: { provider: "auto", model: "" },
  };
  const { ask, models, configure } = openModels({ model: model.config, auxiliary });
  const answerer = async (task) => (await ask("Hi", { task })).message.model;

  expect([await answerer("vision"), await answerer("compression"), await answerer("mcp")]).toEqual([
    "eyes",
    "fake-model",
    "fake-model",
  ]);
  expect((await models.facts()).takesImages).toBe(false);
  configure({ model: { ...model.config, model: "newer" } });
  expect(await answerer("vision")).toBe("newer");
  expect((await models.facts()).takesImages).toBe(true);
});

const listing = (fields) => ({ "/v1/models": { data: [{ id: "other" }, { id: "fake-model", ...fields }] } });

test.each([
  ["the settings", { context_length: 5000 }, listing({ context_length: 9 }), 5000, true],
  ["vLLM", {}, listing({ max_model_len: 32_768 }), 32_768, true],
  ["OpenRouter", {}, listing({ context_length: 40_960, architecture: { input_modalities: ["text"] } }), 40_960, false],
  [
    "llama.cpp",
    {},
    {
      ...listing({ owned_by: "llamacpp" }),
      "/props": { default_generation_settings: { n_ctx: 2048 }, modalities: { vision: false } },
    },
    2048,
    false,
  ],
  [
    "Ollama",
    {},
    { ...listing({ owned_by: "library" }), "/api/ps": { models: [{ name: "fake-model", context_length: 16_384 }] } },
    16_384,
    true,
  ],
  ["the model's name", { model: "gemini-3.8-flash-high" }, listing({}), 1_000_000, true],
  ["a guess", {}, listing({}), 65_536, true],
])("the window comes from %s", async (_, keys, pages, contextLength, takesImages) => {
  const model = await fakeModel([], { pages });
  expect(await openModels({ model: { ...model.config, ...keys } }).models.facts()).toMatchObject({
    contextLength,
    takesImages,
  });
});

test("with no settings, a chat uses the chat model of a local server", async () => {
  const local = await fakeModel(naming, {
    pages: { "/v1/models": { data: [{ id: "nomic-embed-text" }, { id: "qwen3:8b" }] } },
  });
  const env = { TALARIA_LOCAL_MODELS: `http://127.0.0.1:${await freePort()},${local.url}` };
  expect((await run(makeFolder(), ["chat", "-q", "Hi"], { env })).stdout).toBe("qwen3:8b\n");
});

test("with no settings, OPENAI_BASE_URL and its key are used", async () => {
  const model = await fakeModel(naming, { apiKey: "key-from-the-env" });
  const { ask, runtime, config } = openModels({}, { OPENAI_BASE_URL: model.url, OPENAI_API_KEY: "key-from-the-env" });

  expect((await findModel(runtime, config.models)).description).toBe(`fake-model at ${new URL(model.url).host}`);
  expect((await ask()).message.content).toBe("fake-model");
});

test("with nothing to find the error says what to do, and a server that starts later is found", async () => {
  const port = await freePort();
  const { ask } = openModels({}, { TALARIA_LOCAL_MODELS: `http://127.0.0.1:${port}` });

  await expect(ask()).rejects.toMatchObject({ code: "no_model", hint: expect.stringContaining("config.yaml") });
  await fakeModel(naming, { port });

  expect((await ask()).message.content).toBe("fake-model");
});

test("a recording goes to the transcription endpoint, and only to one that was set up for it", async () => {
  async function transcription({ headers }, body) {
    const form = await new Response(body, { headers }).formData();
    return {
      text: [form.get("model"), form.get("language"), form.get("file").name, await form.get("file").text()].join(" "),
    };
  }
  const server = await fakeModel([], { apiKey: "key-for-voice", pages: { "/v1/audio/transcriptions": transcription } });
  const path = join(makeFolder({ voice: "sound" }), "voice");
  const hear = (stt, env) =>
    openModels({ stt }, env).models.transcribe(path, "audio/ogg; codecs=opus", new AbortController().signal);
  const openai = { base_url: server.url, api_key: "key-for-voice" };

  expect(await hear({ language: "fr", openai })).toBe("whisper-1 fr recording.ogg sound");
  expect(await hear({}, { OPENAI_BASE_URL: server.url, OPENAI_API_KEY: "key-for-voice" })).toBeUndefined();
  expect(await hear({ provider: "local", openai })).toBeUndefined();
  await expect(hear({ openai: { ...openai, api_key: "wrong" } })).rejects.toThrow("401 Invalid API key");
});

test("a server that was down when first asked for its window is asked again once it answers", async () => {
  const port = await freePort();
  const { ask, models } = openModels({ model: { default: "fake-model", base_url: `http://127.0.0.1:${port}` } });

  expect((await models.facts()).contextLength).toBe(65_536);
  await fakeModel(naming, { port });
  await ask();

  expect((await models.facts()).contextLength).toBe(128_000);
});

test("a provider's variable for its base URL is followed, and a server that wants a key says how to give one", async () => {
  const model = await fakeModel(naming, { apiKey: "key-of-the-proxy" });

  await openModels({}, { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: "key-of-the-proxy" }).ask();

  expect(model.requests[0].format).toBe("anthropic");
  await expect(openModels({ model: { default: "a", base_url: model.url } }).ask()).rejects.toThrow(
    "it needs api_key or key_env",
  );
});
