// The wall times of an RRULE (RFC 5545, 3.3.10). ical.js's own iterator cannot start in mid-series, and never returns
// from a rule that names no real day, such as every 30 February.
import { TalariaError } from "../../runtime/errors.ts";

export const DAY = 86_400_000;
const WEEK = 7 * DAY;
const WEEKDAYS = ["SU", "MO", "TU", "WE", "TH", "FR", "SA"];
const LENGTHS: Record<string, number> = {
  SECONDLY: 1000,
  MINUTELY: 60_000,
  HOURLY: 3_600_000,
  DAILY: DAY,
  WEEKLY: WEEK,
};
const MONTHS: Record<string, number> = { MONTHLY: 1, YEARLY: 12 };
const RANGES = {
  BYSECOND: [0, 60],
  BYMINUTE: [0, 59],
  BYHOUR: [0, 23],
  BYMONTHDAY: [-31, 31],
  BYYEARDAY: [-366, 366],
  BYWEEKNO: [-53, 53],
  BYMONTH: [1, 12],
  BYSETPOS: [-366, 366],
} as const;
const CLOCK_PARTS = [
  { part: "BYHOUR", ms: 3_600_000, size: 24 },
  { part: "BYMINUTE", ms: 60_000, size: 60 },
  { part: "BYSECOND", ms: 1000, size: 60 },
] as const;

export interface Rule extends Partial<Record<keyof typeof RANGES, number[]>> {
  frequency: string;
  start: number;
  interval: number;
  count?: number;
  /** As written. It may be in UTC, so it is for the caller, who knows the zone, to apply. */
  until?: string;
  weekStart: number;
  /** `nth` is 0 for every such weekday. */
  weekdays?: { weekday: number; nth: number }[];
}

/** Counts work, and throws when there has been too much. */
export type Spend = (steps: number) => void;

export function unreadable(message: string): TalariaError {
  return new TalariaError("bad_calendar", message);
}

export function parseRule(text: string, start: number): Rule {
  const pairs = text.toUpperCase().replace(/\s/g, "").split(";");
  const parts = new Map(pairs.map((pair) => pair.split("=", 2) as [string, string | undefined]));
  const invalid = (part: string): TalariaError => unreadable(`its RRULE has no valid ${part}`);
  function numbers(part: string, min: number, max: number): number[] | undefined {
    const values = parts.get(part) ? parts.get(part)?.split(",").map(Number) : undefined;
    if (values?.some((value) => !Number.isInteger(value) || value < min || value > max)) throw invalid(part);
    return values && [...new Set(values)].sort((a, b) => a - b);
  }

  const frequency = parts.get("FREQ") ?? "";
  if (!(frequency in LENGTHS || frequency in MONTHS)) throw invalid("FREQ");
  if ((parts.get("RSCALE") ?? "GREGORIAN") !== "GREGORIAN") throw unreadable("it repeats in a non-Gregorian calendar");
  const rule: Rule = {
    frequency,
    start,
    interval: numbers("INTERVAL", 1, 100_000)?.[0] ?? 1,
    count: numbers("COUNT", 1, Infinity)?.[0],
    until: parts.get("UNTIL"),
    weekStart: WEEKDAYS.indexOf(parts.get("WKST") || "MO"),
  };
  if (rule.weekStart < 0) throw invalid("WKST");
  for (const [part, [min, max]] of Object.entries(RANGES)) rule[part as keyof typeof RANGES] = numbers(part, min, max);
  if (parts.get("BYDAY")) {
    rule.weekdays = [...new Set(parts.get("BYDAY")?.split(","))].map((day) => {
      const [, nth = 0, name = ""] = /^([+-]?\d\d?)?(\w\w)$/.exec(day) ?? [];
      if (!WEEKDAYS.includes(name)) throw invalid("BYDAY");
      return { weekday: WEEKDAYS.indexOf(name), nth: frequency in MONTHS ? Number(nth) : 0 };
    });
  }
  return withDefaultDay(rule);
}

/** A rule that names no day repeats on the day of its start. */
function withDefaultDay(rule: Rule): Rule {
  if (rule.weekdays || rule.BYMONTHDAY || rule.BYYEARDAY) return rule;
  const start = new Date(rule.start);
  if (rule.frequency === "WEEKLY" || rule.BYWEEKNO) rule.weekdays = [{ weekday: start.getUTCDay(), nth: 0 }];
  else if (rule.frequency in MONTHS) rule.BYMONTHDAY = [start.getUTCDate()];
  if (rule.frequency === "YEARLY" && !rule.BYWEEKNO) rule.BYMONTH ??= [start.getUTCMonth() + 1];
  return rule;
}

