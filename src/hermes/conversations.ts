// Brings Hermes's conversations over. One that was going on goes on here, under the same key.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Insertable } from "kysely";
import { GATEWAY_SCHEMA, type Db, type Tables } from "../gateway/schema.ts";
import { updateIndex } from "../gateway/sessions/search-index.ts";
import { openStore } from "../store/database.ts";
import type { Move } from "./move.ts";
import { StateDb, type Session } from "./state-db.ts";

const PREFIX = "hermes:";
const BATCH_SIZE = 500;

export async function importConversations(move: Move): Promise<void> {
  const { runtime, source, dryRun } = move;
  if (!existsSync(join(source, "state.db"))) return;
  using state = new StateDb(source);
  const total = state.count();
  const store =
    dryRun && !existsSync(join(runtime.home, "gateway.db"))
      ? undefined
      : await openStore<Tables>(runtime, GATEWAY_SCHEMA);
  try {
    let done = 0;
    const tick = (): void => move.onProgress({ progress: ++done, total, message: "messages read" });
    for (const session of state.sessions()) {
      const bring = (db?: Db): Promise<void> => importOne(move, db, state, session, tick);
      await (store && !dryRun ? store.db.transaction().execute(bring) : bring(store?.db));
    }
    if (!store || dryRun) return;
    await updateIndex({ runtime, db: store.db }, (indexed) =>
      move.onProgress({ ...indexed, message: "messages indexed" }),
    );
  } finally {
    await store?.close();
  }
}

/** Adds the messages that an earlier import did not bring. `db` is absent in a dry run on an empty home. */
async function importOne(
  move: Move,
  db: Db | undefined,
  state: StateDb,
  session: Session,
  tick: () => void,
): Promise<void> {
  const id = PREFIX + session.id;
  const stored = db
    ?.selectFrom("messages")
    .select(["seq", "turn"])
    .where("conversation_id", "=", id)
    .orderBy("seq", "desc")
    .limit(1);
  const last = await stored?.executeTakeFirst();
  const lastImported = last && (await stored?.where("turn", "like", `${PREFIX}%`).executeTakeFirst());
  const hasGoneOn = last?.seq !== lastImported?.seq;
  const writer = move.dryRun ? undefined : db;
  const rows: Insertable<Tables["messages"]>[] = [];
  const flush = async (): Promise<unknown> =>
    rows.length > 0 && (await writer?.insertInto("messages").values(rows.splice(0)).execute());

  let [seq, turn, summarisedTo] = [0, id, 0];
  for (const { message, at, state: fate } of state.messagesOf(session)) {
    tick();
    seq++;
    if (message.role === "user") turn = `${id}:${seq}`;
    if (fate === "summarised") summarisedTo = seq;
    if (!writer || hasGoneOn || seq <= (last?.seq ?? 0)) continue;
    const body = JSON.stringify(move.runtime.secrets.maskJson(message));
    if (
      rows.push({ conversation_id: id, seq, turn, body, created_at: at, undone_at: fate === "undone" ? at : null }) ===
      BATCH_SIZE
    )
      await flush();
  }
  await flush();

  const added = seq - (lastImported?.seq ?? 0);
  if (added <= 0) return;
  if (hasGoneOn)
    return void move.left.push(
      `Conversation ${session.id} has gone on in both places. Its last ${added} messages stay in Hermes.`,
    );
  move.carried.messages += added;
  if (!last) move.carried.conversations++;
  if (writer) await saveConversation(writer, id, session, summarisedTo);
}

async function saveConversation(db: Db, id: string, session: Session, summarised_to: number): Promise<void> {
  // A conversation whose people are unknown gets a key that only the owner's terminal can search.
  const key = session.session_key ?? (session.source === "cli" ? `agent:main:cli:dm:${session.id}` : id);
  const current = await db
    .selectFrom("conversations")
    .select("id")
    .where("key", "=", key)
    .where("ended_at", "is", null)
    .executeTakeFirst();
  const created_at = Math.round(session.started_at * 1000);
  // `chat -c` goes on with a terminal conversation although its program has ended.
  const endedInHermes =
    session.ended_at === null || session.source === "cli" ? null : Math.round(session.ended_at * 1000);
  const ended_at = endedInHermes ?? (current && current.id !== id ? created_at : null);
  await db
    .insertInto("conversations")
    .values({ id, key, channel: session.source, created_at, ended_at, summarised_to })
    .onConflict((conflict) => conflict.column("id").doUpdateSet({ summarised_to }))
    .execute();
}
