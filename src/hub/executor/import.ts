// Carries a running Executor over. It removes nothing, and to what the hub already has it adds only restrictions.
import { applyHub, type Indexed } from "../admin/apply.ts";
import { editHub, type Draft } from "../admin/edit.ts";
import { parseHubFile } from "../admin/hub-file.ts";
import { addressOf } from "../admin/prepare.ts";
import { listSecrets } from "../admin/secrets.ts";
import { DEFAULT_TOOLKIT, findToolkit, newToolkit } from "../governance.ts";
import type { Hub } from "../hub.ts";
import { translateIntegrations, type Carried } from "./integrations.ts";
import { readExecutor, type Executor } from "./read.ts";
import { isException, mergeRules, translateRules, type PlainRule } from "./rules.ts";
import { translateToolkit } from "./toolkits.ts";

export interface Imported {
  /** Those that this run added. */
  integrations: Indexed[];
  toolkits: string[];
  /** The names of the secrets that are still to be set. */
  secrets: string[];
  /** The integrations that log in by OAuth. */
  logins: string[];
  notes: string[];
}

export async function importExecutor(hub: Hub, url: string, apiKey: string): Promise<Imported> {
  const executor = await readExecutor(url, apiKey);
  const notes: string[] = [];
  const carried = translateIntegrations(executor, notes);
  const fresh = carried.filter(({ name, definition }) => definition && !hub.catalog.integrations.has(name));
  const integrations = Object.fromEntries(fresh.map(({ name, definition }) => [name, definition]));
  const file = parseHubFile("Executor", JSON.stringify({ integrations }), hub.runtime.env);

  // The rules come first, so that no tool is ever served without them.
  const toolkits = await editHub(hub, (draft) => addGovernance(draft, executor, carried, notes));
  const applied = await applyHub(hub, file, hub.runtime.home, { merge: true });

  const names = new Set(carried.map(({ name }) => name));
  const missing = (await listSecrets(hub)).filter(
    ({ updatedAt, usedBy }) => !updatedAt && usedBy.some((user) => names.has(user)),
  );
  return {
    integrations: applied.integrations,
    toolkits,
    secrets: missing.map(({ name }) => name),
    logins: carried.filter(({ definition }) => definition?.auth === "oauth").map(({ name }) => name),
    notes: [...new Set(notes)],
  };
}

/** Returns the names of the toolkits that it made. */
function addGovernance(draft: Draft, executor: Executor, carried: Carried[], notes: string[]): string[] {
  const made: string[] = [];
  const targets = executor.toolkits.map((source) => {
    const isShared =
      source.slug === DEFAULT_TOOLKIT ||
      executor.toolkits.some((other) => other.slug === source.slug && other.owner < source.owner);
    const name = isShared ? `${source.slug.slice(0, 58)}-${source.owner}` : source.slug;
    if (isShared) notes.push(`The toolkit ${source.slug} (${source.owner}) is now ${name}.`);
    if (draft.toolkits.some((toolkit) => toolkit.name === name)) {
      notes.push(`The toolkit ${name} was already here. It keeps its tools, and takes only rules that ask or block.`);
    } else {
      draft.toolkits.push({ ...newToolkit(name), mode: "code" });
      made.push(name);
    }
    return { source, toolkit: findToolkit(draft, name) };
  });

  for (const each of carried) {
    const { name, definition } = each;
    const present = draft.integrations.get(name)?.definition;
    if (present) notes.push(`${name} was already here. It keeps its settings, and takes only rules that ask or block.`);
    const isAnother = present && definition && addressOf(present) !== addressOf(definition);
    if (isAnother) notes.push(`${name} has another address here than in Executor, so no toolkit was given it.`);

    const rules = translateRules(executor.rules, each, notes);
    // Executor's rules allow only at /mcp, which is our default toolkit. An exception must stay beside its rule.
    const hubWide = rules.filter((rule, index) => rule.action !== "allow" || isException(rule, index, rules));
    const atMcp = rules.filter((rule) => !hubWide.includes(rule));
    const everything = findToolkit(draft, DEFAULT_TOOLKIT);
    draft.policies = mergeRules(draft.policies, present ? restrictions(hubWide) : hubWide, name);
    if (!present) everything.policies = mergeRules(everything.policies, atMcp, name);

    const allowed = hubWide.filter(({ action }) => action === "allow");
    for (const { source, toolkit } of targets) {
      const own = translateToolkit(source, each, { allowed, tools: executor.tools, notes });
      const isNew = made.includes(toolkit.name) && !isAnother;
      if (isNew) toolkit.include.push(...own.include);
      toolkit.policies = mergeRules(toolkit.policies, isNew ? own.rules : restrictions(own.rules), name);
    }
  }
  return made;
}

function restrictions(rules: PlainRule[]): PlainRule[] {
  return rules.filter(({ action }) => action !== "allow");
}
