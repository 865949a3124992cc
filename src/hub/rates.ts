import type { Caller } from "./caller.ts";
import type { PlacedRule } from "./policy.ts";

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export const RATE = /^([1-9]\d{0,5}) *\/ *(s|sec|second|m|min|minute|h|hour|d|day)$/i;

/** Counts each caller's calls under each rule that sets a rate, in a sliding window. */
export class Rates {
  readonly #now: () => number;
  /** When each counted call leaves its window, oldest first. */
  readonly #windows = new Map<string, number[]>();

  constructor(now: () => number) {
    this.#now = now;
  }

  /** Counts a call under all of `rules`, or else under none, and then names the rule that is used up. */
  take(rules: readonly PlacedRule[], caller: Caller): { rule: PlacedRule; waitMs: number } | undefined {
    const now = this.#now();
    const limits = this.#limitsOf(rules, caller);
    for (const { rule, count, window } of limits) {
      while ((window[0] ?? Infinity) <= now) window.shift();
      if (window.length >= count) return { rule, waitMs: (window[0] ?? now) - now };
    }
    for (const { window, periodMs } of limits) window.push(now + periodMs);
    return undefined;
  }

  /** Takes back the count of a call that did not leave after all. */
  refund(rules: readonly PlacedRule[], caller: Caller): void {
    for (const { window } of this.#limitsOf(rules, caller)) window.pop();
  }

  #limitsOf(rules: readonly PlacedRule[], caller: Caller): Limit[] {
    return rules.flatMap((rule) => {
      if (rule.rate === undefined) return [];
      const [, count, unit = ""] = RATE.exec(rule.rate) ?? [];
      // Without the position, so that adding another rule does not start the count again.
      const key = JSON.stringify([caller.id, rule.toolkit, rule.match, rule.action, rule.when, rule.rate]);
      const window = this.#windows.get(key) ?? [];
      this.#windows.set(key, window);
      return { rule, window, count: Number(count), periodMs: UNIT_MS[unit.charAt(0).toLowerCase()] ?? 0 };
    });
  }
}

interface Limit {
  rule: PlacedRule;
  count: number;
  periodMs: number;
  window: number[];
}
