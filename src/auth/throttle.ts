/** Limits attempts by strangers, for each key and for all keys together. The second limit bounds its memory too. */
export class Throttle {
  readonly #limits: Limits;
  readonly #now: () => number;
  #attempts: { key: string; endsAt: number }[] = [];

  constructor(limits: Limits, now: () => number) {
    this.#limits = limits;
    this.#now = now;
  }

  /** Counts an attempt and returns 0, or refuses it and returns the seconds to wait. */
  take(key: string): number {
    const { each, all, windowMs } = this.#limits;
    const now = this.#now();
    this.#attempts = this.#attempts.filter(({ endsAt }) => endsAt > now);
    const own = this.#attempts.filter((attempt) => attempt.key === key);
    const blocking = own.at(-each) ?? this.#attempts.at(-all);
    if (blocking) return Math.ceil((blocking.endsAt - now) / 1000);
    this.#attempts.push({ key, endsAt: now + windowMs });
    return 0;
  }

  /** Takes back the count of an attempt that proved genuine. */
  refund(key: string): void {
    const last = this.#attempts.findLastIndex((attempt) => attempt.key === key);
    if (last >= 0) this.#attempts.splice(last, 1);
  }
}

interface Limits {
  each: number;
  all: number;
  windowMs: number;
}
