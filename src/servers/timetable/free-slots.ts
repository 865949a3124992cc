import { addDays, isoDay, isoTime, parseTime } from "../../runtime/zones.ts";
import type { Occurrence } from "./occurrences.ts";

export interface Wanted {
  from: number;
  to: number;
  zone: string;
  /** The hours of each day that count, as `08:00`. The end may be `24:00`. */
  dayStart: string;
  dayEnd: string;
  minMinutes: number;
}

/** The gaps that `busy`, which is in order, leaves in each day. */
export function freeSlots(busy: Occurrence[], wanted: Wanted): { start: string; end: string; minutes: number }[] {
  const { from, to, zone, dayStart, dayEnd, minMinutes } = wanted;
  const at = (day: string, time: string): number =>
    parseTime(time === "24:00" ? addDays(day, 1) : `${day}T${time}`, zone) ?? NaN;
  const gaps: [number, number][] = [];

  for (let day = isoDay(from, zone); at(day, dayStart) < to; day = addDays(day, 1)) {
    let free = Math.max(from, at(day, dayStart));
    const close = Math.min(to, at(day, dayEnd));
    for (const { start, end } of busy) {
      if (start >= close) break;
      if (start > free) gaps.push([free, start]);
      free = Math.max(free, end);
    }
    gaps.push([free, close]);
  }
  return gaps
    .map(([start, end]) => ({ start, end, minutes: Math.floor((end - start) / 60_000) }))
    .filter(({ minutes }) => minutes >= minMinutes)
    .map(({ start, end, minutes }) => ({ start: isoTime(start, zone), end: isoTime(end, zone), minutes }));
}
