// Turns `preset:` and `settings:` into a definition like any other, stamped with what it was made from.
import { join } from "node:path";
import { mapOf, text, webAddress } from "../../config/fields.ts";
import { variableOf } from "../../config/variables.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { expandTilde } from "../../runtime/files.ts";
import { isObject, type JsonObject } from "../../runtime/json.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { suggest } from "../../runtime/text.ts";
import { valuesOf } from "../admin/hub-file.ts";
import { isRelative, prepare, type Prepared } from "../admin/prepare.ts";
import { fill, placeholdersIn } from "../placeholders.ts";
import { kindOf, OWN_COMMAND, SETTINGS, settingsOf } from "../sources/settings.ts";
import { readPreset, SLOT, type Preset, type Setting } from "./preset.ts";
import type { Stamp } from "./stamp.ts";

type Values = Record<string, string>;
type Variables = ReadonlyMap<string, string>;

/** As `prepare`. Throws `config_invalid` if the settings do not fit the preset. */
export function preparePreset(
  name: string,
  written: JsonObject,
  folder: string,
  { home, env }: Pick<Runtime, "home" | "env">,
): Prepared {
  const { preset: presetName, settings, ...own } = written;
  const preset = readPreset(home, String(presetName));
  const variables = valuesOf(written, env);
  const given = readSettings(name, preset, settings, variables);

  const prepared = prepare(name, { ...own, preset: sortSettings(preset, given, folder, variables) }, folder, env);
  const { preset: sorted, ...overrides } = prepared.definition;
  const { check, notes, policy } = preset;
  const stamp: Stamp = { ...(sorted as Stamp), overrides, check, notes, policy };
  const definition = merge(integrationOf(preset, { ...stamp.settings, ...stamp.secrets }), overrides);

  const filled = fill(definition, new Map(prepared.secrets.map((secret) => [secret.name, secret.value])));
  if (placeholdersIn(filled).length === 0) settingsOf(name, SETTINGS[kindOf(definition) ?? "mcp"], filled);
  return { definition: { ...definition, preset: stamp }, secrets: prepared.secrets };
}

/** What is wrong with a value, if anything. It is never quoted, as it may be a secret. */
export function faultOf({ type, choices }: Setting, value: string): string | undefined {
  if (placeholdersIn(value).length > 0) return undefined;
  if (type === "url" && !webAddress.safeParse(value).success) return "expected an http or https URL";
  return choices && !choices.includes(value) ? `expected one of ${choices.join(", ")}` : undefined;
}

function readSettings(name: string, preset: Preset, written: unknown, variables: Variables): Values {
  const invalid = (fault: string, hint?: string): TalariaError =>
    new TalariaError("config_invalid", `${name}: ${fault}.`, { hint });
  const { data } = mapOf(text.transform((value) => value.trim())).safeParse(written);
  if (!data) throw invalid("settings must be keys, each with one value");

  const known = Object.keys(preset.settings);
  for (const key of Object.keys(data).filter((each) => !known.includes(each))) {
    const meant = suggest(key, known);
    const hint = meant ? `Did you mean ${meant}?` : `See: talaria hub presets ${preset.name}`;
    throw invalid(`the preset ${preset.name} has no setting ${key}`, hint);
  }
  for (const [key, setting] of Object.entries(preset.settings)) {
    const value = data[key];
    if (!value && setting.required) throw invalid(`the setting ${key} is missing: ${setting.about}`, preset.help);
    const fault = value && faultOf(setting, fill(value, variables));
    if (fault) throw invalid(`the setting ${key}: ${fault}`);
  }
  return data;
}

/** Sets the secrets apart, which `prepare` then moves to the vault, and makes paths absolute. */
function sortSettings(preset: Preset, given: Values, folder: string, variables: Variables): Partial<Stamp> {
  const sorted = { name: preset.name, origins: [] as string[], settings: {} as Values, secrets: {} as Values };
  for (const [key, { type, secret }] of Object.entries(preset.settings)) {
    const value = given[key];
    if (!value) continue;
    const filled = fill(value, variables);
    if (type === "url") sorted.origins.push(URL.parse(value)?.origin ?? value);
    if (type === "location" && !/^(\w+:\/\/|\$\{)/.test(filled)) {
      sorted.settings[key] = isRelative(filled) ? join(folder, value) : expandTilde(value);
    } else if (secret) sorted.secrets[key] = value.replace(/^Bearer +/i, "");
    else sorted.settings[key] = value;
  }
  return sorted;
}

function integrationOf({ settings, server, integration }: Preset, given: Values): JsonObject {
  const values = { ...given };
  let template = integration;
  for (const [key, setting] of Object.entries(settings)) {
    const value = given[key] ?? render(setting.default, values);
    if (typeof value === "string") values[key] = value;
    else template = merge(template, setting.otherwise);
  }
  const rendered = render(template, values) as JsonObject;
  if (server === undefined) return rendered;
  // In variables, as arguments can be read by every user of the machine.
  const env = Object.fromEntries(Object.entries(values).map(([key, value]) => [variableOf(server, key), value]));
  return merge({ command: OWN_COMMAND, args: ["server", server], env }, rendered);
}

/** A key or an item that refers to a setting with no value is left out. */
function render(template: unknown, values: Values): unknown {
  if (Array.isArray(template)) return template.flatMap((item) => render(item, values) ?? []);
  if (isObject(template)) {
    const entries = Object.entries(template).map(([key, item]) => [key, render(item, values)]);
    return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
  }
  if (typeof template !== "string") return template;
  if (template.matchAll(SLOT).some(([, key = ""]) => values[key] === undefined)) return undefined;
  return template.replace(SLOT, (slot, key: string, at: number) => {
    const value = values[key] ?? "";
    return template[at + slot.length] === "/" ? value.replace(/\/+$/, "") : value;
  });
}

/** Mappings such as `headers` are merged key by key. */
function merge(base: JsonObject, over: JsonObject): JsonObject {
  const merged = { ...base };
  for (const [key, value] of Object.entries(over)) {
    const old = base[key];
    merged[key] = isObject(old) && isObject(value) ? { ...old, ...value } : value;
  }
  return merged;
}
