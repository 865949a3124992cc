// Which service alerts concern a rider, and their words.
import { shorten } from "../../../runtime/text.ts";
import { isoTime } from "../../../runtime/zones.ts";
import { originOf, parseClock, parseDay } from "../feed/calendar.ts";
import type { Feed, Route, Stop } from "../feed/model.ts";
import type { Run } from "../runs.ts";
import type { Alert, Selector, Translated, TripDescriptor } from "./message.ts";

const MAX_ALERTS = 10;

/** What a rider uses, and when. */
export interface Use {
  route: Route;
  stops: Stop[];
  run?: Run;
  from: number;
  to: number;
}

export function isActive({ activePeriod = [] }: Alert, from: number, to: number): boolean {
  return activePeriod.length === 0 || activePeriod.some(({ start = 0, end }) => start <= to && (!end || from < end));
}

export function alertsFor(feed: Feed, alerts: Alert[], uses: Use[]): Alert[] {
  const concerns = (alert: Alert, use: Use): boolean =>
    isActive(alert, use.from, use.to) && (alert.informedEntity ?? []).some((selector) => selects(feed, selector, use));
  return alerts.filter((alert) => uses.some((use) => concerns(alert, use)));
}

/** Every field that a selector has must fit. */
function selects(feed: Feed, selector: Selector, { route, stops, run }: Use): boolean {
  const { agencyId, routeId, routeType, directionId, stopId, trip } = selector;
  if (agencyId && route.agency && agencyId !== route.agency) return false;
  if ((routeId && routeId !== route.id) || (routeType !== undefined && routeType !== route.type)) return false;
  if (directionId !== undefined && directionId !== (run?.trip.direction ?? directionId)) return false;
  if (stopId && !stops.some((stop) => stop.id === stopId || stop.station?.id === stopId)) return false;
  return !trip || (run !== undefined && names(feed, trip, run));
}

function names(feed: Feed, { tripId, routeId, startDate = "", startTime = "" }: TripDescriptor, run: Run): boolean {
  if (tripId ? tripId !== run.trip.id : routeId !== run.trip.route.id) return false;
  const clock = tripId && run.trip.starts.length === 1 ? undefined : parseClock(startTime);
  return (
    (parseDay(startDate) ?? run.day) === run.day &&
    (clock === undefined || originOf(run.day, feed.zone) + clock === run.start)
  );
}

/** The first few, and a count of the rest. Nothing if there are none. */
export function describeAlerts(feed: Feed, alerts: Alert[], at: number): object {
  if (alerts.length === 0) return {};
  const described = alerts.slice(0, MAX_ALERTS).map((alert) => {
    const selectors = alert.informedEntity ?? [];
    const until = alert.activePeriod?.find(({ end }) => !end || end > at)?.end;
    return {
      header: textOf(feed, alert.headerText, 200),
      description: textOf(feed, alert.descriptionText, 600),
      effect: alert.effect?.toLowerCase(),
      cause: alert.cause?.toLowerCase(),
      routes: listOf(selectors.map(({ routeId = "" }) => feed.routes.get(routeId)?.name)),
      stops: listOf(selectors.map(({ stopId = "" }) => feed.stops.get(stopId)?.name)),
      // Some feeds write "never" as the largest number that they can.
      until: until && until < 2 ** 32 - 1 ? isoTime(until * 1000, feed.zone) : undefined,
      url: textOf(feed, alert.url, 300),
    };
  });
  return { alerts: described, more_alerts: alerts.length - described.length || undefined };
}

function listOf(names: (string | undefined)[]): string[] | undefined {
  const distinct = [...new Set(names)].filter((name) => name !== undefined);
  return distinct.length > 0 ? distinct.slice(0, 10) : undefined;
}

/** In the agency's language, if it is there. */
function textOf(feed: Feed, { translation = [] }: Translated = {}, length: number): string | undefined {
  const base = (language = ""): string => language.toLowerCase().split("-")[0]!;
  const chosen = translation.find(({ language }) => base(language) === base(feed.language)) ?? translation[0];
  return chosen && shorten(chosen.text.trim(), length);
}
