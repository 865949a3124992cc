import { dropImagesOf, type StoredMessage, type Transcript } from "../../agent/transcript.ts";
import type { Turn } from "../../agent/turn.ts";
import type { ModelReply } from "../../model/types.ts";
import type { Db } from "../schema.ts";

/** A step of a helper. With no `started`, no call is under way. */
interface Entry {
  messages?: StoredMessage[];
  started?: string;
}

/**
 * A helper's conversation. Its steps are stored until its parent's turn has ended, so that it goes on after a restart.
 * Its tokens are its parent's. A summary is not stored: it is made again if it is needed.
 */
export class ChildTranscript implements Transcript {
  summary: string | undefined;
  messages: StoredMessage[] = [];
  readonly ofTurn: StoredMessage[] = [];
  startedCall: string | undefined;
  readonly #db: Db;
  readonly #parent: Turn;
  readonly #scope: string;
  #entries = 0;

  private constructor(db: Db, parent: Turn, scope: string) {
    this.#db = db;
    this.#parent = parent;
    this.#scope = scope;
  }

  static async open(db: Db, parent: Turn, scope: string): Promise<ChildTranscript> {
    const transcript = new ChildTranscript(db, parent, scope);
    const rows = await db.selectFrom("child_steps").select("body").where("scope", "=", scope).orderBy("seq").execute();
    for (const { body } of rows) {
      const entry = JSON.parse(body) as Entry;
      transcript.#take(entry);
      transcript.startedCall = entry.started;
    }
    transcript.#entries = rows.length;
    return transcript;
  }

  get spent(): number {
    return this.#parent.transcript.spent;
  }

  async append(messages: StoredMessage[], reply?: ModelReply): Promise<void> {
    if (reply) await this.recordUsage(reply);
    await this.#write({ messages: this.#parent.runtime.secrets.maskJson(messages) });
  }

  async recordUsage(reply: ModelReply): Promise<void> {
    await this.#parent.transcript.recordUsage(reply);
  }

  async markStarted(callId: string | undefined): Promise<void> {
    await this.#write({ started: callId });
  }

  async compact(count: number, summary: string): Promise<void> {
    this.summary = this.#parent.runtime.secrets.mask(summary);
    this.messages = this.messages.slice(count);
  }

  async dropImages(): Promise<boolean> {
    const hasImages = (message: StoredMessage): boolean => message.role !== "assistant" && message.images !== undefined;
    if (!this.messages.some(hasImages)) return false;
    this.messages = this.messages.map((message) => (hasImages(message) ? dropImagesOf({ ...message }) : message));
    return true;
  }

  async #write(entry: Entry): Promise<void> {
    const row = {
      scope: this.#scope,
      seq: this.#entries++,
      turn: this.#parent.origin.key,
      body: JSON.stringify(entry),
    };
    await this.#db.insertInto("child_steps").values(row).execute();
    this.#take(entry);
  }

  #take({ messages = [] }: Entry): void {
    this.messages.push(...messages);
    this.ofTurn.push(...messages);
  }
}

/** Removes the steps of helpers whose parent's turn is over. */
export async function forgetFinishedChildren(db: Db): Promise<void> {
  const running = db.selectFrom("inbox").select("key").where("outcome", "is", null);
  await db.deleteFrom("child_steps").where("turn", "not in", running).execute();
}
