// The timetable server: any iCalendar file or URL.
import { hash } from "node:crypto";
import { join } from "node:path";
import * as z from "zod";
import { digest } from "../../runtime/digest.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { shorten } from "../../runtime/text.ts";
import { addDays, isoDay, isoTime } from "../../runtime/zones.ts";
import { Fresh } from "../fresh.ts";
import { badArguments, tool, type Server, type ServerTool } from "../kit.ts";
import { momentOf, rangeOf, refreshSetting, zoneSetting } from "../times.ts";
import { parseCalendar, type Calendar } from "./calendar.ts";
import { compare, Looks } from "./changes.ts";
import { freeSlots } from "./free-slots.ts";
import { occurrencesIn, show, type Occurrence } from "./occurrences.ts";

interface Settings {
  ics: string;
  zone: string | undefined;
  refresh: string;
  ignore: string | undefined;
}

/** The calendar as one call sees it. */
interface View {
  calendar: Calendar;
  bytes: Buffer;
  zone: string;
  now: number;
  /** `remarks` goes in the result: a stale copy, events that were left out, or a calendar that has run out. */
  between: (from: number, to: number) => { occurrences: Occurrence[]; remarks: object };
  /** Has a time of day, and a title that neither calls it off nor is ignored by the settings. */
  isClass: (occurrence: Occurrence) => boolean;
}

const MAX_BYTES = 20 * 1024 * 1024;
const MAX_CHANGES = 100;
/** Outlook and school software often mark a cancellation in the title alone, as in "Cours annulé : Maths". */
const CALLED_OFF = /^[^\p{L}]*(cancell?ed|(cours )?annulee?|annulation|prof\.? absent) *[:\])–-]/u;
const FROM = z.string().default("today").describe("ISO time or date, or today or tomorrow");
const TO = z.string().optional().describe("A date counts whole. Default: the end of the day of `from`");
const HOUR = z.string().regex(/^(([01]\d|2[0-3]):[0-5]\d|24:00)$/, "write it like 08:00");

export function open(settings: Settings, runtime: Runtime): Server {
  const chosenZone = settings.zone && zoneSetting(settings.zone);
  const maxAgeMs = refreshSetting(settings.refresh);
  const ignored = (settings.ignore ?? "").split(",").flatMap((words) => fold(words).trim() || []);
  const source = new Fresh(runtime, {
    what: "calendar",
    location: settings.ics,
    maxBytes: MAX_BYTES,
    maxAgeMs,
    parse: async (bytes) => ({ bytes, calendar: await parseCalendar(bytes, chosenZone) }),
  });

  async function view(): Promise<View> {
    const { value, stale } = await source.get();
    const { calendar } = value;
    return {
      ...value,
      zone: calendar.zone,
      now: runtime.now(),
      between(from, to) {
        const { occurrences, problems } = occurrencesIn(calendar, from, to);
        const note = occurrences.length === 0 ? outsideNote(calendar, from, to) : undefined;
        return { occurrences, remarks: { stale, note, problems: summarise(problems) } };
      },
      isClass: (one) =>
        !one.isAllDay && !isCalledOff(one) && !ignored.some((words) => fold(one.event.title).includes(words)),
    };
  }

  const looks = new Looks(join(runtime.home, "timetable", digest(settings.ics)));
  return { tools: [events(view), firstClass(view), free(view), changes(view, looks)] };
}

function events(view: () => Promise<View>): ServerTool {
  return tool({
    name: "events",
    description:
      "The classes and events of the timetable that overlap a range. An all-day event has plain dates, and ends the day after its last.",
    effect: "reads",
    input: {
      from: FROM,
      to: TO,
      query: z.string().optional().describe("Only those whose title, room or description holds this text"),
      details: z.boolean().default(false).describe("Add descriptions, which often name the teacher"),
      limit: z.int().min(1).max(2000).default(200),
      offset: z.int().min(0).default(0),
    },
    async run({ from, to, query = "", details, limit, offset }) {
      const { zone, now, between } = await view();
      const { occurrences, remarks } = between(...rangeOf(from, to, zone, now));
      const matching = occurrences.filter(
        ({ event }) => !query || fold(`${event.title}\n${event.location}\n${event.description}`).includes(fold(query)),
      );
      const page = matching.slice(offset, offset + limit).map((occurrence) => ({
        ...show(occurrence, zone),
        description: details ? shorten(occurrence.event.description, 1000) : undefined,
      }));
      const more = offset + limit < matching.length ? { total: matching.length, next_offset: offset + limit } : {};
      return { events: page, ...more, ...remarks };
    },
  });
}

