import { closeSync, openSync, statfsSync } from "node:fs";
import { dirname } from "node:path";
import { DatabaseSync, type SQLInputValue } from "node:sqlite";
import { SqliteDialect, type SqliteStatement } from "kysely";
import { TalariaError } from "../runtime/errors.ts";

/** NFS, 9p, FUSE (virtiofs), CIFS and SMB2, by their `statfs` type. WAL needs shared memory, which they break. */
const SHARED_FILE_SYSTEMS = new Set([0x6969, 0x01021997, 0x65735546, 0xff534d42, 0xfe534d42]);
const STATEMENT_CACHE_SIZE = 500;
const SQLITE_BUSY = 5;
const SQLITE_CORRUPT = 11;
const SQLITE_NOTADB = 26;

export function journalModeFor(fileSystemType: number): "wal" | "truncate" {
  return SHARED_FILE_SYSTEMS.has(fileSystemType) ? "truncate" : "wal";
}

function primaryCode(error: unknown): number | undefined {
  return error instanceof Error && "errcode" in error ? Number(error.errcode) & 0xff : undefined;
}

export function isBusy(error: unknown): boolean {
  return primaryCode(error) === SQLITE_BUSY;
}

/** Opens a file that only its owner can read, set so that a commit survives a power cut. */
export function openSqlite(path: string, { verify }: { verify: boolean }): DatabaseSync {
  // Only a new file may be touched: closing any descriptor of a database drops this process's locks on it.
  try {
    closeSync(openSync(path, "wx", 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
  const database = new DatabaseSync(path, { timeout: 10_000 });
  try {
    database.exec(`pragma journal_mode = ${journalModeFor(statfsSync(dirname(path)).type)}; pragma synchronous = full`);
    const verdict = verify ? database.prepare("pragma quick_check(1)").get()?.quick_check : "ok";
    if (verdict !== "ok") throw Object.assign(new Error(String(verdict)), { errcode: SQLITE_CORRUPT });
    return database;
  } catch (cause) {
    database.close();
    if (![SQLITE_CORRUPT, SQLITE_NOTADB].includes(primaryCode(cause) ?? 0)) throw cause;
    throw new TalariaError("database_damaged", `The database ${path} is damaged.`, {
      hint: "Restore it from a backup, or move it away to start with an empty one.",
      cause,
    });
  }
}

export function sqliteDialect(database: DatabaseSync): SqliteDialect {
  const statements = new Map<string, SqliteStatement>();

  function compile(sql: string): SqliteStatement {
    // A transaction takes the write lock at once: one that upgrades later fails without waiting for its turn.
    const statement = database.prepare(sql === "begin" ? "begin immediate" : sql);
    return {
      reader: statement.columns().length > 0,
      all: (parameters) => statement.all(...(parameters as SQLInputValue[])),
      run: (parameters) => statement.run(...(parameters as SQLInputValue[])),
      iterate: (parameters) => statement.iterate(...(parameters as SQLInputValue[])),
    };
  }

  function prepare(sql: string): SqliteStatement {
    // On a full disk SQLite rolls back by itself. A second rollback would fail, and its error would hide the cause.
    if (sql === "rollback" && !database.isTransaction) return prepare("select 1");
    if (statements.size >= STATEMENT_CACHE_SIZE) statements.clear();
    const statement = statements.get(sql) ?? compile(sql);
    statements.set(sql, statement);
    return statement;
  }

  return new SqliteDialect({ database: { prepare, close: () => database.close() } });
}
