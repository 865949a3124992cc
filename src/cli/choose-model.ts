import { editConfig } from "../config/edit.ts";
import { saveVariable } from "../config/env-file.ts";
import type { Config } from "../config/load.ts";
import { resolveEndpoint } from "../config/model-endpoint.ts";
import { findModel, withModel } from "../model/find.ts";
import { explain } from "../runtime/errors.ts";
import type { Runtime } from "../runtime/runtime.ts";

const KEY_VARIABLE = "MODEL_API_KEY";
const HOW =
  "Set model.base_url and model.default in config.yaml, or put a key such as OPENROUTER_API_KEY in .env; no restart is needed.";

/** Says which model will answer. With none to be found it asks for one, if there is a terminal. Never throws. */
export async function ensureModel(runtime: Runtime, config: Config, signal: AbortSignal): Promise<void> {
  const { log } = runtime;
  try {
    const found = await findModel(runtime, config.models);
    if (found?.endpoint.problem) log.warn(`The model cannot be used: ${found.endpoint.problem}`);
    else if (found) log.info(`The model is ${found.description}.`);
    else if (!process.stdin.isTTY || !process.stderr.isTTY || !(await askForModel(runtime, config, signal))) {
      log.warn(`There is no model yet. ${HOW}`);
    }
  } catch (error) {
    log.warn(`No model could be set. ${explain(error)}`);
  }
}

/** Saves the answers, which a running gateway then picks up. False if the person gives up. */
async function askForModel(runtime: Runtime, config: Config, signal: AbortSignal): Promise<boolean> {
  const { text, password, isCancel, outro } = await import("@clack/prompts");
  const common = { output: process.stderr, signal };
  const url = await text({
    ...common,
    message: "No model was found. What is the address of your OpenAI-compatible server?",
    placeholder: "https://openrouter.ai/api/v1",
    validate: (typed = "") => (/^https?:\/\/\S+$/.test(typed.trim()) ? undefined : "Give an http or https address."),
  });
  if (isCancel(url)) return false;
  const key = await password({ ...common, message: "Its API key, if it needs one" });
  if (isCancel(key)) return false;
  const server = { provider: "custom", base_url: url.trim(), api_key: key?.trim() || undefined };
  const first = (
    await withModel(resolveEndpoint({ ...config.models.main, ...server }, config.models, runtime.env), runtime)
  )?.model;
  const name = await text({
    ...common,
    message: "The model's name",
    placeholder: first,
    defaultValue: first,
    validate: (typed) => ((typed || first)?.trim() ? undefined : "Give a name."),
  });
  if (isCancel(name)) return false;

  if (server.api_key) saveVariable(runtime.home, KEY_VARIABLE, server.api_key);
  const settings = {
    ...server,
    default: name.trim(),
    api_key: server.api_key ? `\${${KEY_VARIABLE}}` : undefined,
  };
  for (const [field, value] of Object.entries(settings)) editConfig(runtime, ["model", field], value);
  outro("Saved in config.yaml.", { output: process.stderr });
  return true;
}
