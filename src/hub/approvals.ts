import { randomBytes } from "node:crypto";
import type { Approval, Decision } from "../mcp/governance.ts";
import { digest } from "../runtime/digest.ts";
import { TalariaError } from "../runtime/errors.ts";
import { canonicalJson, type JsonObject } from "../runtime/json.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Audit } from "./audit.ts";
import type { Caller } from "./caller.ts";
import { addGrant, type Use } from "./grants.ts";
import type { HubStore, HubTables } from "./schema.ts";

const MAX_PENDING_PER_CALLER = 100;
const KEEP_MS = 7 * 86_400_000;

export interface StoredApproval extends Approval {
  caller: Caller;
  toolkit: string;
  createdAt: number;
  /** `approved` becomes `used` when the call leaves, and `expired` if it never came. */
  status: "pending" | "approved" | "used" | "denied" | "expired";
}

/**
 * Calls that wait for a person. An approval is bound to caller, toolkit, tool and arguments; it settles once, and one
 * call takes its answer. Each change is announced as `approvals`.
 */
export class Approvals {
  /** The base of the links to approvals. Whoever serves those pages sets it. */
  publicUrl: string | undefined;
  readonly #runtime: Runtime;
  readonly #store: HubStore;
  readonly #audit: Audit;

  constructor(runtime: Runtime, store: HubStore, audit: Audit) {
    this.#runtime = runtime;
    this.#store = store;
    this.#audit = audit;
  }

  linkTo(id: string): string | undefined {
    return this.publicUrl && `${this.publicUrl}/approvals/${id}`;
  }

  async get(id: string): Promise<StoredApproval | undefined> {
    const row = await this.#store.db.selectFrom("approvals").selectAll().where("id", "=", id).executeTakeFirst();
    return row && this.#approvalOf(row);
  }

  /** Those of `ids` that exist, in that order and each once. */
  async getAll(ids: string[]): Promise<StoredApproval[]> {
    const found = await Promise.all([...new Set(ids)].map((id) => this.get(id)));
    return found.filter((approval) => approval !== undefined);
  }

  /** Those that wait, oldest first; with `all`, those of the last week. */
  async list({ all = false } = {}): Promise<StoredApproval[]> {
    const every = this.#store.db.selectFrom("approvals").selectAll().orderBy("created_at");
    const waiting = every.where("status", "=", "pending").where("expires_at", ">", this.#runtime.now());
    return (await (all ? every : waiting).execute()).map((row) => this.#approvalOf(row));
  }

  /** Records a person's answer; `by` says where it came from. Throws if it is unknown, settled or expired. */
  async settle(id: string, decision: Decision, by: string): Promise<StoredApproval> {
    const now = this.#runtime.now();
    const settled = await this.#store.db.transaction().execute(async (trx) => {
      const row = await trx
        .updateTable("approvals")
        // The call gets as long to come back for the answer as the person had to give it.
        .set((old) => ({
          status: decision === "deny" ? "denied" : "approved",
          expires_at: old(old("expires_at", "-", old.ref("created_at")), "+", now),
        }))
        .where("id", "=", id)
        .where("status", "=", "pending")
        .where("expires_at", ">", now)
        .returningAll()
        .executeTakeFirst();
      const approval = row && this.#approvalOf(row);
      if (approval && decision === "always") await addGrant(trx, { ...approval, path: approval.tool }, now);
      return approval;
    });
    if (!settled) throw cannotSettle(id, await this.get(id));
    const { tool: path, caller, toolkit } = settled;
    const event = { path, caller, toolkit, arguments: settled.arguments, outcome: decision, detail: `${id}, by ${by}` };
    await this.#audit.commit(this.#audit.begin({ event: "approval", ...event }));
    await this.#store.changes.announce("approvals");
    return settled;
  }

  /** Resolves once the approval no longer waits, whichever process settled it, or once `signal` aborts. */
  async wait({ id, expiresAt }: Approval, signal: AbortSignal): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    const end = (): void => resolve();
    const check = async (): Promise<void> => {
      if (signal.aborted || (await this.get(id))?.status !== "pending") end();
    };
    const stopListening = this.#store.changes.on("approvals", check);
    // A timer may fire a moment early.
    const timer = setTimeout(end, expiresAt - this.#runtime.now() + 10);
    signal.addEventListener("abort", end);
    try {
      await check();
      await promise;
    } finally {
      stopListening();
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
    }
  }

