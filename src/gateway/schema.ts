import { sql, type ColumnDefinitionBuilder, type Generated, type Kysely } from "kysely";
import { key, required } from "../store/columns.ts";
import type { Schema } from "../store/database.ts";

export interface Tables {
  /** Every message that was accepted. A row is also the record of the turn that answers it. */
  inbox: {
    key: string;
    seq: number;
    channel: string;
    /** 1 if a restart takes it up again, 0 if its asker was waiting on the line. */
    lasting: number;
    message: string;
    received_at: number;
    /** Null until the message has been dealt with. */
    outcome: "answered" | "failed" | "stopped" | "command" | "merged" | null;
    finished_at: number | null;
    /** Restarts since the turn last made progress. */
    restarts: Generated<number>;
    started_call: string | null;
  };
  conversations: {
    id: string;
    key: string;
    channel: string;
    created_at: number;
    /** Null for the one conversation of its key that goes on. */
    ended_at: number | null;
    model: string | null;
    /** Shown to the model in place of the messages up to `summarised_to`. */
    summary: string | null;
    summarised_to: Generated<number>;
    /** Images of the messages up to here are no longer shown. */
    images_dropped_to: Generated<number>;
    /** The digest of what its system prompt begins with. Null until a turn reads the files. */
    briefing: string | null;
    /** The agent's to-do list. */
    todos: string | null;
  };
  /** The steps of delegated tasks. `turn` is the inbox key of the turn that they work for. */
  child_steps: { scope: string; seq: number; turn: string; body: string };
  briefings: { digest: string; text: string };
  /** Changes to memory, skills and AGENTS.md that the agent made or asked for. */
  writes: {
    id: number;
    /** The digest of the tool call's key and of the change. */
    call: string;
    change: string;
    state: "held" | "applied" | "rejected" | "undone";
    conversation: string;
    person: string;
    /** What the model had read that was not the person's own words. */
    untrusted: string | null;
    created_at: number;
    decided_by: string | null;
    decided_at: number | null;
  };
  messages: {
    conversation_id: string;
    seq: number;
    /** The inbox key of the turn that wrote it. */
    turn: string;
    body: string;
    created_at: number;
    undone_at: number | null;
  };
  /** What is still to be delivered. */
  outbox: { id: string; seq: number; address: string; body: string; progress: string | null; created_at: number };
  announcements: {
    id: string;
    channel: string;
    chat: string;
    /** Null if it is not for the model to read. */
    text: string | null;
    status: "pending" | "delivered" | "failed";
    error: string | null;
    created_at: number;
  };
  questions: {
    id: string;
    conversation: string;
    kind: "approval" | "clarify";
    choices: string;
    created_at: number;
    expires_at: number;
    answer: string | null;
    answered_by: string | null;
  };
  grants: { caller: string; tool: string; created_at: number };
  /** One row for each model request. */
  usage: {
    conversation_id: string;
    turn: string;
    model: string;
    input: number;
    cached: number;
    output: number;
    /** The date in the configured time zone. */
    day: string;
    created_at: number;
  };
  state: { key: string; value: string };
}

export type Db = Kysely<Tables>;

const fromZero = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull().defaultTo(0);

