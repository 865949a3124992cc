// From the words that people use for a time to the moments at which a job is due.
import { Cron } from "croner";
import { explain, TalariaError } from "../runtime/errors.ts";
import { addDays, isoDay, splitTime } from "../runtime/zones.ts";
import type { Definition, Schedule } from "./job.ts";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: [RegExp, number][] = [
  [/^w(eeks?)?$/, 7 * DAY],
  [/^d(ays?)?$/, DAY],
  [/^h(rs?|ours?)?$/, HOUR],
  [/^m(ins?|inutes?)?$/, MINUTE],
  [/^s(ecs?|econds?)?$/, 1000],
];
const LONGEST_MS = 100 * 366 * DAY;
const MAX_LENGTH = 200;
const WEEK = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
const DAY_GROUPS = new Map(Object.entries({ day: "0-6", daily: "0-6", weekday: "1-5", weekend: "0,6" }));
const DAYS_AND_TIME = /^(?:every |on )?([a-z][a-z, -]*?) (?:at )?(noon|midnight|\d.*)$/;
const DATE_AND_TIME = /^(today|tomorrow|\d{4}-\d\d-\d\d),? (?:at )?(.+)$/;
const CLOCK = /^(\d\d?)(?:h|[:.h](\d\d))? ?(?:([ap])\.?m\.?)?$/;
const FORMS =
  'Write it like "in 30m", "tomorrow at 7", "2027-06-01T07:12", "every 2h", "weekdays at 7:30" or "0 9 * * 1-5".';

export function parseSchedule(written: string, zone: string, now: number): Schedule {
  if (written.length > MAX_LENGTH) throw badSchedule(`A schedule has at most ${MAX_LENGTH} characters.`);
  const text = written.trim().toLowerCase().replace(/\s+/g, " ");
  const at = parseTimestamp(timestampOf(text, zone, now) ?? text, zone);
  if (at !== undefined) return { kind: "once", at };
  const delay = text.startsWith("in ") ? parseDuration(text.slice(3).replace(/^an? /, "1 ")) : undefined;
  if (delay) return { kind: "once", at: now + delay };
  // Before intervals, since "every day 7h" is a time of day.
  const weekly = weeklyExpression(text);
  if (weekly) return cronSchedule(weekly, zone, now);
  const ms = parseDuration(text.replace(/^every (?=[a-z])/, "1 ").replace(/^every /, ""));
  if (ms) return { kind: "interval", ms, from: now };

  // Programs disagree on whether a sixth field comes first or last.
  const isCron = /^[\d*]\S*( \S+){4}$|^@[a-z]+$/.test(text);
  if (!isCron) throw badSchedule(`"${written}" is not a schedule.`);
  return cronSchedule(text, zone, now);
}

export function cronSchedule(expression: string, zone: string, now: number): Schedule {
  let next: Date | null;
  try {
    next = cronOf(expression, zone).nextRun(new Date(now));
  } catch (error) {
    throw badSchedule(`"${expression}" is not a cron expression (${explain(error)}).`);
  }
  if (!next) throw badSchedule(`"${expression}" never comes.`);
  return { kind: "cron", expression };
}

/** Milliseconds, from `90s`, `2 hours` or `1h30m`. */
export function parseDuration(text: string): number | undefined {
  if (!/^(\d+ ?[a-z]+ ?){1,4}$/.test(text)) return undefined;
  let total = 0;
  for (const [, count, unit = ""] of text.matchAll(/(\d+) ?([a-z]+)/g)) {
    total += Number(count) * (UNITS.find(([name]) => name.test(unit))?.[1] ?? NaN);
  }
  return total <= LONGEST_MS ? total : undefined;
}

