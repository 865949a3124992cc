import type { Kysely } from "kysely";

// A type, as `withTables` takes no interface.
export type OwnerTables = {
  /** One row. Until there is a password, `setup_hash` is the digest of the link that sets it. */
  owner: { id: number; password_hash: string | null; setup_hash: string | null; setup_expires_at: number | null };
  owner_sessions: { hash: string; expires_at: number };
};

/** A migration, for whichever database holds the owner's login. */
export async function createOwnerTables(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .createTable("owner")
    .addColumn("id", "integer", (column) => column.primaryKey())
    .addColumn("password_hash", "text")
    .addColumn("setup_hash", "text")
    .addColumn("setup_expires_at", "bigint")
    .execute();
  await db.schema
    .createTable("owner_sessions")
    .addColumn("hash", "text", (column) => column.primaryKey())
    .addColumn("expires_at", "bigint", (column) => column.notNull())
    .execute();
  await (db as Kysely<OwnerTables>).insertInto("owner").values({ id: 1 }).execute();
}
