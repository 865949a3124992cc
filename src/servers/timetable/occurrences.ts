// What happens between two moments.
import { TalariaError } from "../../runtime/errors.ts";
import { shorten } from "../../runtime/text.ts";
import { fromWall, isoTime, offsetAt } from "../../runtime/zones.ts";
import { problemWith, type Calendar, type Event, type Length, type Time } from "./calendar.ts";
import { UTC } from "./clocks.ts";
import { DAY, floorTo, unreadable, wallsOf, type Spend } from "./rule.ts";

export interface Occurrence {
  /** Stays the same when the occurrence is moved. */
  id: string;
  start: number;
  end: number;
  isAllDay: boolean;
  event: Event;
}

/** A step is a day that a rule looks at. One event may take 300 years of them. */
const MAX_STEPS = { event: 110_000, calendar: 3_000_000 };
const STEPS_PER_OCCURRENCE = 10;

/** Those that overlap the range, in order. Cancelled ones are left out. `problems` says what else was. */
export function occurrencesIn(
  calendar: Calendar,
  from: number,
  to: number,
): { occurrences: Occurrence[]; problems: string[] } {
  const replacements = Map.groupBy(
    calendar.events.filter(({ replaces }) => replaces),
    ({ uid }) => uid,
  );
  const problems = [...calendar.problems];
  let total = 0;

  const all = calendar.events.flatMap((event) => {
    let steps = 0;
    const spend: Spend = (more) => {
      total += Math.min(more, MAX_STEPS.event);
      if (total > MAX_STEPS.calendar) {
        throw new TalariaError("too_large", "The calendar repeats too much in this range.", { hint: "Ask for less." });
      }
      if ((steps += more) > MAX_STEPS.event) throw unreadable("it repeats too often for this range");
    };
    try {
      const others = event.uid && !event.replaces ? (replacements.get(event.uid) ?? []) : [];
      return occurrencesOf(event, others, { calendar, from, to, spend });
    } catch (error) {
      problems.push(problemWith(event.title, error));
      return [];
    }
  });
  const occurrences = all
    .filter(({ start, end, event }) => !event.isCancelled && start < to && (end > from || start >= from))
    .sort((a, b) => a.start - b.start || a.end - b.end);
  return { occurrences, problems };
}

interface Search {
  calendar: Calendar;
  from: number;
  to: number;
  spend: Spend;
}

/** May hold some that lie just outside the range. */
function occurrencesOf(event: Event, replacements: Event[], search: Search): Occurrence[] {
  const { calendar, from, to, spend } = search;
  const isSingle = event.rules.length + event.extraDates.length + event.exceptions.length + replacements.length === 0;
  // No zone is a day away from UTC, so wall times tell what is far from the range.
  const reach = ({ length }: Event): number => (length.days + 2) * DAY + length.ms;
  if (isSingle || event.replaces) {
    if (event.start.wall > to + DAY || event.start.wall + reach(event) < from) return [];
    const id = `${event.uid} ${event.replaces ? keyOf(event.replaces, event, calendar) : ""}`;
    return [place(id, event, event.start, event.length, calendar)];
  }

  spend(event.exceptions.length + event.extraDates.length + replacements.length);
  const removed = [...event.exceptions, ...replacements.flatMap(({ replaces }) => replaces ?? [])];
  const taken = new Set(removed.map((time) => keyOf(time, event, calendar)));
  const shifts = shiftsOf(replacements);
  const margin = shifts.reduce((most, { by, since }) => Math.max(most, Math.abs(by) + reach(since)), 0);

  const found: Occurrence[] = [];
  for (const { start, length } of startsOf(event, {
    ...search,
    from: from - reach(event) - margin,
    to: to + DAY + margin,
  })) {
    spend(STEPS_PER_OCCURRENCE + shifts.length);
    const key = keyOf(start, event, calendar);
    if (taken.has(key) || taken.has(dayKey(start.wall))) continue;
    taken.add(key);
    const shift = shifts.findLast(({ at }) => at <= start.clock(start.wall));
    const source = shift?.since ?? event;
    const moved = { ...start, wall: start.wall + (shift?.by ?? 0) };
    found.push(place(`${event.uid} ${key}`, source, moved, length ?? source.length, calendar));
  }
  return found;
}

/** The replacements that also move and rename all later occurrences, in order. */
function shiftsOf(replacements: Event[]): { at: number; by: number; since: Event }[] {
  const shifts = replacements.flatMap((since) => {
    const { replaces, start } = since;
    if (!replaces || !since.replacesLaterOnes) return [];
    const at = replaces.clock(replaces.wall);
    return {
      at,
      by: start.clock === replaces.clock ? start.wall - replaces.wall : start.clock(start.wall) - at,
      since,
    };
  });
  return shifts.sort((a, b) => a.at - b.at);
}

function* startsOf(event: Event, { calendar, from, to, spend }: Search): Generator<{ start: Time; length?: Length }> {
  const { start } = event;
  yield* [...event.extraDates, { start }];
  for (const { rule, until } of event.rules) {
    for (const wall of wallsOf(rule, from, Math.min(to, (until?.wall ?? Infinity) + DAY), spend)) {
      if (until && isPast(until, { ...start, wall }, calendar)) break;
      yield { start: { ...start, wall } };
    }
  }
}

function isPast(until: Time, { wall, isDate, clock }: Time, calendar: Calendar): boolean {
  if (until.isDate || isDate) return floorTo(wall, DAY) > dayOf(until, calendar);
  return clock(wall) > until.clock(until.wall);
}

/** What names one occurrence of an event: a day if either is a date, or else a moment. */
function keyOf(time: Time, event: Event, calendar: Calendar): string {
  return time.isDate || event.start.isDate ? dayKey(dayOf(time, calendar)) : String(time.clock(time.wall));
}

function dayKey(wall: number): string {
  return `day ${Math.floor(wall / DAY)}`;
}

/** Exchange names a day by its local midnight, written in UTC. */
function dayOf({ wall, clock }: Time, { homeZone }: Calendar): number {
  return floorTo(clock === UTC && wall % DAY !== 0 ? wall + offsetAt(wall, homeZone) : wall, DAY);
}

function place(id: string, event: Event, start: Time, { days, ms }: Length, { zone }: Calendar): Occurrence {
  const clock = (wall: number): number => (start.isDate ? fromWall(wall, zone) : start.clock(wall));
  const at = clock(start.wall);
  return { id, event, isAllDay: start.isDate, start: at, end: (days ? clock(start.wall + days * DAY) : at) + ms };
}

export interface Shown {
  start: string;
  end: string;
  title: string;
  location: string;
}

/** An all-day event has plain dates, and ends on the day after its last, as in iCalendar. */
export function show({ start, end, isAllDay, event }: Occurrence, zone: string): Shown {
  const written = (at: number): string => isoTime(at, zone).slice(0, isAllDay ? 10 : undefined);
  return {
    start: written(start),
    end: written(end),
    title: shorten(event.title, 1000),
    location: shorten(event.location, 1000),
  };
}
