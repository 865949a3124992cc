// A message is claimed here, under its own key, before any work starts, and stays unfinished until its reply is stored.
import type { Runtime } from "../runtime/runtime.ts";
import type { Channel, Incoming } from "./channel.ts";
import { sequence } from "./ids.ts";
import type { Db, Tables } from "./schema.ts";

export type Outcome = NonNullable<Tables["inbox"]["outcome"]>;

export interface Claimed {
  message: Incoming;
  /** Its place in the order of arrival. */
  seq: number;
  /** When it was written. */
  at: number;
  /** An earlier attempt may have begun it. */
  resumed: boolean;
}

export class Inbox {
  readonly #db: Db;
  readonly #runtime: Runtime;
  readonly #channels: ReadonlyMap<string, Channel>;
  readonly #next: () => number;

  constructor(db: Db, runtime: Runtime, channels: ReadonlyMap<string, Channel>) {
    this.#channels = channels;
    this.#db = db;
    this.#runtime = runtime;
    this.#next = sequence(runtime.now);
  }

  /** Undefined if the key has been seen before. With a `seq`, it takes another message's place in the order. */
  async claim(message: Incoming, db = this.#db, seq = this.#next()): Promise<Claimed | undefined> {
    const now = this.#runtime.now();
    const { numInsertedOrUpdatedRows } = await db
      .insertInto("inbox")
      .values({
        key: message.key,
        seq,
        channel: message.address.channel,
        lasting: this.#channels.get(message.address.channel)?.transient ? 0 : 1,
        message: this.#stored(message),
        received_at: now,
      })
      .onConflict((conflict) => conflict.column("key").doNothing())
      .executeTakeFirstOrThrow();
    return numInsertedOrUpdatedRows ? { message, seq, at: message.sentAt ?? now, resumed: false } : undefined;
  }

  async find(key: string): Promise<Incoming | undefined> {
    const row = await this.#db.selectFrom("inbox").select("message").where("key", "=", key).executeTakeFirst();
    return row && (JSON.parse(row.message) as Incoming);
  }

  async rewrite(message: Incoming, db = this.#db): Promise<void> {
    await db
      .updateTable("inbox")
      .set({ message: this.#stored(message) })
      .where("key", "=", message.key)
      .execute();
  }

  /** What an earlier process left unfinished in our channels, oldest first. */
  async unfinished(): Promise<Claimed[]> {
    const rows = await this.#db.selectFrom("inbox").selectAll().where("outcome", "is", null).orderBy("seq").execute();
    return rows
      .filter((row) => row.lasting && this.#channels.has(row.channel))
      .map((row) => {
        const message = JSON.parse(row.message) as Incoming;
        return { message, seq: row.seq, at: message.sentAt ?? row.received_at, resumed: true };
      });
  }

  /** Counts one more start of a turn, and returns how many there have been since it last made progress. */
  async countRestart(key: string): Promise<number> {
    const { restarts } = await this.#db
      .updateTable("inbox")
      .set((row) => ({ restarts: row("restarts", "+", 1) }))
      .where("key", "=", key)
      .returning("restarts")
      .executeTakeFirstOrThrow();
    return restarts;
  }

  async finish(key: string, outcome: Outcome, db = this.#db): Promise<void> {
    await db.updateTable("inbox").set({ outcome, finished_at: this.#runtime.now() }).where("key", "=", key).execute();
  }

  #stored({ history: _history, ...message }: Incoming): string {
    return JSON.stringify(this.#runtime.secrets.maskJson(message));
  }
}
