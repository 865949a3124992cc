// Every change of integrations, toolkits and rules goes through `editHub`, whoever asks for it.
import { randomUUID } from "node:crypto";
import { sql, type RawBuilder } from "kysely";
import { canonicalJson, type JsonObject } from "../../runtime/json.ts";
import { readGovernance, writeGovernance, type Governance } from "../governance.ts";
import type { Hub } from "../hub.ts";
import { placeholdersIn } from "../placeholders.ts";
import type { HubDb } from "../schema.ts";
import { kindOf } from "../sources/settings.ts";
import { addressOf, CAPTURED, type Prepared } from "./prepare.ts";

export interface Draft extends Governance {
  integrations: Map<string, { definition: JsonObject; applied: boolean }>;
}

/**
 * Stores what `edit` makes of the present state, all or nothing, and tells every process. What belonged to a removed
 * toolkit or integration goes with it, so that a later one of the same name inherits no token, login or grant.
 */
export async function editHub<Result>(hub: Hub, edit: (draft: Draft) => Result): Promise<Result> {
  const { db, changes } = hub.store;
  const result = await db.transaction().execute(async (trx) => {
    const before = await readDraft(trx);
    const draft = structuredClone(before);
    const edited = edit(draft);
    const { integrations: _, ...governance } = draft;
    await writeGovernance(trx, governance);
    for (const { name } of before.toolkits) {
      if (!draft.toolkits.some((toolkit) => toolkit.name === name)) await forgetToolkit(trx, name);
    }
    await writeIntegrations(trx, before.integrations, draft.integrations);
    return edited;
  });
  for (const topic of ["catalog", "secrets", "tokens", "approvals"]) await changes.announce(topic);
  return result;
}

/** Call it before the definitions that refer to these values are stored. */
export async function storeSecrets({ vault }: Hub, secrets: Prepared["secrets"]): Promise<void> {
  for (const [name, uses] of Map.groupBy(secrets, (secret) => secret.name)) {
    await vault.set(name, uses[0]?.value ?? "", { masked: uses.some((use) => use.masked) });
  }
}

async function readDraft(db: HubDb): Promise<Draft> {
  const rows = await db.selectFrom("integrations").select(["name", "definition", "applied"]).execute();
  const integrations: Draft["integrations"] = new Map();
  for (const { name, definition, applied } of rows) {
    integrations.set(name, { definition: JSON.parse(definition) as JsonObject, applied: applied === 1 });
  }
  return { ...(await readGovernance(db)), integrations };
}

async function writeIntegrations(
  db: HubDb,
  before: Draft["integrations"],
  after: Draft["integrations"],
): Promise<void> {
  for (const [name, { definition }] of before) {
    const next = after.get(name)?.definition;
    const isSame = next && kindOf(next) === kindOf(definition) && addressOf(next) === addressOf(definition);
    if (!isSame) await forgetIntegration(db, name);
  }
  for (const [name, { definition, applied }] of after) {
    if (canonicalJson(before.get(name)) === canonicalJson({ definition, applied })) continue;
    const row = { definition: JSON.stringify(definition), applied: Number(applied) };
    await db
      .insertInto("integrations")
      .values({ name, kind: kindOf(definition) ?? "mcp", revision: randomUUID(), ...row })
      .onConflict((conflict) => conflict.column("name").doUpdateSet(row))
      .execute();
  }
  const needed = new Set(placeholdersIn([...after.values()]));
  for (const name of placeholdersIn([...before.values()])) {
    if (name.startsWith(CAPTURED) && !needed.has(name))
      await db.deleteFrom("secrets").where("name", "=", name).execute();
  }
}

async function forgetToolkit(db: HubDb, name: string): Promise<void> {
  for (const table of ["tokens", "grants", "approvals"] as const) {
    await db.deleteFrom(table).where("toolkit", "=", name).execute();
  }
}

async function forgetIntegration(db: HubDb, name: string): Promise<void> {
  await db.deleteFrom("integrations").where("name", "=", name).execute();
  await db.deleteFrom("tools").where("integration", "=", name).execute();
  await db
    .deleteFrom("secrets")
    .where(startsWith("name", `${name}:`))
    .execute();
  await db
    .deleteFrom("grants")
    .where(startsWith("path", `${name}.`))
    .execute();
  await db
    .deleteFrom("approvals")
    .where(startsWith("path", `${name}.`))
    .execute();
}

/** Not LIKE, for which the `_` of a name is a wildcard. */
function startsWith(column: string, prefix: string): RawBuilder<boolean> {
  return sql`substr(${sql.ref(column)}, 1, ${sql.lit(prefix.length)}) = ${prefix}`;
}
