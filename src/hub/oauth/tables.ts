import type { Kysely } from "kysely";

// A type, as `withTables` takes no interface.
export type OAuthTables = {
  /** What oidc-provider keeps. `id` is a digest, since for tokens and codes the id is the secret. */
  oauth_records: {
    kind: string;
    id: string;
    payload: string;
    /** The login that it belongs to. */
    grant_id: string | null;
    /** The digest of its client's id. */
    client: string | null;
    created_at: number;
    expires_at: number | null;
    consumed_at: number | null;
  };
};

export async function createOAuthTables({ schema }: Kysely<unknown>): Promise<void> {
  await schema
    .createTable("oauth_records")
    .addColumn("kind", "text", (column) => column.notNull())
    .addColumn("id", "text", (column) => column.notNull())
    .addColumn("payload", "text", (column) => column.notNull())
    .addColumn("grant_id", "text")
    .addColumn("client", "text")
    .addColumn("created_at", "bigint", (column) => column.notNull())
    .addColumn("expires_at", "bigint")
    .addColumn("consumed_at", "bigint")
    .addPrimaryKeyConstraint("oauth_records_key", ["kind", "id"])
    .execute();
  await schema.createIndex("oauth_records_expiry").on("oauth_records").column("expires_at").execute();
}
