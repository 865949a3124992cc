// The index of one source: a SQLite file of its own, which holds nothing that the source cannot give again.
import type { DatabaseSync, SQLInputValue, StatementSync } from "node:sqlite";
import { openSqlite } from "../../store/sqlite.ts";
import type { Passage } from "./passages.ts";

const TABLES = `
  create table if not exists notes (name text primary key, value text not null);
  create table if not exists files (
    path text primary key, version text, digest text, url text, modified integer, problem text
  ) without rowid;
  create index if not exists files_with_problems on files (problem) where problem is not null;
  create table if not exists passages (
    id integer primary key, path text not null, number integer not null, key text not null,
    page integer, line integer, heading text, text text not null
  );
  create unique index if not exists passages_by_path on passages (path, number);
  create index if not exists passages_by_key on passages (key);
  create virtual table if not exists words using fts5(
    title, text, content = '', contentless_delete = 1, tokenize = 'ascii'
  );
  create table if not exists vectors (key text primary key, vector blob);`;

/** A condition: `path` is `:within`, or is in that folder. "0" is the character after "/". */
const AT = "(path = :within or (path > :within || '/' and path < :within || '0'))";
/** The same, where "" is everywhere. */
export const WITHIN = `(:within = '' or ${AT})`;

export interface StoredFile {
  path: string;
  version: string | null;
  /** Of the bytes. */
  digest: string | null;
  url: string | null;
  modified: number | null;
  /** Why this version has no passages. */
  problem: string | null;
}

export interface IndexedPassage extends Passage {
  /** Names its vector, and stays the same as long as the passage does. */
  key: string;
  terms: { title: string; text: string };
}

export interface Update {
  file: StoredFile;
  /** Without these, the file keeps those that it has. */
  passages?: IndexedPassage[];
  /** How many passages the earlier parts of this version had. */
  after?: number;
}

export type Change = Update | { removed: string };

export interface Problem {
  path: string;
  problem: string;
}

interface Notes {
  /** The last run that reached its end. */
  run: { at: number; problems: Problem[] };
  /** The identity of each folder that holds documents. */
  folders: [path: string, identity: string][];
  /** Which model made the vectors, and where they are. */
  vectors: string;
  dimensions: number;
  /** Changes whenever rows leave the `vectors` table. */
  removal: string;
}

type Parameters = Record<string, SQLInputValue>;

export class Store {
  readonly #database: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();

  constructor(path: string) {
    this.#database = openSqlite(path, { verify: false });
    this.#database.exec(TABLES);
  }

  all<Row>(sql: string, parameters: Parameters = {}): Row[] {
    return this.#prepare(sql).all(parameters) as Row[];
  }

  /** The first column of each row. */
  column<Value>(sql: string, parameters?: Parameters): Value[] {
    return this.all<Record<string, Value>>(sql, parameters).map((row) => Object.values(row)[0] as Value);
  }

  count(from: string): number {
    return this.column<number>(`select count(*) from ${from}`)[0] ?? 0;
  }

  /** Whether a document has this path, or is in this folder. */
  holds(path: string): boolean {
    return this.column(`select 1 from files where ${AT} limit 1`, { within: path }).length > 0;
  }

  run(sql: string, ...values: SQLInputValue[]): number {
    return Number(this.#prepare(sql).run(...values).lastInsertRowid);
  }

  /** A reader sees all that `work` writes or none of it, and `work` sees no other writer. */
  together<Result>(work: () => Result): Result {
    this.#database.exec("begin");
    try {
      const result = work();
      this.#database.exec("commit");
      return result;
    } finally {
      if (this.#database.isTransaction) this.#database.exec("rollback");
    }
  }

  note<Name extends keyof Notes>(name: Name): Notes[Name] | undefined {
    const [value] = this.column<string>("select value from notes where name = :name", { name });
    return value === undefined ? undefined : (JSON.parse(value) as Notes[Name]);
  }

  setNote<Name extends keyof Notes>(name: Name, value: Notes[Name]): void {
    this.run("replace into notes values (?, ?)", name, JSON.stringify(value));
  }

  apply(changes: Change[]): void {
    this.together(() => {
      for (const change of changes) {
        if ("removed" in change) this.#remove(change.removed);
        else this.#put(change);
      }
    });
  }

  close(): void {
    this.#database.close();
  }

  #remove(path: string): void {
    for (const id of this.column<number>("delete from passages where path = :path returning id", { path }))
      this.run("delete from words where rowid = ?", BigInt(id));
    this.run("delete from files where path = ?", path);
  }

  #put({ file, passages, after = 0 }: Update): void {
    const { path, version, digest, url, modified, problem } = file;
    if (passages && after === 0) this.#remove(path);
    this.run("replace into files values (?, ?, ?, ?, ?, ?)", path, version, digest, url, modified, problem);
    for (const [index, { key, page, line, heading, text, terms }] of (passages ?? []).entries()) {
      const values = [path, after + index + 1, key, page ?? null, line ?? null, heading ?? null, text];
      const id = this.run("insert into passages values (null, ?, ?, ?, ?, ?, ?, ?)", ...values);
      this.run("insert into words (rowid, title, text) values (?, ?, ?)", BigInt(id), terms.title, terms.text);
    }
  }

  #prepare(sql: string): StatementSync {
    const statement = this.#statements.get(sql) ?? this.#database.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}
