import type { Kysely } from "kysely";
import { key, required } from "../store/columns.ts";
import { createOwnerTables } from "../auth/tables.ts";
import type { Schema, Store } from "../store/database.ts";
import { createOAuthTables } from "./oauth/tables.ts";
import { createExecutionTables } from "./sandbox/schema.ts";

export interface HubTables {
  integrations: {
    name: string;
    kind: "mcp" | "openapi" | "graphql";
    /** JSON, with `${NAME}` in the place of each value that the vault holds. */
    definition: string;
    /** 1 if `hub apply` created it, and so may remove it. */
    applied: number;
    /** JSON: a `ToolLine` for each tool, which is all that a verdict needs. Null until the tools are known. */
    listing: string | null;
    /** JSON: what the source keeps beside its tools, such as a server's capabilities. */
    about: string | null;
    indexed_at: number | null;
    /** Why the last attempt to index it failed. */
    fault: string | null;
    /** Changes whenever the tools do. */
    revision: string;
    /** JSON: the schemas that its tools refer to. */
    shared_schemas: string | null;
  };
  tools: { integration: string; name: string; description: string; definition: string };
  /** JSON documents. `governance` holds the toolkits and the rules, so that they always change together. */
  settings: { name: string; value: string };
  secrets: { name: string; sealed: string; masked: number; updated_at: number };
  tokens: {
    id: string;
    hash: string;
    toolkit: string;
    name: string;
    grant_id: string | null;
    created_at: number;
    expires_at: number | null;
  };
  approvals: {
    id: string;
    /** A digest of caller, toolkit, tool and arguments. It is cleared once a call has taken the answer. */
    open_key: string | null;
    caller: string;
    caller_name: string;
    toolkit: string;
    path: string;
    arguments: string;
    status: "pending" | "approved" | "denied";
    created_at: number;
    expires_at: number;
  };
  grants: { id: string; caller: string; caller_name: string; toolkit: string; path: string; created_at: number };
  audit: {
    /** Sorts by time. */
    id: string;
    at: number;
    event: string;
    caller: string | null;
    caller_name: string | null;
    toolkit: string | null;
    path: string;
    verdict: string | null;
    outcome: string | null;
    duration_ms: number | null;
    arguments: string | null;
    detail: string | null;
  };
}

export type HubStore = Store<HubTables>;
export type HubDb = Kysely<HubTables>;

async function createCatalogTables({ schema }: Kysely<unknown>): Promise<void> {
  await schema
    .createTable("integrations")
    .addColumn("name", "text", key)
    .addColumn("kind", "text", required)
    .addColumn("definition", "text", required)
    .addColumn("applied", "integer", required)
    .addColumn("revision", "text", required)
    .addColumn("indexed_at", "bigint")
    .addColumn("fault", "text")
    .addColumn("about", "text")
    .addColumn("listing", "text")
    .addColumn("shared_schemas", "text")
    .execute();
  await schema
    .createTable("tools")
    .addColumn("integration", "text", required)
    .addColumn("name", "text", required)
    .addColumn("description", "text", required)
    .addColumn("definition", "text", required)
    .addPrimaryKeyConstraint("tools_key", ["integration", "name"])
    .execute();
  await schema.createTable("settings").addColumn("name", "text", key).addColumn("value", "text", required).execute();
}

async function createGovernanceTables({ schema }: Kysely<unknown>): Promise<void> {
  await schema
    .createTable("secrets")
    .addColumn("name", "text", key)
    .addColumn("sealed", "text", required)
    .addColumn("masked", "integer", required)
    .addColumn("updated_at", "bigint", required)
    .execute();
  await schema
    .createTable("tokens")
    .addColumn("id", "text", key)
    .addColumn("hash", "text", (column) => column.notNull().unique())
    .addColumn("toolkit", "text", required)
    .addColumn("name", "text", required)
    .addColumn("grant_id", "text")
    .addColumn("created_at", "bigint", required)
    .addColumn("expires_at", "bigint")
    .execute();
  await schema
    .createTable("approvals")
    .addColumn("id", "text", key)
    .addColumn("open_key", "text", (column) => column.unique())
    .addColumn("caller", "text", required)
    .addColumn("caller_name", "text", required)
    .addColumn("toolkit", "text", required)
    .addColumn("path", "text", required)
    .addColumn("status", "text", required)
    .addColumn("created_at", "bigint", required)
    .addColumn("expires_at", "bigint", required)
    .addColumn("arguments", "text", required)
    .execute();
  await schema
    .createTable("grants")
    .addColumn("id", "text", key)
    .addColumn("caller", "text", required)
    .addColumn("caller_name", "text", required)
    .addColumn("toolkit", "text", required)
    .addColumn("path", "text", required)
    .addColumn("created_at", "bigint", required)
    .addUniqueConstraint("grants_once", ["caller", "toolkit", "path"])
    .execute();
  await schema
    .createTable("audit")
    .addColumn("id", "text", key)
    .addColumn("at", "bigint", required)
    .addColumn("event", "text", required)
    .addColumn("caller", "text")
    .addColumn("caller_name", "text")
    .addColumn("toolkit", "text")
    .addColumn("path", "text", required)
    .addColumn("verdict", "text")
    .addColumn("outcome", "text")
    .addColumn("duration_ms", "integer")
    .addColumn("arguments", "text")
    .addColumn("detail", "text")
    .execute();
}

/** A feature with tables of its own appends its migration here, and reads them through `db.withTables()`. */
export const HUB_SCHEMA: Schema = {
  name: "hub",
  migrations: [
    createCatalogTables,
    createGovernanceTables,
    createOwnerTables,
    createOAuthTables,
    createExecutionTables,
    // Steps are only ever appended.
  ],
};
