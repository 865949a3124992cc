import { stringify } from "yaml";
import { canonicalJson, type JsonObject } from "../../runtime/json.ts";
import {
  DEFAULT_RETENTION,
  DEFAULT_TOOLKIT,
  newToolkit,
  type StoredRule,
  type ToolkitSettings,
} from "../governance.ts";
import type { Hub } from "../hub.ts";
import type { Rule } from "../policy.ts";
import { asWritten } from "../presets/stamp.ts";

/** The hub as a file that `apply` takes. It holds a placeholder for each secret, and leaves out what is a default. */
export function exportHub({ catalog }: Hub): string {
  const { policies, toolkits, audit } = catalog.governance;
  const integrations = [...catalog.integrations.values()].map((each) => [each.name, asWritten(each.definition())]);
  const written = toolkits.map((toolkit): [string, JsonObject] => [toolkit.name, writtenToolkit(toolkit)]);
  const untouched = canonicalJson([DEFAULT_TOOLKIT, writtenToolkit(newToolkit(DEFAULT_TOOLKIT))]);
  const file = {
    integrations: Object.fromEntries(integrations) as JsonObject,
    policies: policies.map(writtenRule),
    toolkits: Object.fromEntries(written.filter((entry) => canonicalJson(entry) !== untouched)),
    audit: canonicalJson(audit) === canonicalJson(DEFAULT_RETENTION) ? undefined : audit,
  };
  return stringify(file, { lineWidth: 0, aliasDuplicateObjects: false });
}

function writtenRule({ match, when, action, rate }: StoredRule): Rule {
  return { match, when, action, rate };
}

function writtenToolkit({ name, include, policies, ...options }: ToolkitSettings): JsonObject {
  const defaults: JsonObject = { ...newToolkit(name) };
  const all = Object.entries({ ...options, applied: undefined, policies: policies.map(writtenRule) });
  return {
    include,
    ...Object.fromEntries(all.filter(([key, value]) => canonicalJson(value) !== canonicalJson(defaults[key]))),
  };
}
