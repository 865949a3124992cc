import { dropImagesOf, type StoredMessage, type Transcript } from "../agent/transcript.ts";
import type { ModelReply, Usage } from "../model/types.ts";
import { localTime } from "../runtime/time.ts";
import { storeBriefing, storedBriefing } from "./briefings.ts";
import type { Conversation } from "./conversations.ts";
import type { Claimed } from "./inbox.ts";
import type { Db } from "./schema.ts";
import type { Services } from "./services.ts";

/** A conversation in the database, opened for one turn. Only what the model is shown is read. */
export class StoredTranscript implements Transcript {
  summary: string | undefined;
  messages: StoredMessage[] = [];
  ofTurn: StoredMessage[] = [];
  startedCall: string | undefined;
  imagesDropped = false;
  readonly usage: Usage = { input: 0, cached: 0, output: 0 };
  readonly #services: Services;
  readonly #conversation: string;
  readonly #turn: string;
  readonly #seqs = new Map<StoredMessage, number>();
  #newBriefing: string | undefined;

  private constructor(services: Services, conversation: Conversation, turn: string) {
    this.#services = services;
    this.#conversation = conversation.id;
    this.#turn = turn;
    this.summary = conversation.summary ?? undefined;
  }

  static async open(
    services: Services,
    conversation: Conversation,
    { message, resumed }: Claimed,
  ): Promise<StoredTranscript> {
    const transcript = new StoredTranscript(services, conversation, message.key);
    transcript.messages.push(...(message.history ?? []));
    const turnBegan = resumed ? await transcript.#readProgress() : Infinity;
    const rows = await services.db
      .selectFrom("messages")
      .select(["seq", "turn", "body"])
      .where("conversation_id", "=", conversation.id)
      .where("seq", ">=", Math.min(conversation.summarised_to + 1, turnBegan))
      .where("undone_at", "is", null)
      .orderBy("seq")
      .execute();
    for (const { seq, turn, body } of rows) {
      const stored = JSON.parse(body) as StoredMessage;
      if (seq <= conversation.images_dropped_to) dropImagesOf(stored);
      transcript.#seqs.set(stored, seq);
      if (seq > conversation.summarised_to) transcript.messages.push(stored);
      if (turn === message.key) transcript.ofTurn.push(stored);
    }
    return transcript;
  }

  get spent(): number {
    return this.usage.input - this.usage.cached + this.usage.output;
  }

  /** The one that the conversation has, else a new one, which is stored with the next message. */
  async briefing(read: () => string): Promise<string> {
    return (await storedBriefing(this.#services.db, this.#conversation)) ?? (this.#newBriefing = read());
  }

  async append(messages: StoredMessage[], reply?: ModelReply): Promise<void> {
    await this.#services.db.transaction().execute(async (trx) => {
      await this.write(trx, messages, reply);
      await trx.updateTable("inbox").set({ started_call: null, restarts: 0 }).where("key", "=", this.#turn).execute();
    });
  }

  /** As `append`, inside the caller's transaction. */
  async write(trx: Db, messages: StoredMessage[], reply?: ModelReply): Promise<void> {
    const { secrets, now } = this.#services.runtime;
    for (const message of messages.map((each) => secrets.maskJson(each))) {
      const { seq } = await trx
        .insertInto("messages")
        .values((query) => ({
          conversation_id: this.#conversation,
          seq: query
            .selectFrom("messages")
            .select((row) => row(row.fn.coalesce(row.fn.max("seq"), row.lit(0)), "+", 1).as("next"))
            .where("conversation_id", "=", this.#conversation),
          turn: this.#turn,
          body: JSON.stringify(message),
          created_at: now(),
        }))
        .returning("seq")
        .executeTakeFirstOrThrow();
      this.#seqs.set(message, seq);
      this.messages.push(message);
      this.ofTurn.push(message);
    }
    if (reply) await this.recordUsage(reply, trx);
    if (this.#newBriefing !== undefined) await storeBriefing(trx, this.#conversation, this.#newBriefing);
    this.#newBriefing = undefined;
  }

  async recordUsage({ usage, message }: ModelReply, db = this.#services.db): Promise<void> {
    const now = this.#services.runtime.now();
    const { day } = localTime(now, this.#services.config().timezone);
    const { input, cached, output } = usage;
    const row = { conversation_id: this.#conversation, turn: this.#turn, model: message.model, day, created_at: now };
    await db
      .insertInto("usage")
      .values({ ...row, input, cached, output })
      .execute();
    this.#count(usage);
  }

  async markStarted(callId: string | undefined): Promise<void> {
    await this.#services.db
      .updateTable("inbox")
      .set({ started_call: callId ?? null })
      .where("key", "=", this.#turn)
      .execute();
  }

  async compact(count: number, text: string): Promise<void> {
    // With a count of 0 the summary itself is being cut down, and must not grow again.
    const todos = count > 0 ? await (await import("./todo.ts")).openTodos(this.#services.db, this.#conversation) : "";
    const summary = this.#services.runtime.secrets.mask(text) + todos;
    // No provider's cache outlives a compaction, so the next turn may as well read today's memory and skills.
    await this.#update({ summary, summarised_to: this.#seqOf(this.messages[count - 1]), briefing: null });
    this.summary = summary;
    this.messages = this.messages.slice(count);
  }

  async dropImages(): Promise<boolean> {
    const last = this.messages.findLast((message) => "images" in message && message.images);
    if (!last) return false;
    await this.#update({ images_dropped_to: this.#seqOf(last) });
    // New objects, since what is sent for a message may be cached by its identity.
    this.messages = this.messages.map((message) => {
      if (!("images" in message && message.images)) return message;
      const copy = dropImagesOf({ ...message });
      this.#seqs.set(copy, this.#seqs.get(message) ?? 0);
      this.ofTurn = this.ofTurn.map((own) => (own === message ? copy : own));
      return copy;
    });
    this.imagesDropped = true;
    return true;
  }

  /** Reads what an earlier attempt at this turn did, and returns where its messages begin. */
  async #readProgress(): Promise<number> {
    const { db } = this.#services;
    const row = await db.selectFrom("inbox").select("started_call").where("key", "=", this.#turn).executeTakeFirst();
    this.startedCall = row?.started_call ?? undefined;
    const ofTurn = { conversation_id: this.#conversation, turn: this.#turn };
    const used = await db
      .selectFrom("usage")
      .selectAll()
      .where((filter) => filter.and(ofTurn))
      .execute();
    for (const usage of used) this.#count(usage);
    const first = await db
      .selectFrom("messages")
      .select("seq")
      .where((filter) => filter.and(ofTurn))
      .orderBy("seq")
      .limit(1)
      .executeTakeFirst();
    return first?.seq ?? Infinity;
  }

  #count({ input, cached, output }: Usage): void {
    this.usage.input += input;
    this.usage.cached += cached;
    this.usage.output += output;
  }

  #seqOf(message: StoredMessage | undefined): number | undefined {
    return message && this.#seqs.get(message);
  }

  async #update(values: Partial<Conversation>): Promise<void> {
    await this.#services.db
      .updateTable("conversations")
      .set({ id: this.#conversation, ...values })
      .where("id", "=", this.#conversation)
      .execute();
  }
}
