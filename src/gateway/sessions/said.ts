// What people and the agent said, read from the stored messages. Tool results were shown to nobody, and are left out.
import { sql, type Expression, type SqlBool } from "kysely";
import type { StoredMessage } from "../../agent/transcript.ts";
import { parseJson } from "../../runtime/json.ts";
import type { Incoming } from "../channel.ts";
import type { Db } from "../schema.ts";
import { audienceOf } from "./audience.ts";

/** A message's number in the order of storage. The search index goes by it. */
export const POSITION = sql<number>`messages.rowid`;

export interface Said {
  position: number;
  session: string;
  key: string;
  seq: number;
  turn: string;
  at: number;
  role: string;
  /** Empty for a tool's call or result, and for what was undone. */
  text: string;
  audience: string[];
}

export async function readSaid(
  db: Db,
  where: Expression<SqlBool>,
  order: Expression<unknown>,
  limit: number,
): Promise<Said[]> {
  const spoken = sql<string | null>`case when undone_at is null and body not like '{"role":"tool"%' then body end`;
  const rows = await db
    .selectFrom("messages")
    .innerJoin("conversations", "conversations.id", "messages.conversation_id")
    .leftJoin("inbox", "inbox.key", "messages.turn")
    .select([POSITION.as("position"), spoken.as("body"), "id", "conversations.key", "messages.seq", "turn"])
    .select(["messages.created_at", "inbox.message"])
    .where(where)
    .orderBy(order)
    .limit(limit)
    .execute();
  return rows.map(({ position, body, id, key, seq, turn, created_at, message }) => {
    const { role = "tool", content = "" } = (parseJson(body ?? "{}") ?? {}) as Partial<StoredMessage>;
    const text = role === "tool" ? "" : withoutSentLine(content);
    const audience = text ? audienceOf(key, JSON.parse(message ?? "{}") as Partial<Incoming>) : [];
    return { position, session: id, key, seq, turn, at: created_at, role, text, audience };
  });
}

/** Every message of a person's ends with its time, which would make each of them a match for "Monday". */
function withoutSentLine(content: string): string {
  return content.replace(/\n\n\[Sent \w+day \d{4}-[^\]\n]*\]$/, "");
}
