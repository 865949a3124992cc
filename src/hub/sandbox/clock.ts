import type { ClockReadings } from "./protocol.ts";

/** The real time, noted down as it is read; or, in a replay, the readings that were noted. */
export class Clock {
  readonly readings: ClockReadings = [];
  readonly #now: () => number;
  /** Last first. */
  readonly #earlier: ClockReadings;

  constructor(now: () => number, earlier: ClockReadings = []) {
    this.#now = now;
    this.#earlier = earlier.toReversed();
  }

  read(): number {
    const earlier = this.#earlier.at(-1);
    if (earlier) {
      if (--earlier[1] === 0) this.#earlier.pop();
      return earlier[0];
    }
    const time = this.#now();
    const last = this.readings.at(-1);
    if (last?.[0] === time) last[1]++;
    else this.readings.push([time, 1]);
    return time;
  }
}
