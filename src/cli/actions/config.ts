import type { Command } from "commander";
import { parseDocument, stringify } from "yaml";
import { editConfig } from "../../config/edit.ts";
import { saveVariable } from "../../config/env-file.ts";
import { configPath, loadConfig } from "../../config/load.ts";
import { YamlFile } from "../../config/yaml-file.ts";
import { codeOf, explain, TalariaError } from "../../runtime/errors.ts";
import { readText } from "../../runtime/files.ts";
import { badUsage, print, printJson, say } from "../output.ts";
import { startRuntime } from "../start.ts";

/** As in Hermes, a name in capitals belongs to `.env`: it is usually a key, and no setting is written so. */
const VARIABLE_NAME = /^[A-Z][A-Z\d_]*$/;

export function check(command: Command): void {
  const runtime = startRuntime(command);
  const file = configPath(runtime.home);
  let [errors, warnings, unused]: [string[], string[], string[]] = [[], [], []];
  try {
    ({ warnings, unused } = loadConfig(runtime));
  } catch (error) {
    if (codeOf(error) !== "config_invalid") throw error;
    errors = explain(error).split("\n");
    process.exitCode = 1;
  }
  if (command.opts().json) return printJson({ file, ok: errors.length === 0, errors, warnings, unused });
  for (const error of errors) say(`error: ${error}`);
  for (const warning of warnings) say(`warning: ${warning}`);
  if (command.opts().all) for (const key of unused) say(`not used: ${key}`);
  if (errors.length === 0)
    print(readText(file) === undefined ? `There is no ${file}; the defaults apply.` : `${file} is valid.`);
}

export function get(command: Command): void {
  const [key] = command.processedArgs as [string];
  const runtime = startRuntime(command);
  const path = configPath(runtime.home);
  // Loaded for its secrets, which are then masked in what is printed.
  loadConfig(runtime);
  const data = new YamlFile(path, readText(path) ?? "").data();
  const value = key.split(".").reduce((node, name) => (node as Record<string, unknown> | undefined)?.[name], data);
  if (value === undefined) throw new TalariaError("not_set", `${key} is not set in ${path}.`);
  print(typeof value === "string" ? value : stringify(value).trimEnd());
}

export function set(command: Command): void {
  const [key, typed] = command.processedArgs as [string, string];
  const runtime = startRuntime(command);
  if (VARIABLE_NAME.test(key)) {
    saveVariable(runtime.home, key, typed);
    return say(`Saved ${key} in .env.`);
  }
  const known = new Set(warningsOf(command));
  editConfig(runtime, key.split("."), typedValue(typed));
  for (const warning of warningsOf(command)) if (!known.has(warning)) say(`warning: ${warning}`);
  say(`Set ${key}.`);
}

export function unset(command: Command): void {
  const [key] = command.processedArgs as [string];
  if (VARIABLE_NAME.test(key)) throw badUsage(`${key} is a variable.`, "Remove its lines from the home's .env file.");
  editConfig(startRuntime(command), key.split("."), undefined);
  say(`Removed ${key}.`);
}

/** Without their places, which an edit moves. A file with a bad value has none yet: the edit may be its repair. */
function warningsOf(command: Command): string[] {
  try {
    return loadConfig(startRuntime(command)).warnings.map((warning) => warning.replace(/^.*?:\d+: /, ""));
  } catch {
    return [];
  }
}

/** Lists, mappings, booleans and plain numbers are read as YAML. All else is the very text typed, `#` and `:` included. */
function typedValue(typed: string): unknown {
  if (!/^([[{].*|true|false|0|[1-9]\d*|\d+\.\d*[1-9])$/s.test(typed)) return typed;
  const document = parseDocument(typed, { intAsBigInt: true });
  return document.errors.length > 0 ? typed : document.toJS();
}
