import { statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { TalariaError } from "../../runtime/errors.ts";
import { readText } from "../../runtime/files.ts";
import { canonicalJson } from "../../runtime/json.ts";
import { DEFAULT_TOOLKIT, newToolkit, type StoredRule } from "../governance.ts";
import type { Hub } from "../hub.ts";
import { mayName, pathMatcher, pathsOf } from "../paths.ts";
import type { Rule } from "../policy.ts";
import { preparePreset } from "../presets/expand.ts";
import { refresh, type Refreshed } from "../refresh.ts";
import { editHub, storeSecrets, type Draft } from "./edit.ts";
import { parseHubFile, type HubFile } from "./hub-file.ts";
import { prepare } from "./prepare.ts";
import { findIntegration, statusOf, type IntegrationStatus } from "./status.ts";

export interface ApplyOptions {
  /** Also removes what no `apply` created. */
  prune?: boolean;
  /** Removes nothing, and what it adds is no later `apply`'s to remove. */
  merge?: boolean;
  /** Called as each integration has been read, or has failed. */
  onIndexed?: (indexed: Indexed) => void;
}

export type Indexed = IntegrationStatus & Refreshed;

export interface Applied {
  integrations: Indexed[];
  /** Such as `toolkit hermes`. */
  removed: string[];
  warnings: string[];
}

export async function applyHubFile(hub: Hub, path: string, options: ApplyOptions = {}): Promise<Applied> {
  const text = statSync(path, { throwIfNoEntry: false })?.isDirectory() ? undefined : readText(path);
  if (text === undefined) throw new TalariaError("file_not_found", `There is no file ${path}.`);
  return await applyHub(hub, parseHubFile(path, text, hub.runtime.env), dirname(resolve(path)), options);
}

/**
 * Makes the hub what the file says, then reads each of its integrations. One that cannot be read is stored all the
 * same, and its failure is in the result. Relative paths count from `folder`.
 */
export async function applyHub(hub: Hub, file: HubFile, folder: string, options: ApplyOptions = {}): Promise<Applied> {
  const prepared = Object.entries(file.integrations).map(([name, written]) => ({
    name,
    ...("preset" in written
      ? preparePreset(name, written, folder, hub.runtime)
      : prepare(name, written, folder, hub.runtime.env)),
  }));
  const secrets = prepared.flatMap((each) => each.secrets);
  await storeSecrets(hub, secrets);

  const removed = await editHub(hub, (draft) => {
    const gone = options.merge ? [] : removeAbsent(draft, file, options);
    for (const { name, definition } of prepared) {
      draft.integrations.set(name, { definition, applied: draft.integrations.get(name)?.applied ?? !options.merge });
    }
    applyGovernance(draft, file, options);
    return gone;
  });

  const integrations = await Promise.all(prepared.map(({ name }) => indexIntegration(hub, name, options.onIndexed)));
  return { integrations, removed, warnings: [...file.warnings, ...doubts(hub, file)] };
}

export async function indexIntegration(
  hub: Hub,
  name: string,
  onIndexed?: ApplyOptions["onIndexed"],
): Promise<Indexed> {
  const integration = findIntegration(hub, name);
  const refreshed = await refresh(hub, integration);
  const indexed = { ...statusOf(hub, integration), ...refreshed };
  onIndexed?.(indexed);
  return indexed;
}

/** A login or a key that is still to come is a next step, not a failure. */
export function hasFailed({ failure }: Indexed): boolean {
  return failure !== undefined && !["login_required", "connection_value_missing"].includes(failure.code);
}

function removeAbsent(draft: Draft, file: HubFile, { prune }: ApplyOptions): string[] {
  const removed: string[] = [];
  for (const [name, { applied }] of draft.integrations) {
    if (Object.hasOwn(file.integrations, name) || !(applied || prune)) continue;
    draft.integrations.delete(name);
    removed.push(`integration ${name}`);
  }
  draft.toolkits = draft.toolkits.flatMap((toolkit) => {
    const { name, applied, policies } = toolkit;
    if (file.toolkits.some((other) => other.name === name) || !(applied || prune)) return toolkit;
    if (name === DEFAULT_TOOLKIT) return { ...newToolkit(name), policies: mergeRules(policies, [], { prune }) };
    removed.push(`toolkit ${name}`);
    return [];
  });
  return removed;
}

function applyGovernance(draft: Draft, file: HubFile, options: ApplyOptions): void {
  draft.policies = mergeRules(draft.policies, file.policies, options);
  if (!options.merge) draft.audit = file.audit;
  for (const toolkit of file.toolkits) {
    const old = draft.toolkits.find(({ name }) => name === toolkit.name);
    const applied = old && old.name !== DEFAULT_TOOLKIT ? old.applied : !options.merge;
    const next = { ...toolkit, applied, policies: mergeRules(old?.policies ?? [], toolkit.policies, options) };
    draft.toolkits = old ? draft.toolkits.with(draft.toolkits.indexOf(old), next) : [...draft.toolkits, next];
  }
}

/** The rules that stay come first, then the file's in their order. */
function mergeRules(old: StoredRule[], written: Rule[], { prune, merge }: ApplyOptions): StoredRule[] {
  const keyOf = (rule: StoredRule): string => canonicalJson({ ...rule, applied: undefined });
  const staying = new Map(old.filter((rule) => merge || !(rule.applied || prune)).map((rule) => [keyOf(rule), rule]));
  const inFile = new Set(written.map(keyOf));
  return [
    ...[...staying.values()].filter((rule) => !inFile.has(keyOf(rule))),
    ...written.map((rule) => staying.get(keyOf(rule)) ?? { ...rule, applied: !merge }),
  ];
}

/** What is valid, but probably not what was meant. */
function doubts({ catalog }: Hub, file: HubFile): string[] {
  const { policies, toolkits } = catalog.governance;
  const warnings = [policies, ...toolkits.map((toolkit) => toolkit.policies)].flatMap((rules) => {
    const lastOfFile = rules.findLastIndex((rule) => rule.applied);
    const ahead = rules.filter((rule, index) => !rule.applied && rule.action === "allow" && index < lastOfFile);
    return ahead.map((rule) => `The rule that allows ${rule.match} was added by hand, and comes before the file's.`);
  });

  const integrations = [...catalog.integrations.values()];
  const unread = integrations.filter(({ row }) => row.listing === null);
  const paths = integrations.flatMap((each) => [
    `${each.name}.@resources`,
    `${each.name}.@prompts`,
    ...each.tools().flatMap(pathsOf),
  ]);
  const patterns = [...file.policies, ...file.toolkits.flatMap((toolkit) => toolkit.policies)].map(
    (rule) => rule.match,
  );
  patterns.push(...file.toolkits.flatMap((toolkit) => [...toolkit.include, ...toolkit.exclude]));
  const idle = [...new Set(patterns)].filter(
    (pattern) =>
      pattern !== "*" && !unread.some(({ name }) => mayName(pattern, name)) && !pathMatcher([pattern])(paths),
  );
  return [...warnings, ...idle.map((pattern) => `The pattern ${pattern} matches no tool.`)];
}