  /** The approval that this very call is waiting for, if any. */
  async find(use: Use, args: JsonObject): Promise<StoredApproval | undefined> {
    const query = this.#store.db.selectFrom("approvals").selectAll().where("open_key", "=", keyOf(use, args));
    const row = await query.executeTakeFirst();
    return row && this.#approvalOf(row);
  }

  /** Opens an approval for a call. Two calls that ask at once get the same one. */
  async open(use: Use, args: JsonObject, lifetimeMs: number): Promise<StoredApproval> {
    const now = this.#runtime.now();
    const row = await this.#store.db.transaction().execute(async (trx) => {
      await trx
        .deleteFrom("approvals")
        .where("expires_at", "<", now - KEEP_MS)
        .execute();
      const waiting = await trx
        .selectFrom("approvals")
        .select("id")
        .where("caller", "=", use.caller.id)
        .where("status", "=", "pending")
        .where("expires_at", ">", now)
        .execute();
      if (waiting.length >= MAX_PENDING_PER_CALLER) {
        throw new TalariaError(
          "too_many_approvals",
          `${waiting.length} calls of this caller already wait for a person.`,
          {
            hint: "Settle them first: talaria hub approvals",
          },
        );
      }
      const open_key = keyOf(use, args);
      return await trx
        .insertInto("approvals")
        .values({
          id: randomBytes(16).toString("hex"),
          open_key,
          caller: use.caller.id,
          caller_name: use.caller.name,
          toolkit: use.toolkit,
          path: use.path,
          arguments: JSON.stringify(this.#runtime.secrets.maskJson(args)),
          status: "pending",
          created_at: now,
          expires_at: now + lifetimeMs,
        })
        .onConflict((conflict) => conflict.column("open_key").doUpdateSet({ open_key }))
        .returningAll()
        .executeTakeFirstOrThrow();
    });
    await this.#store.changes.announce("approvals");
    return this.#approvalOf(row);
  }

  /** Takes the answer of an approval that no longer waits. Of all who try, one gets true. */
  async take({ id, status }: StoredApproval): Promise<boolean> {
    const { numUpdatedRows } = await this.#store.db
      .updateTable("approvals")
      // An approved row without its key reads as used, which one that expired was not.
      .set(status === "expired" ? { open_key: null, status: "pending" } : { open_key: null })
      .where("id", "=", id)
      .where("open_key", "is not", null)
      .executeTakeFirst();
    return numUpdatedRows > 0;
  }

  /** Undoes `take` for a call that never left, unless an identical call has opened another approval meanwhile. */
  async giveBack({ id, caller, toolkit, tool: path }: StoredApproval, args: JsonObject): Promise<void> {
    const { db } = this.#store;
    const open_key = keyOf({ caller, toolkit, path }, args);
    const rival = db.selectFrom("approvals").select("id").where("open_key", "=", open_key);
    await db
      .updateTable("approvals")
      .set({ open_key })
      .where("id", "=", id)
      .where((row) => row.not(row.exists(rival)))
      .execute();
  }

  /** Drops an approval that nobody answered and that no call needs any more. */
  async withdraw({ id }: StoredApproval): Promise<void> {
    await this.#store.db.deleteFrom("approvals").where("id", "=", id).where("status", "=", "pending").execute();
    await this.#store.changes.announce("approvals");
  }

  #approvalOf(row: HubTables["approvals"]): StoredApproval {
    return {
      id: row.id,
      tool: row.path,
      arguments: JSON.parse(row.arguments) as JsonObject,
      caller: { id: row.caller, name: row.caller_name },
      toolkit: row.toolkit,
      createdAt: row.created_at,
      expiresAt: row.expires_at,
      status: statusOf(row, this.#runtime.now()),
    };
  }
}

function statusOf({ status, open_key, expires_at }: HubTables["approvals"], now: number): StoredApproval["status"] {
  if (status === "denied") return status;
  if (status === "approved" && open_key === null) return "used";
  return expires_at <= now ? "expired" : status;
}

function keyOf({ caller, toolkit, path }: Use, args: JsonObject): string {
  return digest(canonicalJson([caller.id, toolkit, path, args]));
}

function cannotSettle(id: string, approval: StoredApproval | undefined): TalariaError {
  if (!approval) {
    return new TalariaError("approval_not_found", `There is no approval ${id}.`, {
      hint: "List those that wait with: talaria hub approvals",
    });
  }
  if (approval.status === "expired") {
    return new TalariaError("approval_expired", `The approval for ${approval.tool} has expired.`, {
      hint: "The call must be made again.",
    });
  }
  const answer = approval.status === "denied" ? "denied" : "approved";
  return new TalariaError("approval_settled", `The call to ${approval.tool} was already ${answer}.`);
}
