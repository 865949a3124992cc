// Times as tools take them.
import { TalariaError } from "../runtime/errors.ts";
import { addDays, hostZone, isoDay, isZone, parseTime, splitTime } from "../runtime/zones.ts";
import { badArguments } from "./kit.ts";

const NEAR_DAYS = new Map(Object.entries({ yesterday: -1, today: 0, tomorrow: 1 }));

/** A server's `zone` setting, or else the host's zone. */
export function zoneSetting(zone = hostZone()): string {
  if (isZone(zone)) return zone;
  throw new TalariaError("bad_usage", `${zone} is not a time zone.`, { hint: "Give a name such as Europe/Paris." });
}

/** A server's `refresh` setting, in milliseconds. */
export function refreshSetting(seconds: string): number {
  if (Number(seconds) >= 0) return Number(seconds) * 1000;
  throw new TalariaError("bad_usage", "The refresh setting must be a number of seconds.");
}

/** A journey has one fixed end. A bare date as `arrive_by` would mean its midnight, and so plan the evening before. */
export function checkJourneyTimes(departAt: string | undefined, arriveBy: string | undefined): void {
  if (departAt && arriveBy) throw badArguments("Give depart_at or arrive_by, not both.");
  if (arriveBy && !arriveBy.includes(":")) throw badArguments("arrive_by needs a time of day.");
}

/** The date that an argument names, if it is a plain date, `today`, `tomorrow` or `yesterday`. */
export function plainDay(text: string, zone: string, now: number): string | undefined {
  const days = NEAR_DAYS.get(text.toLowerCase());
  if (days !== undefined) return addDays(isoDay(now, zone), days);
  return text.length === 10 && splitTime(text) ? text : undefined;
}

/** The moment that an argument names: an ISO time, on the clocks of `zone` unless it has an offset, or a day's start. */
export function momentOf(text: string, zone: string, now: number): number {
  const at = text.toLowerCase() === "now" ? now : parseTime(plainDay(text, zone, now) ?? text, zone);
  if (at !== undefined) return at;
  throw badArguments(`"${text.slice(0, 40)}" is not a time.`, "Write it like 2027-06-01T08:00:00+02:00 or 2027-06-01.");
}

/** As `momentOf`, but a day counts to its end. */
export function endOf(text: string, zone: string, now: number): number {
  const day = plainDay(text, zone, now);
  return momentOf(day ? addDays(day, 1) : text, zone, now);
}

/** Without a `to`, the range ends with the day on which it starts. */
export function rangeOf(
  from: string,
  to: string | undefined,
  zone: string,
  now: number,
  maxDays = Infinity,
): [from: number, to: number] {
  const start = momentOf(from, zone, now);
  const end = endOf(to ?? isoDay(start, zone), zone, now);
  if (end < start) throw badArguments("`to` is earlier than `from`.");
  if (Math.round((end - start) / 86_400_000) > maxDays) throw badArguments(`A range has at most ${maxDays} days.`);
  return [start, end];
}
