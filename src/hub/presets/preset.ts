// Reads a preset: one YAML file that says how a service is reached, checked and governed.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { choice, flag, mapOf, section, text, textList } from "../../config/fields.ts";
import { YamlFile } from "../../config/yaml-file.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { readText } from "../../runtime/files.ts";
import { isObject } from "../../runtime/json.ts";
import { suggest } from "../../runtime/text.ts";
import { RuleSettings } from "../admin/hub-file.ts";
import { kindOf } from "../sources/settings.ts";

/** The build copies this folder's YAML files beside the bundle. */
const BUILT_IN = join(import.meta.dirname, "presets");
const FILE_NAME = /^([a-z\d][\w-]*)\.ya?ml$/i;

/** `{{name}}`, where a setting's value goes. */
export const SLOT = /\{\{(\w+)\}\}/g;

const keys = mapOf(z.unknown());

const Setting = section({
  about: text,
  /** A `location` is a URL or a path. */
  type: choice(["text", "url", "location"]).default("text"),
  choices: textList.optional(),
  default: text.optional(),
  required: flag.default(false),
  /** Of a `location`, only a URL is. */
  secret: flag.default(false),
  /** Offered at a terminal although it is optional, except when the setting named by `unless` is given. */
  ask: flag.default(false),
  unless: text.optional(),
  /** Keys that the integration gets when the setting is left out. */
  otherwise: keys,
});

const Check = section({
  /** The first of these that the integration has is called. */
  tool: textList.default([]),
  arguments: keys,
});

const PresetFile = section({
  about: text,
  /** Where to get the key, and whatever else must be done first. */
  help: text.default(""),
  settings: mapOf(Setting),
  /** One of our own servers, which is handed every setting. */
  server: text.optional(),
  integration: keys,
  check: Check,
  /** Added to the descriptions of tools, by their names. */
  notes: mapOf(text),
  policy: z.preprocess(onePatternEach, z.array(RuleSettings, "expected a list")).default([]),
}).refine(
  ({ server, integration }) => server !== undefined || kindOf(integration) !== undefined,
  "expected a server, or an integration with one of command, url, openapi and graphql",
);

export type Setting = z.output<typeof Setting>;
export type Check = z.output<typeof Check>;
export type Preset = z.output<typeof PresetFile> & { name: string; file: string };

/** Each preset's file, by name. One in the home's `presets` folder replaces a built-in one. */
export function presetFiles(home: string): Map<string, string> {
  const files = new Map<string, string>();
  for (const folder of [BUILT_IN, join(home, "presets")].filter((each) => existsSync(each))) {
    for (const file of readdirSync(folder)) {
      const [, name] = FILE_NAME.exec(file) ?? [];
      if (name) files.set(name.toLowerCase(), join(folder, file));
    }
  }
  return files;
}

/** Throws `preset_not_found`, or `config_invalid`. An unknown key is a fault, since a misspelt one could loosen a rule. */
export function readPreset(home: string, typed: string): Preset {
  const name = typed.toLowerCase();
  const files = presetFiles(home);
  const path = files.get(name);
  if (!path) {
    const meant = suggest(name, [...files.keys()]);
    throw new TalariaError("preset_not_found", `There is no preset ${typed}.`, {
      hint: meant ? `Did you mean ${meant}?` : "List them with: talaria hub presets",
    });
  }
  const file = new YamlFile(path, readText(path) ?? "");
  const preset = file.parse(PresetFile, file.data());
  for (const [, slot = ""] of JSON.stringify([preset.integration, preset.settings]).matchAll(SLOT)) {
    if (!Object.hasOwn(preset.settings, slot)) file.warn(["settings"], `{{${slot}}} is used, but is no setting.`);
  }
  if (file.warnings.length > 0) throw new TalariaError("config_invalid", file.warnings.join("\n"));
  return { name, file: path, ...preset };
}

/** In a preset, a rule's `match` may be a list. */
function onePatternEach(rules: unknown): unknown {
  if (!Array.isArray(rules)) return rules;
  return rules.flatMap((rule: unknown) =>
    isObject(rule) && Array.isArray(rule.match) ? rule.match.map((match: unknown) => ({ ...rule, match })) : [rule],
  );
}
