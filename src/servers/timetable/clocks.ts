// What a TZID means.
import { findIana } from "windows-iana";
import { shorten } from "../../runtime/text.ts";
import { fromWall, isZone, offsetAt, parseOffset } from "../../runtime/zones.ts";
import { childrenOf, parseStamp, textOf, valuesOf, type Component } from "./components.ts";
import { DAY, parseRule, unreadable, wallsOf, type Spend } from "./rule.ts";

/** Gives the moment at which a zone's clocks show a wall time. */
export type Clock = (wall: number) => number;

export const UTC: Clock = (wall) => wall;

/** A year of a zone's rules takes about 800 steps. This is for all the zones that one calendar defines. */
const MAX_STEPS = 2_000_000;
const MAX_CHANGES = 1000;
export const MAX_ZONES = 1000;

export function clockIn(zone: string): Clock {
  return (wall) => fromWall(wall, zone);
}

/** A known name comes before the calendar's own definition, which often holds today's rules alone. */
export function clockFinder(calendar: Component): (id: string) => Clock {
  const definitions = new Map(childrenOf(calendar, "vtimezone").map((zone) => [textOf(zone, "tzid"), zone]));
  const clocks = new Map<string, Clock | undefined>();
  let steps = 0;
  const spend: Spend = (more) => {
    if ((steps += more) > MAX_STEPS) throw unreadable("its time zone changes too often");
  };

  function find(id: string): Clock | undefined {
    const definition = definitions.get(id);
    const zone = zoneNamed(id) ?? (definition ? undefined : zoneDisplayedAs(id));
    return zone ? clockIn(zone) : definition && definedClock(definition, spend);
  }

  return (id) => {
    if (!clocks.has(id) && clocks.size < MAX_ZONES) clocks.set(id, find(id));
    const clock = clocks.get(id);
    if (!clock) throw unreadable(`its time zone "${shorten(id, 60)}" is neither known nor defined`);
    return clock;
  };
}

/** An IANA name, perhaps behind a prefix such as `/mozilla.org/20050126_1/`, or a Windows name. */
export function zoneNamed(id: string): string | undefined {
  const steps = id.split("/");
  const endings = [id, steps.slice(-3).join("/"), steps.slice(-2).join("/")];
  return [...new Set(endings)].find(isZone) ?? findIana(id, "001")[0];
}

/** Outlook's label for a zone: `(UTC-05:00) Eastern Time (US & Canada)` or `(GMT+10:00) Canberra, Melbourne, Sydney`. */
function zoneDisplayedAs(id: string): string | undefined {
  const [, offset = "", label] = /^\((?:UTC|GMT)([^)]*)\) *([^(]+)/.exec(id) ?? [];
  if (!label) return undefined;
  const cities = label.split(",").map((city) => `/${city.trim().replaceAll(" ", "_")}`);
  const candidates = [
    ...findIana(`${label.trim().replace(/ Time$/, "")} Standard Time`, "001"),
    ...Intl.supportedValuesOf("timeZone").filter((zone) => cities.some((city) => zone.endsWith(city))),
    ...(label.startsWith("Coordinated Universal") ? ["UTC"] : []),
  ];
  const seasons = [Date.UTC(2025, 0), Date.UTC(2025, 6)];
  return candidates.find((zone) => Math.min(...seasons.map((at) => offsetAt(at, zone))) === parseOffset(offset));
}

function definedClock(definition: Component, spend: Spend): Clock | undefined {
  const observances = definition[2].map((observance) => {
    const start = parseStamp(textOf(observance, "dtstart")).wall;
    const before = parseOffset(textOf(observance, "tzoffsetfrom"));
    const after = parseOffset(textOf(observance, "tzoffsetto"));
    const dates = [start, ...valuesOf(observance, "rdate").map(({ text }) => parseStamp(text).wall)];
    return { before, after, dates, rules: valuesOf(observance, "rrule").map(({ text }) => parseRule(text, start)) };
  });
  const [first] = observances.toSorted((a, b) => (a.dates[0] ?? 0) - (b.dates[0] ?? 0));
  const years = new Map<number, { wall: number; offset: number }[]>();

  /** The changes that can bear on a year, latest first. Each counts from the end of the hour that it skips. */
  function changesFor(year: number): { wall: number; offset: number }[] {
    const changes = observances.flatMap(({ before, after, dates, rules }) => {
      const repeats = rules.flatMap((rule) => {
        const last = Math.min(Date.UTC(year + 1, 0), rule.until ? parseStamp(rule.until).wall + DAY : Infinity);
        return [...wallsOf(rule, last - 2 * 366 * DAY, last, spend)];
      });
      spend(1 + dates.length);
      return [...dates, ...repeats].map((wall) => ({ wall: wall + Math.max(0, after - before), offset: after }));
    });
    if (changes.length > MAX_CHANGES) throw unreadable("its time zone changes too often");
    return changes.sort((a, b) => b.wall - a.wall);
  }

  if (!first) return undefined;
  return (wall) => {
    const year = new Date(wall).getUTCFullYear();
    const changes = years.get(year) ?? changesFor(year);
    years.set(year, changes);
    return wall - (changes.find((change) => change.wall <= wall)?.offset ?? first.before);
  };
}
