// What leaves from some stops.
import { ACCESS, type Feed, type Stop } from "./feed/model.ts";
import { currentRuns, departureAt, type Run, type Updates } from "./runs.ts";

export interface Departure {
  run: Run;
  position: number;
  time: number;
  /** The trip is cancelled, or skips this stop. */
  cancelled: boolean;
}

/** In order of time. A trip's last stop is never a departure, nor is a stop where nobody may board. */
export function departuresFrom(feed: Feed, updates: Updates, stops: Stop[], from: number, to: number): Departure[] {
  const here = new Set(stops);
  const patterns = [...new Set(stops.flatMap((stop) => [...stop.patterns]))];
  const departures: Departure[] = [];
  for (const run of currentRuns(feed, updates, patterns, from, to)) {
    const { calls } = run.pattern;
    for (let position = 0; position < calls.length - 1; position++) {
      if (!here.has(calls[position]!.stop) || run.trip.pattern.calls[position]!.pickup === ACCESS.none) continue;
      const time = departureAt(run, position);
      const cancelled = run.live?.cancelled === true || calls[position]!.pickup === ACCESS.none;
      if (time >= from && time <= to) departures.push({ run, position, time, cancelled });
    }
  }
  return departures.sort((a, b) => a.time - b.time);
}
