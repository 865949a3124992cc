import { randomBytes } from "node:crypto";
import { explain, TalariaError } from "../runtime/errors.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { globMatcher, shorten } from "../runtime/text.ts";
import { auditedArguments } from "./audit-arguments.ts";
import type { Caller } from "./caller.ts";
import type { Retention } from "./governance.ts";
import type { HubStore, HubTables } from "./schema.ts";

const BATCH_MS = 200;
const BATCH_ROWS = 250;
const MAX_HELD_BACK = 10_000;
const MAX_TEXT = 4000;
const PRUNE_EVERY = { ms: 3_600_000, rows: 50_000 };
const DAY_MS = 86_400_000;

export interface AuditEvent {
  event: "call" | "approval" | "tool_added" | "tool_changed" | "tool_removed";
  path: string;
  caller?: Caller;
  toolkit?: string;
  /** `allow`, `ask` or `block`; `approved` or `granted` once a person has let an `ask` through. */
  verdict?: string;
  /** `ok` or an error code. `started` is a call that is still running, or whose end a crash kept from us. */
  outcome?: string;
  durationMs?: number;
  arguments?: unknown;
  detail?: string;
}

export interface AuditEntry extends AuditEvent {
  id: string;
  at: number;
}

export interface AuditFilter {
  limit: number;
  /** A pattern, in which `*` is any run of characters. */
  path?: string;
  toolkit?: string;
  /** A caller's name or id. */
  caller?: string;
  outcome?: string;
  since?: number;
}

/** The record of every call. Entries are masked and serialized when their batch is written, away from the call. */
export class Audit {
  readonly #runtime: Runtime;
  readonly #store: HubStore;
  readonly #retention: () => Retention;
  readonly #process = randomBytes(3).toString("hex");
  #sequence = 0;
  #unwritten = new Set<AuditEntry>();
  #timer: NodeJS.Timeout | undefined;
  #nextCommit: Promise<void> | undefined;
  #writing: Promise<unknown> = Promise.resolve();
  #pruned = { at: 0, sequence: 0 };

  constructor(runtime: Runtime, store: HubStore, retention: () => Retention) {
    this.#runtime = runtime;
    this.#store = store;
    this.#retention = retention;
  }

  /** An entry that `save` or `commit` can write, as often as it changes. */
  begin(event: AuditEvent): AuditEntry {
    const at = this.#runtime.now();
    return { id: `${sortable(at)}-${this.#process}-${sortable(this.#sequence++)}`, at, ...event };
  }

