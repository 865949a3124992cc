// The vehicles that run in a span of time: the timetable's, as real-time data changes them.
import { DAY, originOf, runsOn } from "./feed/calendar.ts";
import type { Feed, Pattern, Trip } from "./feed/model.ts";

/** One trip on one day. */
export interface Run {
  trip: Trip;
  /** The trip's own, unless it skips a stop or changes a platform. */
  pattern: Pattern;
  day: number;
  /** The moment at which the timetable has it leave its first stop. */
  start: number;
  /** As in `Trip`, with the delays. */
  times: Int32Array;
  live?: Prediction;
}

export interface Prediction {
  /** For each call, whether its times are predicted. The others are unknown, which is not the same as on time. */
  known: boolean[];
  cancelled: boolean;
  /** Not in the timetable. */
  added: boolean;
  /** Set when the vehicle was last heard from too long ago. */
  staleSeconds?: number;
}

export interface Updates {
  runs: Run[];
  /** The starts of the timetable's runs that no longer hold. */
  replaced: Map<Trip, Set<number>>;
}

export const NO_UPDATES: Updates = { runs: [], replaced: new Map() };

export function arrivalAt(run: Run, position: number): number {
  return run.start + run.times[2 * position]!;
}

export function departureAt(run: Run, position: number): number {
  return run.start + run.times[2 * position + 1]!;
}

/** The timetable's runs of these trips that are under way at some moment from `from` to `to`. */
export function scheduledRuns(feed: Feed, trips: Trip[], from: number, to: number): Run[] {
  const runs: Run[] = [];
  // No zone is a whole day from UTC.
  for (let day = Math.floor((from - feed.dayLength) / DAY) - 1; day <= to / DAY + 1; day++) {
    const origin = originOf(day, feed.zone);
    if (origin > to || origin + feed.dayLength < from) continue;
    for (const trip of trips) {
      if (!runsOn(trip.service, day)) continue;
      const { pattern, times } = trip;
      for (const offset of trip.starts) {
        const start = origin + offset;
        if (start <= to && start + times.at(-1)! >= from)
          runs.push({ trip, pattern, day, start, times, live: undefined });
      }
    }
  }
  return runs;
}

/** The scheduled runs of these patterns that have no update, and every updated run, whatever its pattern or time. */
export function currentRuns(feed: Feed, updates: Updates, patterns: Pattern[], from: number, to: number): Run[] {
  const trips = patterns.flatMap((pattern) => pattern.trips);
  const unchanged = scheduledRuns(feed, trips, from, to).filter(
    (run) => !updates.replaced.get(run.trip)?.has(run.start),
  );
  return unchanged.concat(updates.runs);
}
