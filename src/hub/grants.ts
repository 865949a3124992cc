import { randomBytes } from "node:crypto";
import type { Caller } from "./caller.ts";
import type { HubDb } from "./schema.ts";

/** One caller's use of one tool through one toolkit. */
export interface Use {
  caller: Caller;
  toolkit: string;
  path: string;
}

/** A person's "always". It answers an `ask`, and has no say over a `block`. */
export interface Grant extends Use {
  id: string;
  createdAt: number;
}

export async function isGranted(db: HubDb, { caller, toolkit, path }: Use): Promise<boolean> {
  const row = await db
    .selectFrom("grants")
    .select("id")
    .where("caller", "=", caller.id)
    .where("toolkit", "=", toolkit)
    .where("path", "=", path)
    .executeTakeFirst();
  return row !== undefined;
}

export async function addGrant(db: HubDb, { caller, toolkit, path }: Use, now: number): Promise<void> {
  const id = randomBytes(6).toString("hex");
  await db
    .insertInto("grants")
    .values({ id, caller: caller.id, caller_name: caller.name, toolkit, path, created_at: now })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function listGrants(db: HubDb): Promise<Grant[]> {
  const rows = await db.selectFrom("grants").selectAll().orderBy("created_at").execute();
  return rows.map(({ id, caller, caller_name, toolkit, path, created_at }) => ({
    id,
    caller: { id: caller, name: caller_name },
    toolkit,
    path,
    createdAt: created_at,
  }));
}

/** Whether there was such a grant. */
export async function revokeGrant(db: HubDb, id: string): Promise<boolean> {
  const { numDeletedRows } = await db.deleteFrom("grants").where("id", "=", id).executeTakeFirst();
  return numDeletedRows > 0;
}
