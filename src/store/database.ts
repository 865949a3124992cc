import { existsSync, renameSync } from "node:fs";
import type { DatabaseSync } from "node:sqlite";
import { dirname, join } from "node:path";
import { Kysely } from "kysely";
import { codeOf, TalariaError } from "../runtime/errors.ts";
import { makePrivateFolder } from "../runtime/files.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { Changes } from "./changes.ts";
import { openSqlite, sqliteDialect } from "./sqlite.ts";

/**
 * One step of a schema's history. Steps are only ever appended. They must run on PostgreSQL too, so they use `text`,
 * `integer` and `bigint` columns, with JSON as text, times as milliseconds and ids that we make ourselves.
 */
export type Migration = (db: Kysely<unknown>) => Promise<void>;

export interface Schema {
  /** The part that owns the tables. It names the file too: `<name>.db` in the home. */
  name: string;
  /** The folder of the home that holds the file, if it has one to itself. */
  folder?: string;
  migrations: Migration[];
}

export interface Store<Tables> {
  db: Kysely<Tables>;
  changes: Changes;
  close(): Promise<void>;
}

export interface OpenOptions {
  /** Checks the whole file. A damaged one is set aside, this is told so, and an empty one takes its place. */
  onDamaged?: (notice: string) => void;
}

export async function openStore<Tables>(
  runtime: Runtime,
  schema: Schema,
  options: OpenOptions = {},
): Promise<Store<Tables>> {
  const path = join(runtime.home, schema.folder ?? "", `${schema.name}.db`);
  makePrivateFolder(dirname(path));
  const db = new Kysely<Tables>({ dialect: sqliteDialect(openOrSetAside(runtime, path, options)) });
  await migrate(db as unknown as Kysely<Versions>, schema);
  const changes = new Changes(`${path}-changes`, runtime.log);
  return {
    db,
    changes,
    async close() {
      changes.close();
      await db.destroy();
    },
  };
}

function openOrSetAside(runtime: Runtime, path: string, { onDamaged }: OpenOptions): DatabaseSync {
  try {
    return openSqlite(path, { verify: onDamaged !== undefined });
  } catch (error) {
    if (!onDamaged || codeOf(error) !== "database_damaged") throw error;
    const aside = `${path}.damaged-${runtime.now()}`;
    for (const suffix of ["", "-wal", "-shm"]) if (existsSync(path + suffix)) renameSync(path + suffix, aside + suffix);
    onDamaged(
      `The database ${path} was damaged, so Talaria starts with an empty one. The old one is kept as ${aside}.`,
    );
    return openSqlite(path, { verify: false });
  }
}

interface Versions {
  schema_versions: { name: string; version: number };
}

/** All pending steps run in one transaction, which Kysely's own migrator does not do on SQLite. */
async function migrate(db: Kysely<Versions>, { name, migrations }: Schema): Promise<void> {
  async function versionIn(reader: Kysely<Versions>): Promise<number> {
    const row = await reader
      .selectFrom("schema_versions")
      .select("version")
      .where("name", "=", name)
      .executeTakeFirst();
    if (!row || row.version <= migrations.length) return row?.version ?? 0;
    throw new TalariaError("database_too_new", `The ${name} database was written by a newer Talaria.`, {
      hint: "Upgrade Talaria, or restore a backup made with this version.",
    });
  }

  await db.schema
    .createTable("schema_versions")
    .ifNotExists()
    .addColumn("name", "text", (column) => column.primaryKey())
    .addColumn("version", "integer", (column) => column.notNull())
    .execute();
  if ((await versionIn(db)) === migrations.length) return;

  await db.transaction().execute(async (trx) => {
    // Read again under the write lock: another process may have been quicker.
    for (const step of migrations.slice(await versionIn(trx))) await step(trx as unknown as Kysely<unknown>);
    await trx
      .insertInto("schema_versions")
      .values({ name, version: migrations.length })
      .onConflict((conflict) => conflict.column("name").doUpdateSet({ version: migrations.length }))
      .execute();
  });
}
