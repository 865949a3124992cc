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

/** What we keep for clients between their requests, under random names. Each is found only by its own caller. */
export class Leases<Value extends Leased> {
  readonly #limits: LeaseLimits;
  /** Each caller's leases, least recently used first. */
  readonly #byCaller = new Map<string, Map<string, { value: Value; expiry: NodeJS.Timeout }>>();

  constructor(limits: LeaseLimits) {
    this.#limits = limits;
  }

  add(caller: string, value: Value, prefix = ""): string {
    this.#makeRoom(caller);
    const id = prefix + randomUUID();
    const expiry = setTimeout(() => {
      if (value.isBusy()) expiry.refresh();
      else this.take(caller, id)?.close();
    }, this.#limits.idleMs).unref();
    this.#byCaller.set(caller, (this.#byCaller.get(caller) ?? new Map()).set(id, { value, expiry }));
    return id;
  }

  /** Finds a lease and renews it. */
  use(caller: string, id: string): Value | undefined {
    const leases = this.#byCaller.get(caller);
    const lease = leases?.get(id);
    if (!leases || !lease) return undefined;
    leases.delete(id);
    leases.set(id, lease);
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
    const [oldest = ""] = leases.keys();
    const [id] = leases.entries().find(([, { value }]) => !value.isBusy()) ?? [oldest];
    this.take(caller, id)?.close();
  }
}