async function createTables({ schema }: Kysely<unknown>): Promise<void> {
  const statements = [
    schema
      .createTable("inbox")
      .addColumn("key", "text", key)
      .addColumn("seq", "bigint", required)
      .addColumn("channel", "text", required)
      .addColumn("lasting", "integer", required)
      .addColumn("message", "text", required)
      .addColumn("received_at", "bigint", required)
      .addColumn("outcome", "text")
      .addColumn("finished_at", "bigint")
      .addColumn("restarts", "integer", fromZero)
      .addColumn("started_call", "text"),
    schema.createIndex("inbox_unfinished").on("inbox").columns(["outcome", "seq"]).where("outcome", "is", null),
    schema
      .createTable("conversations")
      .addColumn("id", "text", key)
      .addColumn("key", "text", required)
      .addColumn("channel", "text", required)
      .addColumn("created_at", "bigint", required)
      .addColumn("ended_at", "bigint")
      .addColumn("model", "text")
      .addColumn("summary", "text")
      .addColumn("summarised_to", "integer", fromZero)
      .addColumn("images_dropped_to", "integer", fromZero)
      .addColumn("briefing", "text")
      .addColumn("todos", "text"),
    schema
      .createTable("child_steps")
      .addColumn("scope", "text", required)
      .addColumn("seq", "integer", required)
      .addColumn("turn", "text", required)
      .addColumn("body", "text", required)
      .addPrimaryKeyConstraint("child_steps_key", ["scope", "seq"]),
    schema
      .createIndex("conversations_current")
      .on("conversations")
      .unique()
      .column("key")
      .where(sql.ref("ended_at"), "is", null),
    schema
      .createTable("messages")
      .addColumn("conversation_id", "text", required)
      .addColumn("seq", "integer", required)
      .addColumn("turn", "text", required)
      .addColumn("body", "text", required)
      .addColumn("created_at", "bigint", required)
      .addColumn("undone_at", "bigint")
      .addPrimaryKeyConstraint("messages_key", ["conversation_id", "seq"]),
    schema
      .createTable("outbox")
      .addColumn("id", "text", key)
      .addColumn("seq", "bigint", required)
      .addColumn("address", "text", required)
      .addColumn("body", "text", required)
      .addColumn("progress", "text")
      .addColumn("created_at", "bigint", required),
    schema
      .createTable("announcements")
      .addColumn("id", "text", key)
      .addColumn("channel", "text", required)
      .addColumn("chat", "text", required)
      .addColumn("text", "text")
      .addColumn("status", "text", required)
      .addColumn("error", "text")
      .addColumn("created_at", "bigint", required),
    schema.createIndex("announcements_by_chat").on("announcements").columns(["channel", "chat", "created_at"]),
    schema.createIndex("announcements_by_age").on("announcements").column("created_at"),
    schema
      .createTable("questions")
      .addColumn("id", "text", key)
      .addColumn("conversation", "text", required)
      .addColumn("kind", "text", required)
      .addColumn("choices", "text", required)
      .addColumn("created_at", "bigint", required)
      .addColumn("expires_at", "bigint", required)
      .addColumn("answer", "text")
      .addColumn("answered_by", "text"),
    schema.createIndex("questions_by_expiry").on("questions").column("expires_at"),
    schema
      .createTable("grants")
      .addColumn("caller", "text", required)
      .addColumn("tool", "text", required)
      .addColumn("created_at", "bigint", required)
      .addPrimaryKeyConstraint("grants_key", ["caller", "tool"]),
    schema
      .createTable("usage")
      .addColumn("conversation_id", "text", required)
      .addColumn("turn", "text", required)
      .addColumn("model", "text", required)
      .addColumn("input", "integer", required)
      .addColumn("cached", "integer", required)
      .addColumn("output", "integer", required)
      .addColumn("day", "text", required)
      .addColumn("created_at", "bigint", required),
    schema.createIndex("usage_by_day").on("usage").column("day"),
    schema.createIndex("usage_by_conversation").on("usage").column("conversation_id"),
    schema.createTable("briefings").addColumn("digest", "text", key).addColumn("text", "text", required),
    schema
      .createTable("writes")
      .addColumn("id", "integer", key)
      .addColumn("call", "text", (column) => required(column).unique())
      .addColumn("change", "text", required)
      .addColumn("state", "text", required)
      .addColumn("conversation", "text", required)
      .addColumn("person", "text", required)
      .addColumn("untrusted", "text")
      .addColumn("created_at", "bigint", required)
      .addColumn("decided_by", "text")
      .addColumn("decided_at", "bigint"),
    schema.createIndex("writes_by_state").on("writes").column("state"),
    schema.createTable("state").addColumn("key", "text", key).addColumn("value", "text", required),
  ];
  for (const statement of statements) await statement.execute();
}

export const GATEWAY_SCHEMA: Schema = { name: "gateway", migrations: [createTables] };
