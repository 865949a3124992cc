// Replies are stored before they are sent, and leave in order for each chat, however many tries that takes.
import { codeOf, explain } from "../runtime/errors.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { backoff, sleep, within } from "../runtime/time.ts";
import type { Address, Channel, Delivery, Outgoing } from "./channel.ts";
import { sequence, stableId } from "./ids.ts";
import type { Db } from "./schema.ts";

/** After this many failures in a row, the others of a chat get tries too, in case one delivery is what fails. */
const PATIENCE = 8;
const ON_ITS_WAY_MS = 3000;

export interface Letter extends Outgoing {
  id: string;
  to: Address;
}

export class Outbox {
  readonly #db: Db;
  readonly #runtime: Runtime;
  readonly #channels: ReadonlyMap<string, Channel>;
  readonly #notify: (text: string) => void;
  readonly #next: () => number;
  readonly #chats = new Map<string, { queue: Delivery[]; emptied?: Promise<void> }>();
  readonly #closing = new AbortController();

  constructor(db: Db, runtime: Runtime, channels: ReadonlyMap<string, Channel>, notify: (text: string) => void) {
    this.#db = db;
    this.#runtime = runtime;
    this.#channels = channels;
    this.#notify = notify;
    this.#next = sequence(runtime.now);
  }

  /** Stores a letter in one transaction with whatever `alongside` writes, then sends it. */
  async post(letter: Letter, alongside?: (trx: Db) => Promise<void>): Promise<void> {
    const { id, to, ...outgoing } = letter;
    const body = this.#runtime.secrets.maskJson(outgoing);
    const createdAt = this.#runtime.now();
    await this.#db.transaction().execute(async (trx) => {
      await alongside?.(trx);
      if (this.#channels.get(to.channel)?.transient) return;
      const row = {
        id,
        seq: this.#next(),
        address: JSON.stringify(to),
        body: JSON.stringify(body),
        created_at: createdAt,
      };
      await trx.insertInto("outbox").values(row).execute();
    });
    this.#enqueue({ ...body, id, to, createdAt, retried: false, progress: undefined });
  }

  /** Takes up what an earlier process left undelivered. */
  async resume(): Promise<void> {
    for (const row of await this.#db.selectFrom("outbox").selectAll().orderBy("seq").execute()) {
      const to = JSON.parse(row.address) as Address;
      const progress: unknown = row.progress === null ? undefined : JSON.parse(row.progress);
      const body = JSON.parse(row.body) as Outgoing;
      this.#enqueue({ ...body, id: row.id, to, createdAt: row.created_at, retried: true, progress });
    }
  }

  /** Whether a letter has not been shown: it waits behind another, has failed, or takes too long to be just on its way. */
  isHeldUp(id: string): boolean {
    const isStuck = ({ retried, createdAt }: Delivery): boolean =>
      retried || this.#runtime.now() - createdAt > ON_ITS_WAY_MS;
    const queues = [...this.#chats.values()].map(({ queue }) => queue);
    return queues.some((queue) =>
      queue.some((delivery, place) => delivery.id === id && (place > 0 || isStuck(delivery))),
    );
  }

  /** Gives what is waiting a moment to leave. The rest stays stored for the next start. */
  async close(waitMs: number): Promise<void> {
    await within(waitMs, Promise.all([...this.#chats.values()].map(async (chat) => await chat.emptied)));
    this.#closing.abort();
  }

  #enqueue(item: Omit<Delivery, "saveProgress">): void {
    const channel = this.#channels.get(item.to.channel);
    if (!channel) return;
    const delivery: Delivery = {
      ...item,
      saveProgress: async (progress) => {
        delivery.progress = progress;
        await this.#db
          .updateTable("outbox")
          .set({ progress: JSON.stringify(progress) })
          .where("id", "=", item.id)
          .execute();
      },
    };
    const name = `${item.to.channel}:${item.to.chat}`;
    const chat = this.#chats.get(name) ?? { queue: [] };
    this.#chats.set(name, chat);
    chat.queue.push(delivery);
    chat.emptied ??= this.#empty(name, channel, chat.queue);
  }

  async #empty(name: string, channel: Channel, queue: Delivery[]): Promise<void> {
    let failures = 0;
    while (queue.length > 0 && !this.#closing.signal.aborted) {
      const delivery = queue[failures > PATIENCE ? failures % queue.length : 0] as Delivery;
      try {
        await this.#send(channel, delivery);
        queue.splice(queue.indexOf(delivery), 1);
        failures = 0;
      } catch (error) {
        delivery.retried = true;
        this.#runtime.log.warn({ chat: name, error }, "A message could not be sent yet, and will be tried again.");
        await sleep(backoff(++failures, 250, 30_000), this.#closing.signal).catch(() => {});
      }
    }
    this.#chats.delete(name);
  }

  async #send(channel: Channel, delivery: Delivery): Promise<void> {
    let refusal: string | null = null;
    try {
      await channel.send(delivery);
    } catch (error) {
      if (codeOf(error) !== "undeliverable") throw error;
      refusal = this.#runtime.secrets.mask(explain(error));
      const report = `A message for ${delivery.to.chat} could not be delivered. ${refusal}`;
      if (delivery.kind === "notice") this.#runtime.log.error(report);
      else this.#notify(report);
    }
    if (channel.transient) return;
    const { id, to, ifLate } = delivery;

    async function finish(trx: Db): Promise<void> {
      await trx.deleteFrom("outbox").where("id", "=", id).execute();
      await trx
        .updateTable("announcements")
        .set({ status: refusal === null ? "delivered" : "failed", error: refusal })
        .where("id", "=", id)
        .execute();
    }
    if (refusal === null && ifLate && this.#runtime.now() > ifLate.after) {
      await this.post({ id: stableId(id, "late"), to, kind: "notice", text: ifLate.text }, finish);
    } else await this.#db.transaction().execute(finish);
  }
}
