import { randomUUID } from "node:crypto";

export interface Leased {
  /** What is in use does not expire, and is the last to make room. */
  isBusy(): boolean;
  close(): void;
}

export interface LeaseLimits {
  idleMs: number;
  perCaller: number;
}

interface Lease<Value> {
  value: Value;
  expiry: NodeJS.Timeout;
  lastUse: number;
}

/** What we keep for clients between their requests, under random names. Each is found only by its own caller. */
export class Leases<Value extends Leased> {
  readonly #limits: LeaseLimits;
  readonly #byCaller = new Map<string, Map<string, Lease<Value>>>();
  #uses = 0;

  constructor(limits: LeaseLimits) {
    this.#limits = limits;
  }

  add(caller: string, value: Value): string {
    this.#makeRoom(caller);
    const id = randomUUID();
    const expiry = setTimeout(() => {
      if (value.isBusy()) expiry.refresh();
      else this.take(caller, id)?.close();
    }, this.#limits.idleMs).unref();
    const leases = this.#byCaller.get(caller) ?? new Map<string, Lease<Value>>();
    this.#byCaller.set(caller, leases.set(id, { value, expiry, lastUse: ++this.#uses }));
    return id;
  }

  /** Finds a lease and renews it. */
  use(caller: string, id: string): Value | undefined {
    const lease = this.#byCaller.get(caller)?.get(id);
    if (!lease) return undefined;
    lease.lastUse = ++this.#uses;
    lease.expiry.refresh();
    return lease.value;
  }

  /** Ends a lease without closing its value. */
  take(caller: string, id: string): Value | undefined {
    const leases = this.#byCaller.get(caller);
    const lease = leases?.get(id);
    clearTimeout(lease?.expiry);
    leases?.delete(id);
    if (leases?.size === 0) this.#byCaller.delete(caller);
    return lease?.value;
  }

  callers(): string[] {
    return [...this.#byCaller.keys()];
  }

  /** Closes all that a caller holds. */
  dismiss(caller: string): void {
    for (const id of this.#byCaller.get(caller)?.keys() ?? []) this.take(caller, id)?.close();
  }

  close(): void {
    for (const caller of this.callers()) this.dismiss(caller);
  }

  #makeRoom(caller: string): void {
    const leases = this.#byCaller.get(caller);
    if (!leases || leases.size < this.#limits.perCaller) return;
    const oldestFirst = [...leases].sort(([, a], [, b]) => a.lastUse - b.lastUse);
    const [id = ""] = oldestFirst.find(([, { value }]) => !value.isBusy()) ?? oldestFirst[0] ?? [];
    this.take(caller, id)?.close();
  }
}
