// Writes a `state.db` with the columns of Hermes's own.
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";

/** A session is its row, with `messages`: rows too. Writing an id again adds to its messages. */
export function writeHermesState(home, sessions) {
  using db = new DatabaseSync(join(home, "state.db"));
  db.exec(`
    pragma journal_mode = wal;
    create table if not exists sessions (id text primary key, source text not null, session_key text, started_at real not null, ended_at real);
    create table if not exists messages (
      id integer primary key, session_id text not null, role text not null, content text, tool_call_id text, tool_calls text,
      tool_name text, timestamp real not null, active integer not null default 1, compacted integer not null default 0
    );
    create index if not exists messages_by_session on messages (session_id, timestamp);
    begin;
  `);
  function insert(table, row) {
    const columns = Object.keys(row);
    db.prepare(`insert or ignore into ${table} (${columns}) values (${columns.map(() => "?")})`).run(
      ...Object.values(row),
    );
  }
  for (const { messages, ...session } of sessions) {
    insert("sessions", { source: "cli", started_at: 1_750_000_000.5, ...session });
    for (const message of messages)
      insert("messages", { session_id: session.id, timestamp: 1_750_000_001.25, ...message });
  }
  db.exec("commit");
}
