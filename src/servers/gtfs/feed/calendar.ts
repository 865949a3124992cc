// Service days, and the times that count from them.
import { fromWall, splitTime } from "../../../runtime/zones.ts";
import type { Archive } from "./archive.ts";
import type { Row } from "./csv.ts";
import type { Service } from "./model.ts";

export const DAY = 86_400;
const WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

export function runsOn(service: Service, day: number): boolean {
  // Day 0 was a Thursday.
  const isRegular = day >= service.first && day <= service.last && (service.weekdays & (1 << ((day + 3) % 7))) !== 0;
  return service.exceptions.get(day) ?? isRegular;
}

/** What a day's times count from: noon less twelve hours, which is not midnight when the clocks change. */
export function originOf(day: number, zone: string): number {
  return fromWall((day + 0.5) * DAY * 1000, zone) / 1000 - DAY / 2;
}

export function dateOf(day: number): string {
  return new Date(day * DAY * 1000).toISOString().slice(0, 10);
}

/** The day of `20270601`. */
export function parseDay(text: string): number | undefined {
  const time = splitTime(text.replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3"));
  return time && Math.floor(time.wall / DAY / 1000);
}

/** The seconds of `8:05:00` or `25:10:00`. */
export function parseClock(text: string): number | undefined {
  const match = /^(\d{1,3}):([0-5]\d)(?::([0-5]\d))?$/.exec(text);
  return match ? Number(match[1]) * 3600 + Number(match[2]) * 60 + Number(match[3] ?? 0) : undefined;
}

export function dayIn(row: Row, column: string): number {
  const day = parseDay(row.text(column));
  if (day === undefined) throw row.invalid(column, "a date such as 20270601");
  return day;
}

export function clockIn(row: Row, column: string): number {
  const seconds = parseClock(row.text(column));
  if (seconds === undefined) throw row.invalid(column, "a time such as 08:05:00");
  return seconds;
}

export function noService(): Service {
  return { weekdays: 0, first: Infinity, last: -Infinity, exceptions: new Map() };
}

export async function readServices(archive: Archive): Promise<Map<string, Service>> {
  const services = new Map<string, Service>();
  await archive.read("calendar.txt", ["service_id", ...WEEKDAYS, "start_date", "end_date"], (row) => {
    const weekdays = WEEKDAYS.reduce((bits, name, bit) => bits | ((row.number(name, 0, 1) ?? 0) << bit), 0);
    const period = { weekdays, first: dayIn(row, "start_date"), last: dayIn(row, "end_date") };
    services.set(row.text("service_id"), { ...noService(), ...period });
  });
  await archive.read("calendar_dates.txt", ["service_id", "date", "exception_type"], (row) => {
    const service = services.get(row.text("service_id")) ?? noService();
    services.set(row.text("service_id"), service);
    service.exceptions.set(dayIn(row, "date"), row.number("exception_type", 1, 2) === 1);
  });
  return services;
}

/** The first and the last day that these services speak of running on. */
export function periodOf(services: Iterable<Service>): { firstDay: number; lastDay: number } {
  let [firstDay, lastDay] = [Infinity, -Infinity];
  for (const { weekdays, first, last, exceptions } of services) {
    const added = [...exceptions.keys()].filter((day) => exceptions.get(day));
    for (const day of weekdays === 0 ? added : [first, last, ...added]) {
      firstDay = Math.min(firstDay, day);
      lastDay = Math.max(lastDay, day);
    }
  }
  return { firstDay, lastDay };
}
