// From a calendar's bytes to its events, with their rules and exceptions.
import { readable } from "../../readable/readable.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { shorten } from "../../runtime/text.ts";
import { hostZone } from "../../runtime/zones.ts";
import { clockFinder, clockIn, MAX_ZONES, UTC, zoneNamed, type Clock } from "./clocks.ts";
import {
  childrenOf,
  parseComponents,
  parseStamp,
  textOf,
  unfold,
  valuesOf,
  type Component,
  type Value,
} from "./components.ts";
import { DAY, parseRule, unreadable, type Rule } from "./rule.ts";

export interface Time {
  wall: number;
  isDate: boolean;
  clock: Clock;
}

/** Days follow the clock when it changes, and milliseconds do not. */
export interface Length {
  days: number;
  ms: number;
}

export interface Event {
  uid: string;
  sequence: number;
  title: string;
  location: string;
  description: string;
  isCancelled: boolean;
  /** Marked as not taking up time. */
  isFree: boolean;
  start: Time;
  length: Length;
  rules: { rule: Rule; until?: Time }[];
  extraDates: { start: Time; length?: Length }[];
  exceptions: Time[];
  /** The occurrence of the event with this `uid` that this one stands in for. */
  replaces?: Time;
  replacesLaterOnes: boolean;
}

export interface Calendar {
  /** The zone of days, of results and of times that name none. */
  zone: string;
  /** The zone in which the calendar was made, as far as it says. */
  homeZone: string;
  events: Event[];
  /** Why events were left out. */
  problems: string[];
}

const DURATION = /^\+?P(?:(\d{1,4})W)?(?:(\d{1,5})D)?(?:T(?:(\d{1,6})H)?(?:(\d{1,7})M)?(?:(\d{1,9})S)?)?$/i;

/** Throws `bad_calendar` unless it is whole, and has no events or some that can be read. */
export async function parseCalendar(bytes: Buffer, chosenZone: string | undefined): Promise<Calendar> {
  // A line may be folded in the middle of a character.
  const joined = Buffer.from(unfold(bytes.toString("latin1")), "latin1");
  const decoded = await readable(joined, "text/calendar", { signal: AbortSignal.timeout(10_000) });
  if (!decoded) throw unreadable("It is not text.");
  const root = parseComponents(decoded.text);

  const named = [root, ...childrenOf(root, "vtimezone").slice(0, MAX_ZONES)].map(
    (part) => textOf(part, "x-wr-timezone") || textOf(part, "tzid"),
  );
  const homeZone = named.map(zoneNamed).find((name) => name !== undefined && !/(^|\/)(UTC|GMT)$/i.test(name));
  const zone = chosenZone ?? homeZone ?? hostZone();
  // A VTIMEZONE may be there for one invitation from abroad, so it does not overrule the chosen zone.
  const floating = clockIn(homeZone && zoneNamed(textOf(root, "x-wr-timezone")) === homeZone ? homeZone : zone);
  const clocks = { named: clockFinder(root), floating };
  const calendar: Calendar = { zone, homeZone: homeZone ?? zone, events: [], problems: [] };

  for (const component of childrenOf(root, "vevent")) {
    try {
      calendar.events.push(parseEvent(component, clocks));
    } catch (error) {
      calendar.problems.push(problemWith(textOf(component, "summary"), error));
    }
  }
  if (calendar.events.length === 0 && calendar.problems.length > 0) {
    throw unreadable(`None of its events can be read. ${calendar.problems[0]}`);
  }
  return { ...calendar, events: latestVersions(calendar.events) };
}

export function problemWith(title: string, error: unknown): string {
  if (!(error instanceof TalariaError) || error.code !== "bad_calendar") throw error;
  return `"${shorten(title, 60)}" is left out: ${error.message}.`;
}

function parseEvent(component: Component, clocks: { named: (id: string) => Clock; floating: Clock }): Event {
  const [first] = [...valuesOf(component, "dtstart"), ...valuesOf(component, "recurrence-id")];
  if (!first) throw unreadable("it has no DTSTART");

  function timeOf({ text, parameters }: Value, floating: Clock): Time {
    const { wall, isDate, isUtc } = parseStamp(text);
    const clock = isUtc ? UTC : parameters.tzid && !isDate ? clocks.named(parameters.tzid) : floating;
    return { wall, isDate, clock };
  }
  const start = timeOf(first, clocks.floating);
  const timeFrom = (value: Value): Time => timeOf(value, start.clock);

  /** `end` is a time or a duration. */
  function lengthOf(from: Time, end: Value | undefined): Length {
    if (!end) return { days: from.isDate ? 1 : 0, ms: 0 };
    const { days, ms } = /^\d/.test(end.text) ? between(from, timeFrom(end)) : parseDuration(end.text);
    if (ms < 0) throw unreadable("it ends before it starts");
    return from.isDate ? { days: Math.max(1, days + Math.ceil(ms / DAY)), ms: 0 } : { days, ms };
  }

  const [replaces] = valuesOf(component, "recurrence-id");
  return {
    uid: textOf(component, "uid"),
    sequence: Number(textOf(component, "sequence")) || 0,
    title: textOf(component, "summary"),
    location: textOf(component, "location"),
    description: textOf(component, "description"),
    isCancelled: textOf(component, "status").toUpperCase() === "CANCELLED",
    isFree: textOf(component, "transp").toUpperCase() === "TRANSPARENT",
    start,
    length: lengthOf(start, valuesOf(component, "dtend")[0] ?? valuesOf(component, "duration")[0]),
    rules: valuesOf(component, "rrule").map(({ text }) => {
      const rule = parseRule(text, start.wall);
      return { rule, until: rule.until ? timeFrom({ text: rule.until, parameters: {} }) : undefined };
    }),
    extraDates: valuesOf(component, "rdate").map(({ text, parameters }) => {
      const [begin = "", end] = text.split("/");
      const time = timeFrom({ text: begin, parameters });
      return { start: time, length: end ? lengthOf(time, { text: end, parameters }) : undefined };
    }),
    exceptions: valuesOf(component, "exdate").map(timeFrom),
    replaces: replaces && timeFrom(replaces),
    replacesLaterOnes: replaces?.parameters.range?.toUpperCase() === "THISANDFUTURE",
  };
}

function between(start: Time, end: Time): Length {
  return { days: 0, ms: start.isDate ? end.wall - start.wall : end.clock(end.wall) - start.clock(start.wall) };
}

function parseDuration(text: string): Length {
  const match = DURATION.exec(text);
  if (!match) throw unreadable(`"${shorten(text, 40)}" is not a duration`);
  const [, weeks = 0, days = 0, hours = 0, minutes = 0, seconds = 0] = match;
  const ms = ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
  return { days: Number(weeks) * 7 + Number(days), ms };
}

/** Of several versions of an event, the highest SEQUENCE holds. Some feeds give unlike events one UID: those all stay. */
function latestVersions(events: Event[]): Event[] {
  const versions = Map.groupBy(events, (event) => {
    const { uid, replaces } = event;
    return uid ? `${uid} ${replaces?.clock(replaces.wall)}` : event;
  });
  return [...versions.values()].flatMap((group) => {
    const latest = group.reduce((highest, { sequence }) => Math.max(highest, sequence), -Infinity);
    const current = group.filter(({ sequence }) => sequence === latest);
    return [...new Map(current.map((event) => [`${event.start.wall} ${event.title}`, event])).values()];
  });
}
