// Reads the file that `hub apply` takes and `hub export` writes.
import * as z from "zod";
import { amount, choice, flag, mapOf, section, text, textList } from "../../config/fields.ts";
import { YamlFile } from "../../config/yaml-file.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { isObject, type JsonObject } from "../../runtime/json.ts";
import type { Env } from "../../runtime/runtime.ts";
import { DEFAULT_RETENTION, MODES, newToolkit, type Retention, type ToolkitSettings } from "../governance.ts";
import { fill, placeholdersIn } from "../placeholders.ts";
import type { Rule } from "../policy.ts";
import { RATE } from "../rates.ts";
import { kindOf, SETTINGS } from "../sources/settings.ts";

const NAME = /^[A-Za-z0-9][\w-]{0,63}$/;
const NAME_RULE = "a name has up to 64 letters, digits, - and _, and starts with a letter or a digit";
const MAX_APPROVAL_SECONDS = 7 * 86_400;
const DEFAULTS = newToolkit("");

export interface HubFile {
  /** Each as written, with its placeholders. */
  integrations: Record<string, JsonObject>;
  policies: Rule[];
  toolkits: ToolkitSettings[];
  audit: Retention;
  warnings: string[];
}

const scalar = z.union([z.string(), z.number(), z.boolean()]);
const positive = amount.refine((value) => value > 0, "expected a number above 0");

const WrittenRule = section({
  match: text.transform((pattern) => pattern.trim()),
  action: choice(["allow", "ask", "block"]).optional(),
  when: z
    .record(
      z.string(),
      z.union([scalar, z.array(scalar).min(1)], "expected a value or a list"),
      "expected keys and values",
    )
    .refine((when) => Object.keys(when).length > 0, "expected at least one argument")
    .optional(),
  rate: text.refine((rate) => RATE.test(rate), "expected a rate such as 10/minute").optional(),
}).refine((rule) => rule.action !== undefined || rule.rate !== undefined, "a rule needs an action or a rate");

// Conditions that were all commented out must not come to mean every call.
export const RuleSettings: z.ZodType<Rule> = z.preprocess((value) => keepEmpty(value, "when", {}), WrittenRule);

const rules = z.array(RuleSettings, "expected a list").default([]);

const Toolkit = z.preprocess(
  // A list whose every line was commented out must not come to mean everything.
  (value) => keepEmpty(value, "include", []),
  section({
    include: textList.default(["*"]),
    exclude: textList.default([]),
    policies: rules,
    mode: choice(MODES).default(DEFAULTS.mode),
    prefix: flag.default(DEFAULTS.prefix),
    self_approval: flag.default(DEFAULTS.self_approval),
    approval_timeout: positive
      .refine((seconds) => seconds <= MAX_APPROVAL_SECONDS, "expected at most a week, in seconds")
      .default(DEFAULTS.approval_timeout),
  }),
);

/** Elsewhere a key that was left empty is unset, and so has its default. */
function keepEmpty(value: unknown, key: string, empty: unknown): unknown {
  return isObject(value) && (value[key] === null || value[key] === "") ? { ...value, [key]: empty } : value;
}

function named<Value>(value: z.ZodType<Value>): z.ZodType<Record<string, Value>> {
  return mapOf(value).superRefine((entries, context) => {
    const invalid = Object.keys(entries).filter((name) => !NAME.test(name));
    for (const name of invalid) context.addIssue({ code: "custom", path: [name], message: NAME_RULE });
  });
}

const Definition = z
  .record(z.string(), z.unknown(), "expected keys and values")
  .refine(
    (definition) => ("preset" in definition ? typeof definition.preset === "string" : kindOf(definition) !== undefined),
    "expected one of preset, command, url, openapi and graphql",
  );

const File = section({
  integrations: named(Definition),
  policies: rules,
  toolkits: named(Toolkit),
  audit: section({
    keep_days: positive.default(DEFAULT_RETENTION.keep_days),
    keep_rows: positive.transform(Math.ceil).default(DEFAULT_RETENTION.keep_rows),
  }),
});

export function checkName(name: string): void {
  if (!NAME.test(name)) throw new TalariaError("bad_usage", `${name} cannot be used: ${NAME_RULE}.`);
}

/**
 * Throws `config_invalid`. Outside an integration an unknown or repeated key is a fault too, since a misspelt `exclude`
 * or `when` would let through what its author meant to stop.
 */
export function parseHubFile(path: string, source: string, env: Env): HubFile {
  const file = new YamlFile(path, source);
  // It would remove all that was applied, and is more likely a failed copy than meant.
  if (file.document.contents === null) {
    throw new TalariaError("config_invalid", `${path}: the file is empty. To apply an empty hub, write {} in it.`);
  }
  const data = file.data();
  const { integrations, policies, toolkits, audit } = file.parse(
    File,
    isObject(data) ? withVariables(path, data, env) : data,
  );
  if (file.warnings.length > 0) {
    throw new TalariaError("config_invalid", file.warnings.join("\n").replaceAll("; the last one counts", ""));
  }

  for (const [name, definition] of Object.entries(integrations)) {
    const filled = fill(definition, valuesOf(definition, env));
    // One that waits for a value is checked when it is connected, and a preset when it is expanded.
    if (placeholdersIn(filled).length > 0 || definition.preset) continue;
    const schema = z.object({ integrations: z.object({ [name]: SETTINGS[kindOf(definition) ?? "mcp"] }) });
    file.parse(schema, { integrations: { [name]: filled } });
  }
  return {
    integrations,
    policies,
    toolkits: Object.entries(toolkits).map(([name, toolkit]) => ({ name, ...toolkit })),
    audit,
    warnings: file.warnings,
  };
}

/** The variables of `value` that the environment sets. */
export function valuesOf(value: JsonObject, env: Env): Map<string, string> {
  return new Map(placeholdersIn(value).flatMap((name) => (env[name] ? [[name, env[name]]] : [])));
}

/** Integrations keep their placeholders. */
function withVariables(path: string, { integrations, ...governance }: JsonObject, env: Env): JsonObject {
  const filled = fill(governance, valuesOf(governance, env));
  const [unset] = placeholdersIn(filled);
  if (unset) throw new TalariaError("config_invalid", `${path}: ${unset} is not set. Add it to the home's .env file.`);
  return { ...filled, integrations };
}
