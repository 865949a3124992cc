import { TalariaError } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { findToolkit, type Governance, type StoredRule } from "../governance.ts";
import type { Hub } from "../hub.ts";
import { decide, fitsArguments, nameOfRule, placed, usualRuling, type PlacedRule, type Ruling } from "../policy.ts";
import { editHub } from "./edit.ts";
import { RuleSettings } from "./hub-file.ts";

export interface Explanation extends Ruling {
  path: string;
  toolkit: string;
  reason: string;
  /** Every rule that names the tool, whether it decided or not. */
  rules: readonly PlacedRule[];
}

/** The hub-wide rules, then those of one toolkit or of all. */
export function listRules({ catalog: { governance } }: Hub, toolkit?: string): PlacedRule[] {
  const toolkits = toolkit === undefined ? governance.toolkits : [findToolkit(governance, toolkit)];
  return [...placed(governance.policies), ...toolkits.flatMap(({ name, policies }) => placed(policies, name))];
}

/** A new rule goes first unless it is to be `last`, so that no earlier one hides it. */
export async function addRule(hub: Hub, given: JsonObject, where: { toolkit?: string; last?: boolean }): Promise<void> {
  const { data: rule, error } = RuleSettings.safeParse(given);
  if (!rule) {
    const faults = error?.issues.map(({ path, message }) => [...path.map(String), message].join(": "));
    throw new TalariaError("bad_usage", `That is no valid rule: ${faults?.join("; ")}.`);
  }
  await editHub(hub, (draft) => {
    const rules = rulesOf(draft, where.toolkit);
    rules.splice(where.last ? rules.length : 0, 0, rule);
  });
}

/** `position` counts from 1. */
export async function removeRule(hub: Hub, position: number, toolkit?: string): Promise<StoredRule> {
  return await editHub(hub, (draft) => {
    const [rule] = position >= 1 ? rulesOf(draft, toolkit).splice(position - 1, 1) : [];
    if (rule) return rule;
    throw new TalariaError("rule_not_found", `There is no rule ${position} in that list.`, {
      hint: "See their numbers with: talaria hub policy",
    });
  });
}

/** Which rule decides a call. Without `args`, rules on arguments are listed but decide nothing. */
export function explainPolicy(hub: Hub, toolkitName: string, path: string, args?: JsonObject): Explanation {
  const toolkit = hub.toolkit(toolkitName);
  const tool = toolkit.member(path);
  if (!tool) {
    const entry = hub.catalog.find(path)?.entry;
    const { error } = toolkit.notFound(path);
    if (!entry) throw new TalariaError(error.code, error.message);
    const reason = `it is not in the toolkit ${toolkitName}`;
    return { path: entry.path, toolkit: toolkitName, verdict: "block", reason, rules: [] };
  }
  const { rules, readOnly } = tool;
  const fitting = args && rules.filter((rule) => fitsArguments(rule, args));
  const ruling = fitting ? decide(fitting, readOnly) : usualRuling(rules, readOnly);
  const byDefault = `no rule decides, and the tool is ${readOnly ? "read-only" : "not known to be read-only"}`;
  const reason = ruling.rule ? `${nameOfRule(ruling.rule)} decides` : byDefault;
  return { path: tool.path, toolkit: toolkitName, ...ruling, reason, rules };
}

function rulesOf(governance: Governance, toolkit: string | undefined): StoredRule[] {
  return toolkit === undefined ? governance.policies : findToolkit(governance, toolkit).policies;
}
