// Reads the conversations of Hermes's `state.db`. Its columns vary by version, so every one but the oldest may be absent.
import { copyFileSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import type { Message, ToolCall } from "../model/types.ts";
import { readText } from "../runtime/files.ts";
import { isObject, parseJson } from "../runtime/json.ts";

/** Content that is a list of parts starts with this. */
const PARTS = "\0json:";

export interface Session {
  id: string;
  source: string;
  session_key?: string | null;
  /** Times are seconds. */
  started_at: number;
  ended_at: number | null;
}

export interface PastMessage {
  message: Message;
  at: number;
  state: "live" | "summarised" | "undone";
}

interface Row {
  role: string;
  bytes: Uint8Array | null;
  tool_calls?: string | null;
  tool_call_id?: string | null;
  tool_name?: string | null;
  timestamp: number;
  active?: number;
  compacted?: number;
}

export class StateDb implements Disposable {
  readonly #home: string;
  readonly #scratch = mkdtempSync(join(tmpdir(), "talaria-"));
  readonly #db: DatabaseSync;

  /** Works on a copy: even a read-only open leaves files beside a database in WAL mode. */
  constructor(home: string) {
    this.#home = home;
    try {
      const files = ["state.db", "state.db-wal"].filter((name) => existsSync(join(home, name)));
      for (const name of files) copyFileSync(join(home, name), join(this.#scratch, name));
      this.#db = new DatabaseSync(join(this.#scratch, "state.db"));
    } catch (error) {
      rmSync(this.#scratch, { recursive: true });
      throw error;
    }
  }

  /** Newest first. Older versions keep the keys in `sessions/sessions.json`. */
  sessions(): Session[] {
    const index = parseJson(readText(join(this.#home, "sessions/sessions.json")) ?? "");
    const keys = new Map(
      Object.entries(isObject(index) ? index : {}).map(([key, entry]) => [isObject(entry) && entry.session_id, key]),
    );
    const sessions = this.#db.prepare("select * from sessions order by started_at desc").all() as unknown as Session[];
    return sessions.map((session) => ({ ...session, session_key: session.session_key ?? keys.get(session.id) }));
  }

  count(): number {
    return Number(
      this.#db.prepare("select count(*) as n from messages where role in ('user', 'assistant', 'tool')").get()?.n,
    );
  }

  *messagesOf({ id }: Session): Generator<PastMessage> {
    const query =
      "select *, cast(content as blob) as bytes from messages where session_id = ? and role in ('user', 'assistant', 'tool') order by id";
    for (const row of this.#db.prepare(query).iterate(id) as Iterable<unknown> as Iterable<Row>) {
      const state = row.active !== 0 ? "live" : row.compacted ? "summarised" : "undone";
      yield { message: messageOf(row), at: Math.round(row.timestamp * 1000), state };
    }
  }

  [Symbol.dispose](): void {
    this.#db.close();
    rmSync(this.#scratch, { recursive: true });
  }
}

function messageOf(row: Row): Message {
  const content = textOf(Buffer.from(row.bytes ?? []).toString());
  if (row.role === "tool")
    return { role: "tool", callId: row.tool_call_id ?? "", name: row.tool_name ?? "tool", content };
  if (row.role === "user") return { role: "user", content: content || "[Empty]" };
  const toolCalls = callsOf(parseJson(row.tool_calls ?? ""));
  return toolCalls.length > 0
    ? { role: "assistant", content, toolCalls }
    : { role: "assistant", content: content || "[Empty]" };
}

function textOf(content: string): string {
  const parts = content.startsWith(PARTS) ? parseJson(content.slice(PARTS.length)) : undefined;
  if (!Array.isArray(parts)) return content;
  return parts
    .map((part) => (isObject(part) && typeof part.text === "string" ? part.text : "[An image or a file was here.]"))
    .join("\n");
}

function callsOf(stored: unknown): ToolCall[] {
  return (Array.isArray(stored) ? stored : []).filter(isObject).flatMap((call, index) => {
    const { name, arguments: args = {} } = isObject(call.function) ? call.function : call;
    if (typeof name !== "string") return [];
    return {
      id: typeof call.id === "string" ? call.id : `call_${index}`,
      name,
      arguments: typeof args === "string" ? args : JSON.stringify(args),
    };
  });
}
