import { onTestFinished } from "vitest";
import { stringify } from "yaml";
import { parseConfig } from "../../src/config/load.ts";
import { createModels } from "../../src/model/models.ts";
import { createLog } from "../../src/runtime/log.ts";
import { Secrets } from "../../src/runtime/secrets.ts";
import { startModel } from "../fakes/model.ts";
import { makeFolder } from "../support/talaria.ts";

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
