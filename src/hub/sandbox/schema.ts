import type { Kysely } from "kysely";

export type ExecutionTables = {
  /** The scripts that have had to wait for a person. No other script is stored. */
  executions: {
    id: string;
    /** The toolkit and the caller. */
    owner: string;
    /** A digest of the owner and the code, for as long as the same `execute` means this execution. */
    repeat_key: string | null;
    code: string;
    seed: string;
    /** How many rows it has in `execution_entries`. A writer that knows another number is out of date. */
    batches: number;
    /** JSON, once it has ended. */
    reply: string | null;
    expires_at: number;
  };
  /** `entries` is a JSON list. */
  execution_entries: { execution: string; position: number; entries: string };
};

export async function createExecutionTables({ schema }: Kysely<unknown>): Promise<void> {
  await schema
    .createTable("executions")
    .addColumn("id", "text", (column) => column.primaryKey())
    .addColumn("owner", "text", (column) => column.notNull())
    .addColumn("repeat_key", "text")
    .addColumn("batches", "integer", (column) => column.notNull())
    .addColumn("expires_at", "bigint", (column) => column.notNull())
    .addColumn("seed", "text", (column) => column.notNull())
    .addColumn("code", "text", (column) => column.notNull())
    .addColumn("reply", "text")
    .execute();
  await schema.createIndex("executions_by_key").on("executions").column("repeat_key").execute();
  await schema
    .createTable("execution_entries")
    .addColumn("execution", "text", (column) => column.notNull())
    .addColumn("position", "integer", (column) => column.notNull())
    .addColumn("entries", "text", (column) => column.notNull())
    .addPrimaryKeyConstraint("execution_entries_key", ["execution", "position"])
    .execute();
}
