import { expect, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { parseConfig } from "../../src/config/load.ts";
import { createModels } from "../../src/model/models.ts";
import { createLog } from "../../src/runtime/log.ts";
import { Secrets } from "../../src/runtime/secrets.ts";
import { serveTools } from "../fakes/listed-tools.ts";
import { startModel } from "../fakes/model.ts";
import { makeFolder, run } from "../support/talaria.ts";

export const API_MODES = ["chat_completions", "codex_responses", "anthropic_messages"];

export async function fakeModel(script, options) {
  const model = await startModel(script, options);
  onTestFinished(model.close);
  return model;
}

export const tool = (name, parameters = { type: "object" }) => ({ name, description: `Does ${name}`, parameters });
export const user = (content, more) => ({ role: "user", content, ...more });
export const resultsOf = ({ toolCalls }) =>
  toolCalls.map(({ id, name }) => ({ role: "tool", callId: id, name, content: "done" }));

/** The models of a config.yaml, with a clock that the test moves. */
export function openModels(keys, variables = {}) {
  const env = { TALARIA_LOCAL_MODELS: "none", PATH: process.env.PATH, ...variables };
  const secrets = new Secrets();
  const state = { config: undefined, notices: [], events: [], time: 1e12 };
  const runtime = { home: makeFolder(), env, secrets, log: createLog(secrets, "silent"), now: () => state.time };
  const configure = (next) => (state.config = parseConfig("config.yaml", stringify(next), env));
  configure(keys);
  const models = createModels(
    runtime,
    () => state.config.models,
    (text) => state.notices.push(text),
  );
  const ask = (messages = "Hello", more = {}) =>
    models.complete({
      system: "Be brief.",
      messages: typeof messages === "string" ? [user(messages)] : messages,
      tools: [tool("f"), tool("g")],
      signal: new AbortController().signal,
      onEvent: (event) => state.events.push(event),
      ...more,
    });
  /** The text that a person watching the stream is left with. */
  const shown = () =>
    state.events.reduce(
      (text, { kind, delta }) => (kind === "restart" ? "" : kind === "text" ? text + delta : text),
      "",
    );
  return Object.assign(state, { models, runtime, ask, configure, shown });
}

export async function toolServer(tools, options) {
  const server = await serveTools(tools, options);
  onTestFinished(server.close);
  return server;
}

/** A home with these settings. The returned function runs `chat -q` in it, and gives the answer. */
export function chatIn(config, files = {}) {
  const home = makeFolder({ "config.yaml": config, ...files });
  const attempt = (text = "Hello", ...flags) => run(home, ["chat", "-q", text, ...flags]);
  async function chat(...words) {
    const { code, stdout, stderr } = await attempt(...words);
    expect(code === 0 ? "" : stderr).toBe("");
    return stdout.trim();
  }
  return Object.assign(chat, { home, attempt });
}

/** The tool results that end a request. */
export function resultsIn({ messages }) {
  return messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1).map(({ content }) => content);
}
