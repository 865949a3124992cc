import { parseArgs } from "node:util";
import { Option, type Command } from "commander";
import type { Indexed } from "../../hub/admin/apply.ts";
import { addIntegration, checkNewIntegration } from "../../hub/admin/integrations.ts";
import type { Hub } from "../../hub/hub.ts";
import { faultOf } from "../../hub/presets/expand.ts";
import { presetFiles, readPreset, type Preset, type Setting } from "../../hub/presets/preset.ts";
import { explain, TalariaError } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { flagOf } from "../../servers/registry.ts";
import { badUsage, print, printJson, printTable, say } from "../output.ts";
import { startRuntime } from "../start.ts";

type Values = Record<string, string>;

export function list(command: Command): void {
  const [name] = command.processedArgs as [string?];
  const { home } = startRuntime(command);
  const { json } = command.opts<{ json?: boolean }>();
  if (name !== undefined) return json ? printJson(readPreset(home, name)) : describe(readPreset(home, name));

  const presets: Preset[] = [];
  for (const each of [...presetFiles(home).keys()].sort()) {
    try {
      presets.push(readPreset(home, each));
    } catch (error) {
      say(`warning: ${explain(error)}`);
    }
  }
  if (json) return printJson(presets);
  printTable(
    ["NAME", "ABOUT"],
    presets.map((preset) => [preset.name, preset.about]),
  );
}

/** The command's words are the settings, as `--name value`. `keysOf` gives what its options add to the integration. */
export async function addPreset(
  hub: Hub,
  command: Command,
  keysOf: (command: Command) => JsonObject,
): Promise<Indexed> {
  const [typed, words] = command.processedArgs as [string, string[]];
  const preset = readPreset(hub.runtime.home, typed);
  const given = { ...takeOptions(preset, command), ...readFlags(preset, words) };
  const chosen = command.opts<{ name?: string }>().name ?? preset.name;
  checkNewIntegration(hub, chosen);
  const settings = process.stdin.isTTY ? await askForRest(preset, given) : given;
  const missing = Object.entries(preset.settings).filter(([key, { required }]) => required && !settings[key]);
  if (missing.length > 0) {
    const needs = missing.map(([key, { about }]) => `${flagOf(key)} (${about})`);
    throw badUsage(`${preset.name} needs ${needs.join(" and ")}.`, preset.help);
  }

  say(`Connecting to ${chosen}…`);
  try {
    return await addIntegration(hub, chosen, { preset: preset.name, settings, ...keysOf(command) }, process.cwd());
  } catch (error) {
    if (!(error instanceof TalariaError) || !preset.help) throw error;
    throw new TalariaError(error.code, `${explain(error)}\n${preset.help}`);
  }
}

/** `hub add documents ~/Documents` names a target and not the preset, which its author may not have meant. */
export function withPresetHint({ runtime }: Hub, name: string, error: unknown): unknown {
  if (!(error instanceof TalariaError) || !presetFiles(runtime.home).has(name)) return error;
  const hint = `For the preset ${name}, write each setting as --name value. See: talaria hub presets ${name}`;
  return new TalariaError(error.code, `${explain(error)}\n${hint}`);
}

function describe({ name, about, help, settings }: Preset): void {
  print(`${name}: ${about}\n${help}`.trim());
  const rows = Object.entries(settings).map(([key, setting]) => [
    flagOf(key),
    setting.about,
    setting.required ? "required" : (setting.default ?? ""),
  ]);
  if (rows.length > 0) printTable(["FLAG", "MEANING", "DEFAULT"], rows);
}

/** A setting that has the name of one of the command's own options, such as `--header`, takes it over. */
function takeOptions({ settings }: Preset, command: Command): Values {
  const values: Values = {};
  for (const key of Object.keys(settings)) {
    const attribute = new Option(flagOf(key)).attributeName();
    const value = [command.getOptionValue(attribute) as unknown].flat().at(-1);
    if (typeof value !== "string") continue;
    values[key] = value;
    command.setOptionValue(attribute, undefined);
  }
  return values;
}

function readFlags({ name, settings }: Preset, args: string[]): Values {
  const keys = new Map(Object.keys(settings).map((key) => [flagOf(key).slice(2), key]));
  const options = Object.fromEntries(keys.keys().map((flag) => [flag, { type: "string" } as const]));
  const hint = `See its settings with: talaria hub presets ${name}`;
  const values: Values = {};
  for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
    // A stray word is not quoted back, as it may be a secret.
    if (token.kind !== "option") throw badUsage("Write each setting as --name value.", hint);
    const key = keys.get(token.name.replaceAll("_", "-"));
    if (!key) throw badUsage(`The preset ${name} has no setting ${token.rawName}.`, hint);
    if (!token.value || token.value.startsWith("--")) throw badUsage(`Write it as ${flagOf(key)} VALUE.`, hint);
    values[key] = token.value;
  }
  return values;
}

async function askForRest({ settings, help }: Preset, given: Values): Promise<Values> {
  const values = { ...given };
  let hasHelped = help === "";
  for (const [key, setting] of Object.entries(settings)) {
    const isOffered = setting.ask && !values[setting.unless ?? ""];
    if (values[key] || !(setting.required || isOffered)) continue;
    if (!hasHelped) say(help);
    hasHelped = true;
    values[key] = await ask(key, setting);
  }
  return values;
}

async function ask(key: string, setting: Setting): Promise<string> {
  const prompts = await import("@clack/prompts");
  const skip = setting.required ? "" : ` (Enter for ${setting.default ?? "none"})`;
  const answer = await (setting.secret && setting.type === "text" ? prompts.password : prompts.text)({
    message: `${key}: ${setting.about}${skip}`,
    output: process.stderr,
    validate(typed = "") {
      if (typed.trim() !== "") return faultOf(setting, typed.trim());
      return setting.required ? "This one is needed." : undefined;
    },
  });
  if (prompts.isCancel(answer)) throw new TalariaError("interrupted", "Nothing was added.");
  // A terminal puts quotes around a file that is dropped on it.
  return setting.type === "location" ? (answer ?? "").trim().replace(/^(['"])(.*)\1$/, "$2") : (answer ?? "");
}