function firstClass(view: () => Promise<View>): ServerTool {
  return tool({
    name: "first_class",
    description:
      "The first class that starts on a day, or null if there is none. All-day events, such as holidays, and classes titled as cancelled are listed apart.",
    effect: "reads",
    input: { day: z.string().default("today").describe("ISO date, or today or tomorrow") },
    async run(args) {
      const { zone, now, between, isClass } = await view();
      const day = isoDay(momentOf(args.day, zone, now), zone);
      const [from, to] = rangeOf(day, day, zone, now);
      const { occurrences, remarks } = between(from, to);
      const first = occurrences.find((occurrence) => occurrence.start >= from && isClass(occurrence));
      const cancelled = occurrences.filter(isCalledOff).slice(0, 100);
      return {
        day,
        event: first ? show(first, zone) : null,
        cancelled: cancelled.length > 0 ? cancelled.map((occurrence) => show(occurrence, zone)) : undefined,
        ...allDay(occurrences, zone),
        ...remarks,
      };
    },
  });
}

function free(view: () => Promise<View>): ServerTool {
  return tool({
    name: "free_slots",
    description: "The free time between classes, day by day. All-day events are listed apart, and take up no time.",
    effect: "reads",
    input: {
      from: FROM,
      to: TO,
      day_start: HOUR.default("08:00"),
      day_end: HOUR.default("18:00"),
      min_minutes: z.int().min(1).default(30),
    },
    async run({ day_start: dayStart, day_end: dayEnd, min_minutes: minMinutes, ...args }) {
      if (dayEnd <= dayStart) throw badArguments("day_end must be later than day_start.");
      const { zone, now, between, isClass } = await view();
      const [from, to] = rangeOf(args.from, args.to, zone, now, 92);
      const { occurrences, remarks } = between(from, to);
      const busy = occurrences.filter((one) => isClass(one) && !one.event.isFree && one.end > one.start);
      const slots = freeSlots(busy, { from, to, zone, dayStart, dayEnd, minMinutes });
      return { slots, ...allDay(occurrences, zone), ...remarks };
    },
  });
}

function changes(view: () => Promise<View>, looks: Looks): ServerTool {
  return tool({
    name: "changes",
    description: "What was added, removed, moved or renamed in the year ahead since this tool was last called.",
    // All that it writes is its own bookmark, and `since` gives an earlier answer again.
    effect: "reads",
    input: {
      since: z.string().optional().describe("Compare with the `version` of an earlier result, not with the last look"),
      from: FROM,
    },
    async run({ since, from }) {
      const { bytes, zone, now, between } = await view();
      const range = rangeOf(from, addDays(isoDay(momentOf(from, zone, now), zone), 365), zone, now);
      const { occurrences, remarks } = between(...range);
      const version = hash("sha256", bytes).slice(0, 10);
      const last = looks.find(since);
      if (since && !last) throw badArguments(`The version ${shorten(since, 20)} is not kept.`, "Leave out `since`.");

      const earlier = last && occurrencesIn(await parseCalendar(last.bytes, zone), ...range).occurrences;
      const { added, removed, changed } = compare(earlier ?? occurrences, occurrences, zone);
      looks.add(version, bytes);
      const isCut = Math.max(added.length, removed.length, changed.length) > MAX_CHANGES;
      return {
        added: added.slice(0, MAX_CHANGES),
        removed: removed.slice(0, MAX_CHANGES),
        changed: changed.slice(0, MAX_CHANGES),
        totals: isCut ? { added: added.length, removed: removed.length, changed: changed.length } : undefined,
        version,
        ...(last ? { since: last.version, last_look: isoTime(last.at, zone) } : { first_look: true }),
        ...remarks,
      };
    },
  });
}

function isCalledOff({ event }: Occurrence): boolean {
  return CALLED_OFF.test(fold(event.title));
}

function allDay(occurrences: Occurrence[], zone: string): object {
  const found = occurrences.filter(({ isAllDay }) => isAllDay).slice(0, 100);
  return found.length > 0 ? { all_day: found.map((occurrence) => show(occurrence, zone)) } : {};
}

/** An empty range must not read as free time when the calendar simply does not reach it. */
function outsideNote({ events: all, zone }: Calendar, from: number, to: number): string | undefined {
  if (all.length === 0) return "The calendar has no events at all.";
  if (all.some(({ rules, extraDates }) => rules.length + extraDates.length > 0)) return undefined;
  const walls = all.map(({ start }) => start.wall).sort((a, b) => a - b);
  const [first = "", last = ""] = [walls[0], walls.at(-1)].map((wall) => isoDay(wall ?? 0, "UTC"));
  const isOutside = isoDay(from, zone) > last || isoDay(to - 1, zone) < first;
  return isOutside ? `This is outside the calendar, whose events run from ${first} to ${last}.` : undefined;
}

function summarise(problems: string[]): string[] | undefined {
  if (problems.length > 5) return [...problems.slice(0, 4), `${problems.length - 4} more events are left out.`];
  return problems.length > 0 ? problems : undefined;
}

/** Without letter case and accents. */
function fold(text: string): string {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}