/** The wall times after the rule's start, from `from` to `to` inclusive. The start itself counts as the first. */
export function* wallsOf(rule: Rule, from: number, to: number, spend: Spend): Generator<number> {
  let left = (rule.count ?? Infinity) - 1;
  const skipped = rule.count ? 0 : Math.max(0, Math.floor(periodOf(rule, from) / rule.interval));
  for (let index = skipped * rule.interval; left > 0 && periodStart(rule, index) <= to; index += rule.interval) {
    for (const wall of wallsInPeriod(rule, index, spend)) {
      if (wall <= rule.start) continue;
      if (wall > to || left-- === 0) return;
      if (wall >= from) yield wall;
    }
  }
}

/** Periods are the rule's years, months, weeks and so on. The one that holds its start is number 0. */
function periodStart({ frequency, start, weekStart }: Rule, index: number): number {
  const length = LENGTHS[frequency];
  if (length) return (length === WEEK ? startOfWeek(start, weekStart) : floorTo(start, length)) + index * length;
  const [date, months] = [new Date(start), MONTHS[frequency] ?? 1];
  return Date.UTC(date.getUTCFullYear(), floorTo(date.getUTCMonth(), months) + index * months);
}

function periodOf(rule: Rule, wall: number): number {
  const length = LENGTHS[rule.frequency];
  if (length) return Math.floor((wall - periodStart(rule, 0)) / length);
  const [first, date] = [new Date(periodStart(rule, 0)), new Date(wall)];
  const months = (date.getUTCFullYear() - first.getUTCFullYear()) * 12 + date.getUTCMonth() - first.getUTCMonth();
  return Math.floor(months / (MONTHS[rule.frequency] ?? 1));
}

function wallsInPeriod(rule: Rule, index: number, spend: Spend): number[] {
  const [begin, end] = [periodStart(rule, index), periodStart(rule, index + 1)];
  let walls: number[] = [];
  spend(Math.ceil((end - begin) / DAY));
  for (let day = floorTo(begin, DAY); day < end; day += DAY) if (fallsOn(rule, day)) walls.push(day);

  // A part of the clock that the period fixes can only rule it out. A finer one multiplies it.
  for (const { part, ms, size } of CLOCK_PARTS) {
    const isFixed = end - begin <= ms;
    const own = Math.floor(((isFixed ? begin : rule.start) - floorTo(isFixed ? begin : rule.start, ms * size)) / ms);
    const values = rule[part]?.filter((value) => !isFixed || value === own) ?? [own];
    if (values.length > 1) spend(walls.length * values.length);
    walls = walls.flatMap((wall) => values.map((value) => wall + value * ms));
  }
  return walls.filter((_, position) => picks(rule.BYSETPOS, position + 1, walls.length));
}

function fallsOn(rule: Rule, day: number): boolean {
  const date = new Date(day);
  const [year, month] = [date.getUTCFullYear(), date.getUTCMonth()];
  if (!picks(rule.BYMONTH, month + 1, 12)) return false;
  const inMonth = placeIn(day, Date.UTC(year, month), Date.UTC(year, month + 1), DAY);
  const inYear = placeIn(day, Date.UTC(year, 0), Date.UTC(year + 1, 0), DAY);
  if (!picks(rule.BYMONTHDAY, ...inMonth) || !picks(rule.BYYEARDAY, ...inYear)) return false;
  if (rule.BYWEEKNO && !picks(rule.BYWEEKNO, ...weekNumber(day, rule.weekStart))) return false;

  const [place, size] = rule.frequency === "MONTHLY" || rule.BYMONTH ? inMonth : inYear;
  const nths = [0, Math.ceil(place / 7), -Math.ceil((size - place + 1) / 7)];
  return rule.weekdays?.some(({ weekday, nth }) => weekday === date.getUTCDay() && nths.includes(nth)) ?? true;
}

/** Week 1 is the first with four days in its year, and so the one that holds 4 January. */
function weekNumber(day: number, weekStart: number): [place: number, size: number] {
  const year = new Date(startOfWeek(day, weekStart) + 3 * DAY).getUTCFullYear();
  const firstWeek = (of: number): number => startOfWeek(Date.UTC(of, 0, 4), weekStart);
  return placeIn(day, firstWeek(year), firstWeek(year + 1), WEEK);
}

function placeIn(wall: number, begin: number, end: number, unit: number): [place: number, size: number] {
  return [Math.floor((wall - begin) / unit) + 1, (end - begin) / unit];
}

/** Whether a list names a place, counted from 1 at the start or from -1 at the end. No list names every place. */
function picks(list: number[] | undefined, place: number, size: number): boolean {
  return !list || list.includes(place) || list.includes(place - size - 1);
}

function startOfWeek(wall: number, weekStart: number): number {
  return floorTo(wall, DAY) - ((new Date(wall).getUTCDay() - weekStart + 7) % 7) * DAY;
}

export function floorTo(value: number, unit: number): number {
  return Math.floor(value / unit) * unit;
}