/** An ISO 8601 time. Without an offset it is on the wall clock of `zone`, by the same rules as a cron expression. */
export function parseTimestamp(text: string, zone: string): number | undefined {
  const time = splitTime(text);
  if (!time && /^\d{4}-\d\d-\d\d/.test(text)) throw badSchedule(`There is no ${text.toUpperCase()}.`);
  if (!time) return undefined;
  if (time.offset !== undefined) return time.wall - time.offset;
  const [year, month, day, hour, minute, second, ms] = new Date(time.wall).toISOString().split(/\D/);
  const at = cronOf([second, minute, hour, day, month, "*", year].join(" "), zone).nextRun(new Date(time.wall - DAY));
  return at ? at.getTime() + Number(ms) : undefined;
}

/** The ISO time of `tomorrow at 7` or `2027-06-01 7:30pm`. */
function timestampOf(text: string, zone: string, now: number): string | undefined {
  const [, date = "", time = ""] = DATE_AND_TIME.exec(text) ?? [];
  const clock = clockOf(time);
  // People mean either end of a day by its midnight.
  if (!clock || time === "midnight") return undefined;
  const daysAhead = ["today", "tomorrow"].indexOf(date);
  const day = daysAhead < 0 ? date : addDays(isoDay(now, zone), daysAhead);
  return `${day}T${clock.map((part) => String(part).padStart(2, "0")).join(":")}`;
}

function weeklyExpression(text: string): string | undefined {
  const [, names = "", time = ""] = DAYS_AND_TIME.exec(text) ?? [];
  const days = names.split(/[, ]+(?:and )?/).map(daysField);
  const clock = clockOf(time);
  if (!clock || days.includes(undefined)) return undefined;
  return `${clock[1]} ${clock[0]} * * ${days.includes("0-6") ? "*" : days.join(",")}`;
}

function clockOf(time: string): [hour: number, minute: number] | undefined {
  const [, hour, minute = "0", half] = CLOCK.exec(time.replace("noon", "12").replace("midnight", "0")) ?? [];
  if (!hour || (half && Number(hour) > 12)) return undefined;
  return [half ? (Number(hour) % 12) + (half === "p" ? 12 : 0) : Number(hour), Number(minute)];
}

/** A day, a group, or a range such as `mon-fri`. At a range's end Sunday is 7. */
function daysField(name: string): string | undefined {
  const ends = name.split("-").map(dayField);
  return ends.includes(undefined) ? undefined : ends.join("-").replace(/-0$/, "-7");
}

function dayField(name: string): string | undefined {
  const word = name.replace(/s$/, "");
  const index = word.length < 3 ? -1 : WEEK.findIndex((day) => day.startsWith(word));
  return index < 0 ? DAY_GROUPS.get(word) : String(index);
}

/** A time of day that the clocks skip comes right after the gap, and one that they repeat comes once. */
function cronOf(expression: string, timezone: string): Cron {
  return new Cron(expression, { timezone, sloppyRanges: true, fixedTimeRule: "no-wildcard" });
}

function badSchedule(message: string): TalariaError {
  return new TalariaError("bad_usage", message, { hint: FORMS });
}

/** The first time later than `after` at which a job is due. */
export function dueAfter({ schedule, zone }: Pick<Definition, "schedule" | "zone">, after: number): number | null {
  if (schedule.kind === "once") return schedule.at > after ? schedule.at : null;
  if (schedule.kind === "cron") return cronOf(schedule.expression, zone).nextRun(new Date(after))?.getTime() ?? null;
  return schedule.from + (Math.floor((after - schedule.from) / schedule.ms) + 1) * schedule.ms;
}

export function describeSchedule(schedule: Schedule): string {
  if (schedule.kind === "once") return "once";
  return schedule.kind === "cron" ? schedule.expression : `every ${describeDuration(schedule.ms)}`;
}

/** Such as `1h 30m`. */
export function describeDuration(ms: number): string {
  let left = Math.round(ms / 1000) * 1000;
  const parts = Object.entries({ d: DAY, h: HOUR, m: MINUTE, s: 1000 }).flatMap(([unit, size]) => {
    const count = Math.floor(left / size);
    left -= count * size;
    return count > 0 ? [`${count}${unit}`] : [];
  });
  return parts.join(" ") || "0s";
}
