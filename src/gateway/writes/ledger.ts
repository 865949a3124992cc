// The record of what the agent wrote, or wants to write, to memory, skills and AGENTS.md.
import { join, relative, resolve } from "node:path";
import type { Selectable } from "kysely";
import { applyChange, differenceOf, reversed, type Change } from "../../agent/change.ts";
import { digest } from "../../runtime/digest.ts";
import { TalariaError } from "../../runtime/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { withLock } from "../../store/lock.ts";
import { dropBriefings } from "../briefings.ts";
import type { Db, Tables } from "../schema.ts";

const MAX_HELD = 50;

export type Write = Selectable<Tables["writes"]>;
type Source = Pick<Write, "call" | "conversation" | "person" | "untrusted">;
export type WriteReport = Omit<Write, "call" | "change"> & { file: string } & ReturnType<typeof differenceOf>;

export class Ledger {
  readonly #runtime: Runtime;
  readonly #db: Db;

  constructor({ runtime, db }: { runtime: Runtime; db: Db }) {
    this.#runtime = runtime;
    this.#db = db;
  }

  /** Every write begins held. The same call, or the same change while it is held, gives the same write. */
  async hold(wanted: Change, source: Source, { bounded }: { bounded: boolean }): Promise<Write> {
    const { home, now } = this.#runtime;
    const change = JSON.stringify(withPaths(wanted, (path) => relative(home, path)));
    const call = digest(source.call + change);
    return await this.#db.transaction().execute(async (trx) => {
      const writes = trx.selectFrom("writes").selectAll();
      const again = await writes.where("call", "=", call).executeTakeFirst();
      const held = await writes.where("state", "=", "held").execute();
      const same = again ?? held.find((write) => write.change === change);
      if (same) return same;
      if (bounded && held.length >= MAX_HELD)
        throw new TalariaError("limit", `Not saved: ${MAX_HELD} writes already wait for the owner's approval.`);
      const last = await writes.orderBy("id", "desc").limit(1).executeTakeFirst();
      const row = { ...source, call, id: (last?.id ?? 0) + 1, change, state: "held" as const, created_at: now() };
      return await trx.insertInto("writes").values(row).returningAll().executeTakeFirstOrThrow();
    });
  }

  /** `by` is null for a write that needed nobody's approval. */
  async approve(id: number, by: string | null): Promise<void> {
    await this.#decide(id, "held", "applied", by, applyChange);
  }

  async reject(id: number, by: string | null): Promise<void> {
    await this.#decide(id, "held", "rejected", by, () => {});
  }

  /** Undoes a write, by default the latest, and returns its id. It leaves the prompt of running conversations too. */
  async undo(given: number | undefined, by: string): Promise<number> {
    const id = given ?? (await this.list(1, "applied"))[0]?.id;
    if (id === undefined) throw new TalariaError("not_found", "There is no write to undo.");
    await this.#decide(id, "applied", "undone", by, (change) => applyChange(reversed(change)));
    await dropBriefings(this.#db);
    return id;
  }

  /** The latest first. */
  async list(limit: number, state?: Write["state"]): Promise<WriteReport[]> {
    const latest = this.#db.selectFrom("writes").selectAll().orderBy("id", "desc").limit(limit);
    return (await (state ? latest.where("state", "=", state) : latest).execute()).map(reportOf);
  }

  async held(): Promise<WriteReport[]> {
    return await this.list(MAX_HELD, "held");
  }

  /** The file changes first. Killed in between, the decision can be made again, and changes nothing more. */
  async #decide(
    id: number,
    from: Write["state"],
    state: Write["state"],
    by: string | null,
    act: (change: Change) => void,
  ): Promise<void> {
    const { home, now } = this.#runtime;
    await withLock(join(home, "writes.lock"), async () => {
      const write = await this.#db.selectFrom("writes").selectAll().where("id", "=", id).executeTakeFirst();
      if (!write) throw new TalariaError("not_found", `There is no write ${id}.`, { hint: "See: talaria memory log" });
      if (write.state === state) return;
      if (write.state !== from) throw new TalariaError("decided", `Write ${id} is ${write.state}, not ${from}.`);
      act(withPaths(JSON.parse(write.change) as Change, (path) => resolve(home, path)));
      await this.#db
        .updateTable("writes")
        .set({ state, decided_by: by, decided_at: now() })
        .where("id", "=", id)
        .execute();
    });
  }
}

export function reportOf({ call: _call, change: stored, ...write }: Write): WriteReport {
  const change = JSON.parse(stored) as Change;
  return { ...write, file: change.path, ...differenceOf(change) };
}

/** Paths are stored relative to the home, which may be moved or restored elsewhere. */
function withPaths(change: Change, convert: (path: string) => string): Change {
  const path = convert(change.path);
  return change.kind === "move" ? { ...change, path, to: convert(change.to) } : { ...change, path };
}