  /** Writes the entry with the next batch. */
  save(entry: AuditEntry): void {
    this.#unwritten.add(entry);
    if (this.#unwritten.size === BATCH_ROWS) setImmediate(() => this.#flushUnawaited());
    this.#timer ??= setTimeout(() => this.#flushUnawaited(), BATCH_MS);
  }

  /** Resolves once the entry is on disk. Calls that arrive together share one commit. */
  commit(entry: AuditEntry): Promise<void> {
    this.#unwritten.add(entry);
    this.#nextCommit ??= new Promise((resolve) => setImmediate(resolve)).then(() => {
      this.#nextCommit = undefined;
      return this.flush();
    });
    return this.#nextCommit;
  }

  /** Writes all that waits. Batches go in order, so that an entry's last state is the one that stays. */
  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const written = this.#writing.then(() => this.#writeBatch());
    this.#writing = written.catch(() => {});
    return written;
  }

  /** The newest entries first. */
  async list({ limit, path, toolkit, caller, outcome, since }: AuditFilter): Promise<AuditEntry[]> {
    await this.flush();
    let query = this.#store.db.selectFrom("audit").selectAll().orderBy("id", "desc");
    if (toolkit !== undefined) query = query.where("toolkit", "=", toolkit);
    if (outcome !== undefined) query = query.where("outcome", "=", outcome);
    if (since !== undefined) query = query.where("id", ">=", sortable(Math.max(0, since)));
    if (caller !== undefined) query = query.where((row) => row("caller", "=", caller).or("caller_name", "=", caller));
    const pattern = path?.toLowerCase() ?? "*";
    // LIKE narrows the scan but also takes `_` and `%` as wildcards, so the pattern has the last word.
    if (path !== undefined)
      query = query.where((row) => row(row.fn("lower", ["path"]), "like", pattern.replace(/[*\\]/g, "%")));
    const matches = globMatcher(pattern);
    const entries: AuditEntry[] = [];
    let page = query;
    while (entries.length < limit) {
      const rows = await page.limit(limit).execute();
      for (const row of rows) if (matches(row.path.toLowerCase())) entries.push(entryOf(row));
      if (rows.length < limit) break;
      page = query.where("id", "<", rows.at(-1)?.id ?? "");
    }
    return entries.slice(0, limit);
  }

  #flushUnawaited(): void {
    this.flush().catch((error: unknown) => this.#runtime.log.error({ error }, "Audit entries are held back."));
  }

  async #writeBatch(): Promise<void> {
    const entries = [...this.#unwritten];
    if (entries.length === 0) return;
    this.#unwritten = new Set();
    try {
      await this.#insert(entries.map((entry) => this.#rowOf(entry)));
      await this.#pruneIfDue();
    } catch (cause) {
      // They go with the next batch, and so does the failure to whoever waits for one of them.
      for (const entry of entries.slice(-MAX_HELD_BACK)) this.#unwritten.add(entry);
      throw new TalariaError("audit_unavailable", `The audit log cannot be written: ${explain(cause)}.`, {
        hint: "Check the disk of the hub's home.",
      });
    }
  }

  async #insert(rows: HubTables["audit"][]): Promise<void> {
    for (let start = 0; start < rows.length; start += BATCH_ROWS * 2) {
      await this.#store.db
        .insertInto("audit")
        .values(rows.slice(start, start + BATCH_ROWS * 2))
        .onConflict((conflict) =>
          conflict.column("id").doUpdateSet((row) => ({
            verdict: row.ref("excluded.verdict"),
            outcome: row.ref("excluded.outcome"),
            duration_ms: row.ref("excluded.duration_ms"),
            detail: row.ref("excluded.detail"),
          })),
        )
        .execute();
    }
  }

  async #pruneIfDue(): Promise<void> {
    const now = this.#runtime.now();
    const { keep_days, keep_rows } = this.#retention();
    const added = this.#sequence - this.#pruned.sequence;
    if (now - this.#pruned.at < PRUNE_EVERY.ms && added < Math.min(PRUNE_EVERY.rows, keep_rows)) return;
    this.#pruned = { at: now, sequence: this.#sequence };
    const { db } = this.#store;
    const firstSurplus = db.selectFrom("audit").select("id").orderBy("id", "desc").limit(1).offset(keep_rows);
    const oldestKept = sortable(Math.max(0, Math.round(now - keep_days * DAY_MS)));
    await db.deleteFrom("audit").where("id", "<", oldestKept).execute();
    await db.deleteFrom("audit").where("id", "<=", firstSurplus).execute();
  }

  #rowOf(entry: AuditEntry): HubTables["audit"] {
    // Masked before it is cut, or half a secret could stay.
    const safe = (text: string): string => shorten(this.#runtime.secrets.mask(text), MAX_TEXT).replaceAll("\0", "");
    return {
      id: entry.id,
      at: entry.at,
      event: entry.event,
      caller: entry.caller?.id ?? null,
      caller_name: entry.caller?.name ?? null,
      toolkit: entry.toolkit ?? null,
      path: safe(entry.path),
      verdict: entry.verdict ?? null,
      outcome: entry.outcome ?? null,
      duration_ms: entry.durationMs === undefined ? null : Math.round(entry.durationMs),
      arguments: entry.arguments === undefined ? null : auditedArguments(entry.arguments, this.#runtime.secrets),
      detail: entry.detail === undefined ? null : safe(entry.detail),
    };
  }
}

function sortable(number: number): string {
  return number.toString(36).padStart(9, "0");
}

function entryOf(row: HubTables["audit"]): AuditEntry {
  return {
    id: row.id,
    at: row.at,
    event: row.event as AuditEvent["event"],
    path: row.path,
    caller: row.caller === null ? undefined : { id: row.caller, name: row.caller_name ?? "" },
    toolkit: row.toolkit ?? undefined,
    verdict: row.verdict ?? undefined,
    outcome: row.outcome ?? undefined,
    durationMs: row.duration_ms ?? undefined,
    arguments: row.arguments === null ? undefined : JSON.parse(row.arguments),
    detail: row.detail ?? undefined,
  };
}
