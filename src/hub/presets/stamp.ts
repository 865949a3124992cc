// What a stored integration remembers of its preset. A running hub reads this, and never a preset's file.
import type { JsonObject } from "../../runtime/json.ts";
import { Policy, placed, type Rule } from "../policy.ts";
import type { Check } from "./preset.ts";

/** The `preset` key of a stored definition. */
export interface Stamp {
  name: string;
  /** The origins that its settings name. */
  origins: string[];
  settings: Record<string, string>;
  /** The settings that are secret, as placeholders. */
  secrets: Record<string, string>;
  /** The integration's keys that its owner wrote beside the preset's. */
  overrides: JsonObject;
  check: Check;
  notes: Record<string, string>;
  policy: Rule[];
}

export function stampOf(definition: JsonObject): Stamp | undefined {
  return definition.preset as Stamp | undefined;
}

/** A stored definition as a hub file has it. */
export function asWritten(definition: JsonObject): JsonObject {
  const stamp = stampOf(definition);
  if (!stamp) return definition;
  const settings = { ...stamp.settings, ...stamp.secrets };
  return { preset: stamp.name, ...(Object.keys(settings).length > 0 && { settings }), ...stamp.overrides };
}

/** A preset's patterns name tools within the integration, whatever that is called. */
export function presetPolicy(integration: string, definition: JsonObject): Policy {
  const stamp = stampOf(definition);
  const rules = placed(stamp?.policy ?? []);
  return new Policy(rules.map((rule) => ({ ...rule, match: `${integration}.${rule.match}`, preset: stamp?.name })));
}
