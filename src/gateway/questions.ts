// Approvals and clarifications. A question is stored with its delivery, so a turn that restarts meets the same one.
import type { SelectQueryBuilder } from "kysely";
import type { Runtime } from "../runtime/runtime.ts";
import type { Channel, Incoming, Question, Settlement } from "./channel.ts";
import type { Claimed } from "./inbox.ts";
import { SUSPENDED } from "./lanes.ts";
import type { Outbox } from "./outbox.ts";
import type { Db, Tables } from "./schema.ts";

export interface Asking extends Question {
  text: string;
  waitMs: number;
  /** Aborts when the answer is no longer wanted. */
  withdrawn?: AbortSignal;
}

export class Questions {
  readonly #db: Db;
  readonly #runtime: Runtime;
  readonly #outbox: Outbox;
  readonly #channels: Channel[];
  readonly #waiting = new Map<string, () => void>();

  constructor(db: Db, runtime: Runtime, outbox: Outbox, channels: Channel[]) {
    this.#db = db;
    this.#runtime = runtime;
    this.#outbox = outbox;
    this.#channels = channels;
  }

  /** Asks whoever wrote `message`, and waits. Undefined means that no answer came in time. */
  async ask(message: Incoming, { withdrawn, ...asking }: Asking, signal: AbortSignal): Promise<string | undefined> {
    const { id } = asking;
    const { promise: woken, resolve: wake } = Promise.withResolvers<void>();
    const onAbort = (): void => wake();
    this.#waiting.set(id, wake);
    const ended = withdrawn ? AbortSignal.any([signal, withdrawn]) : signal;
    ended.addEventListener("abort", onAbort);
    if (ended.aborted) wake();
    let timer: NodeJS.Timeout | undefined;
    try {
      signal.throwIfAborted();
      const { answer, expires_at } = (await this.#read(id)) ?? (await this.#post(message, asking));
      if (answer !== null) return answer;
      timer = setTimeout(wake, Math.max(0, expires_at - this.#runtime.now()));
      await woken;
      // When Talaria stops, the question stays open for the next start.
      if (signal.reason !== SUSPENDED) await this.#close({ id });
      signal.throwIfAborted();
      return (await this.#read(id))?.answer ?? undefined;
    } finally {
      clearTimeout(timer);
      ended.removeEventListener("abort", onAbort);
      this.#waiting.delete(id);
    }
  }

  /** For the end of a restarted turn, which may not have come back to what it had asked. */
  async closeAll(conversation: string): Promise<void> {
    await this.#close({ conversation });
  }

  /** The oldest open question that the writer of a message could have seen. */
  async openFor({ message, at }: Claimed): Promise<Question | undefined> {
    const row = await this.#open()
      .where("conversation", "=", message.conversation)
      .where("created_at", "<=", at)
      .orderBy("created_at")
      .executeTakeFirst();
    // A "yes" meant for something else must not approve an action that nobody has been shown.
    if (row?.kind === "approval" && this.#outbox.isHeldUp(row.id)) return undefined;
    return row && { id: row.id, kind: row.kind, choices: JSON.parse(row.choices) as string[] };
  }

  async choose(id: string, choice: number | string, by: Incoming["from"]): Promise<boolean> {
    const row = await this.#open().where("id", "=", id).executeTakeFirst();
    const answer = typeof choice === "string" ? choice : row && (JSON.parse(row.choices) as string[])[choice];
    return answer !== undefined && (await this.settle(id, answer, by));
  }

  /** Settles a question, once, in one transaction with whatever `alongside` writes. False if it was not open. */
  async settle(
    id: string,
    answer: string,
    by: Incoming["from"],
    alongside?: (trx: Db) => Promise<void>,
  ): Promise<boolean> {
    const masked = this.#runtime.secrets.mask(answer);
    const settled = await this.#db.transaction().execute(async (trx) => {
      const row = await trx
        .updateTable("questions")
        .set({ answer: masked, answered_by: by.id })
        .where("id", "=", id)
        .where("answer", "is", null)
        .where("expires_at", ">", this.#runtime.now())
        .returning("kind")
        .executeTakeFirst();
      if (row) await alongside?.(trx);
      return row;
    });
    if (!settled) return false;
    this.#waiting.get(id)?.();
    this.#showClosed(id, { kind: settled.kind, answer: masked, by: by.name });
    return true;
  }

  async #close(which: { id: string } | { conversation: string }): Promise<void> {
    const closed = await this.#db
      .updateTable("questions")
      .set({ expires_at: 0 })
      .where((row) => row.and(which))
      .where("answer", "is", null)
      .where("expires_at", ">", 0)
      .returning("id")
      .execute();
    for (const { id } of closed) this.#showClosed(id);
  }

  /** Every channel is told, as a job's question is shown in another channel than its own. */
  #showClosed(id: string, settlement?: Settlement): void {
    for (const channel of this.#channels) channel.closeQuestion?.(id, settlement);
  }

  #open(): SelectQueryBuilder<Tables, "questions", Tables["questions"]> {
    return this.#db
      .selectFrom("questions")
      .selectAll()
      .where("answer", "is", null)
      .where("expires_at", ">", this.#runtime.now());
  }

  #read(id: string): Promise<{ answer: string | null; expires_at: number } | undefined> {
    return this.#db.selectFrom("questions").select(["answer", "expires_at"]).where("id", "=", id).executeTakeFirst();
  }

  async #post(message: Incoming, { text, waitMs, ...question }: Asking): Promise<{ answer: null; expires_at: number }> {
    const now = this.#runtime.now();
    const row = {
      id: question.id,
      conversation: message.conversation,
      kind: question.kind,
      choices: JSON.stringify(question.choices),
      created_at: now,
      expires_at: now + Math.round(waitMs),
      answer: null,
    };
    await this.#outbox.post({ id: question.id, to: message.address, kind: "question", text, question }, async (trx) => {
      await trx.insertInto("questions").values(row).execute();
    });
    return row;
  }
}

const APPROVAL_WORDS = new Map([
  ...["once", "yes", "y", "approve", "oui"].map((word) => [word, "once"] as const),
  ...["always", "toujours"].map((word) => [word, "always"] as const),
  ...["deny", "no", "n", "non"].map((word) => [word, "deny"] as const),
]);

/** What typed text answers, if it does. Only a plain yes or no decides an approval; a number picks a choice. */
export function typedAnswer({ kind, choices }: Question, text: string): string | undefined {
  const typed = text.trim();
  if (kind === "approval") {
    const decision = APPROVAL_WORDS.get(typed.toLowerCase().replace(/[.!]$/, ""));
    return decision === "always" && !choices.includes(decision) ? "once" : decision;
  }
  const picked = /^\d$/.test(typed) && !choices.includes(typed) ? choices[Number(typed) - 1] : undefined;
  return picked ?? (typed || undefined);
}
