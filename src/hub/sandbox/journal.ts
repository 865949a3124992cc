// All that has happened to a script, which is enough to bring it back to where it was without making a call again.
import type { Kysely } from "kysely";
import type { CallToolResult } from "../../mcp/service.ts";
import { TalariaError } from "../../runtime/errors.ts";
import type { Answer, ClockReadings } from "./protocol.ts";
import type { ExecutionTables } from "./schema.ts";

const KEEP_WAITING_MS = 7 * 86_400_000;
const KEEP_ENDED_MS = 86_400_000;

export type ExecutionDb = Kysely<ExecutionTables>;
export type ExecutionRow = ExecutionTables["executions"];

/** `key` is a digest of the call's path and arguments, by which a replay knows that it is the same call. */
export type Answered = { kind: "answer"; call: number; key: string; answer: Answer };
/** A call that may have side effects is `leaving` until it is answered, but for the time that it is `held`. */
export type Mark = { kind: "leaving"; call: number } | { kind: "held"; call: number; approvalId: string };
type Entry = Answered | Mark | { kind: "clock"; step: number; readings: ClockReadings };

/** It stays in memory until `save` is first called. */
export class Journal {
  readonly row: ExecutionRow;
  /** In the order in which the script gets them. Step 0 is its start, and step n the nth answer. */
  readonly answers: Answered[] = [];
  readonly clocks = new Map<number, ClockReadings>();
  /** The last mark of each call that has no answer. */
  readonly marks = new Map<number, Mark>();
  /** The characters of all answers. */
  size = 0;
  isStored: boolean;
  readonly #db: ExecutionDb;
  readonly #now: () => number;
  #unsaved: Entry[] = [];
  #saving: Promise<void> = Promise.resolve();

  constructor(db: ExecutionDb, now: () => number, row: ExecutionRow) {
    this.#db = db;
    this.#now = now;
    this.row = row;
    this.isStored = row.batches > 0;
  }

  static async load(db: ExecutionDb, now: () => number, row: ExecutionRow): Promise<Journal> {
    const journal = new Journal(db, now, row);
    const batches = await db
      .selectFrom("execution_entries")
      .select("entries")
      .where("execution", "=", row.id)
      .orderBy("position")
      .execute();
    for (const { entries } of batches) for (const entry of JSON.parse(entries) as Entry[]) journal.#apply(entry);
    return journal;
  }

  add(entry: Entry): void {
    this.#unsaved.push(entry);
    this.#apply(entry);
  }

  /** The approvals that its calls wait for. */
  approvalIds(): string[] {
    return [...this.marks.values()].flatMap((mark) => (mark.kind === "held" ? mark.approvalId : []));
  }

  /** Resolves once every entry so far is on disk. Throws if another process has gone on with the execution. */
  save(): Promise<void> {
    this.isStored = true;
    return (this.#saving = this.#saving.then(() => this.#write()));
  }

  /** Keeps only the reply. With `isClaimed` false, the same `execute` gets it once more. */
  async end(reply: CallToolResult, { isClaimed }: { isClaimed: boolean }): Promise<void> {
    const { id, repeat_key } = this.row;
    const expires_at = this.#now() + (isClaimed ? KEEP_ENDED_MS : KEEP_WAITING_MS);
    const ended = { code: "", reply: JSON.stringify(reply), repeat_key: isClaimed ? null : repeat_key, expires_at };
    await this.#saving;
    await this.#db.transaction().execute(async (trx) => {
      await trx.updateTable("executions").set(ended).where("id", "=", id).execute();
      await trx.deleteFrom("execution_entries").where("execution", "=", id).execute();
    });
  }

  #apply(entry: Entry): void {
    if (entry.kind === "clock") this.clocks.set(entry.step, entry.readings);
    else if (entry.kind !== "answer") this.marks.set(entry.call, entry);
    else {
      this.answers.push(entry);
      this.marks.delete(entry.call);
      this.size += "json" in entry.answer ? entry.answer.json.length : 0;
    }
  }

  async #write(): Promise<void> {
    const { id, batches } = this.row;
    if (this.#unsaved.length === 0 && batches > 0) return;
    const entries = JSON.stringify(this.#unsaved.splice(0));
    await this.#db.transaction().execute(async (trx) => {
      if (batches === 0) {
        await deleteExpired(trx, this.#now());
        await trx.insertInto("executions").values(this.row).execute();
      }
      const { numUpdatedRows } = await trx
        .updateTable("executions")
        .set({ batches: batches + 1, expires_at: this.#now() + KEEP_WAITING_MS })
        .where("id", "=", id)
        .where("batches", "=", batches)
        .where("reply", "is", null)
        .executeTakeFirst();
      if (numUpdatedRows === 0n) {
        throw new TalariaError("execution_moved", `Another request has gone on with the execution ${id}.`);
      }
      await trx.insertInto("execution_entries").values({ execution: id, position: batches, entries }).execute();
    });
    this.row.batches++;
  }
}

async function deleteExpired(db: ExecutionDb, now: number): Promise<void> {
  const expired = db.selectFrom("executions").select("id").where("expires_at", "<", now);
  await db.deleteFrom("execution_entries").where("execution", "in", expired).execute();
  await db.deleteFrom("executions").where("expires_at", "<", now).execute();
}
