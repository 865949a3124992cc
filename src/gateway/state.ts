// Small JSON values that outlive a restart, such as a channel's cursor.
import type { Db } from "./schema.ts";

export async function readState<Value>(db: Db, key: string): Promise<Value | undefined> {
  const row = await db.selectFrom("state").select("value").where("key", "=", key).executeTakeFirst();
  return row && (JSON.parse(row.value) as Value);
}

export async function writeState(db: Db, key: string, value: unknown): Promise<void> {
  if (value === undefined) return void (await db.deleteFrom("state").where("key", "=", key).execute());
  const row = { key, value: JSON.stringify(value) };
  await db
    .insertInto("state")
    .values(row)
    .onConflict((conflict) => conflict.column("key").doUpdateSet(row))
    .execute();
}
