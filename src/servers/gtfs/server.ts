// The tools of the transit server.
import * as z from "zod";
import { TalariaError } from "../../runtime/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { badArguments, type Server, type ServerTool, tool } from "../kit.ts";
import { checkJourneyTimes } from "../times.ts";
import { type Departure, departuresFrom } from "./departures.ts";
import { dateOf, DAY } from "./feed/calendar.ts";
import type { Feed, Point, Route, Stop } from "./feed/model.ts";
import { stopsNear } from "./geo.ts";
import { positionOf, routesAt } from "./places.ts";
import { HORIZON, type Journey, type Place, reachOf, type Request } from "./planner/plan.ts";
import { alertsFor, describeAlerts, isActive, type Use } from "./realtime/alerts.ts";
import { describeDeparture, describeJourney, timeText } from "./results.ts";
import { arrivalAt, departureAt } from "./runs.ts";
import { checkDate, covers, periodText, type Settings, Transit, type View } from "./transit.ts";

const NEAR_METERS = 5000;
const LONG_WAIT = 2 * 3600;
const text = z.string().trim().min(1).max(200);

export function open(settings: Settings, runtime: Runtime): Server {
  const transit = new Transit(settings, runtime);
  return { tools: [findStops, departures, planJourney, serviceStatus].map((declare) => declare(transit)) };
}

function findStops(transit: Transit): ServerTool {
  return tool({
    name: "find_stops",
    description: "Find public transport stops by name, or the nearest to a position, with their routes.",
    effect: "reads",
    input: {
      query: text.describe('Part of a name, or "latitude,longitude"'),
      limit: z.int().min(1).max(50).default(8),
    },
    async run({ query, limit }) {
      const { value, stale } = await transit.timetable();
      const position = positionOf(query);
      const found: { stop: Stop; meters?: number }[] = position
        ? stationsNear(value.feed, position)
        : value.places.search(query);
      const stops = found.slice(0, limit).map(({ stop, meters }) => {
        const { id, name, lat, lon } = stop;
        return { id, name, lat, lon, meters: meters && Math.round(meters), routes: routesAt(stop) };
      });
      return { stops, stale };
    },
  });
}

function departures(transit: Transit): ServerTool {
  return tool({
    name: "departures",
    description:
      "The next departures from a stop. Times include known delays; without delay_seconds they are the timetable's.",
    effect: "reads",
    input: {
      stop: text.describe("A stop's id or name"),
      after: text.optional().describe("ISO 8601 (default: now)"),
      route: text.optional().describe("Only this route"),
      limit: z.int().min(1).max(200).default(10),
    },
    async run({ stop, after, route, limit }) {
      const view = await transit.at(after);
      const { feed, time, updates } = view;
      const { name, stops } = view.places.resolve(stop);
      if (stops.length === 0) throw badArguments("stop is a position.", "Get the nearest stop from find_stops.");
      checkDate(view);
      const wanted = routeFilter(feed, route);
      const until = (end: number): Departure[] =>
        departuresFrom(feed, updates, stops, time, end).filter(({ run }) => wanted(run.trip.route));

      const all = until(time + DAY);
      const leaving = all.filter(({ cancelled }) => !cancelled).slice(0, limit);
      const end = leaving[limit - 1]?.time ?? time + DAY;
      const cancelled = all.filter((departure) => departure.cancelled && departure.time <= end).slice(0, limit);
      if (leaving.length === 0) {
        const next = until(time + 7 * DAY).find((departure) => !departure.cancelled);
        const later = next ? `The next is at ${timeText(feed, next.time)}.` : `The feed ${periodText(feed)}.`;
        view.notes.push(`There is no departure within ${next ? "24 hours" : "7 days"}. ${later}`);
      }
      const uses: Use[] = [...leaving, ...cancelled].map(({ run, position, time: at }) => {
        return { route: run.trip.route, run, stops: [run.pattern.calls[position]!.stop], from: at, to: at };
      });
      // A route that is suspended has no departure to carry its alert.
      const routes = new Set(stops.flatMap(({ patterns }) => [...patterns].map((pattern) => pattern.route)));
      for (const idle of routes.difference(new Set(all.map(({ run }) => run.trip.route)))) {
        if (wanted(idle)) uses.push({ route: idle, stops, from: time, to: time });
      }
      return {
        stop: name,
        departures: leaving.map((departure) => describeDeparture(feed, departure)),
        cancelled: cancelled.length > 0 ? cancelled.map((departure) => describeDeparture(feed, departure)) : undefined,
        ...describeAlerts(feed, alertsFor(feed, view.alerts, uses), time),
        ...caveats(view),
      };
    },
  });
}

function planJourney(transit: Transit): ServerTool {
  const place = text.describe('A stop\'s id or name, or "latitude,longitude"');
  return tool({
    name: "plan_journey",
    description:
      "Public transport journeys with transfers, walks and known delays, best first. A journey's departure is when to set off.",
    effect: "reads",
    input: {
      from: place,
      to: place,
      depart_at: text.optional().describe("ISO 8601 (default: now)"),
      arrive_by: text.optional().describe("ISO 8601, instead of depart_at"),
      max_transfers: z.int().min(0).max(8).default(5),
      max_walk_meters: z
        .number()
        .min(0)
        .max(NEAR_METERS)
        .optional()
        .describe("At each end (default: 1000 for a position, 400 for a stop)"),
      limit: z.int().min(1).max(10).default(3),
    },
    async run(args) {
      checkJourneyTimes(args.depart_at, args.arrive_by);
      const view = await transit.at(args.arrive_by ?? args.depart_at);
      const { feed, time } = view;
      const request: Request = {
        from: view.places.resolve(args.from),
        to: view.places.resolve(args.to),
        time,
        direction: args.arrive_by ? -1 : 1,
        maxTransfers: args.max_transfers,
        maxWalk: args.max_walk_meters,
        count: args.limit,
      };
      if (request.from.stops.some((stop) => request.to.stops.includes(stop)))
        throw badArguments("from and to are the same stop.");
      checkDate(view);
      const journeys = view.planner.plan(request, view.updates);
      if (journeys.length === 0) view.notes.push(whyNone(feed, request));
      else view.notes.push(...warningsAbout(journeys[0]!, request, view.now));
      return {
        from: request.from.name,
        to: request.to.name,
        journeys: journeys.map((journey) => describeJourney(feed, journey, request)),
        ...describeAlerts(feed, alertsFor(feed, view.alerts, journeys.flatMap(usesOf)), time),
        ...caveats(view),
      };
    },
  });
}

function serviceStatus(transit: Transit): ServerTool {
  return tool({
    name: "service_status",
    description: "The service alerts in force, and the dates that the timetable covers.",
    effect: "reads",
    input: {
      route: text.optional().describe("Only this route's alerts"),
      at: text.optional().describe("ISO 8601 (default: now)"),
    },
    async run({ route, at }) {
      const view = await transit.at(at);
      const { feed, time, updates } = view;
      if (!covers(feed, time)) view.notes.push(`${timeText(feed, time)} is outside the feed.`);
      const wanted = routeFilter(feed, route);
      const uses = feed.patterns
        .filter((pattern) => route && wanted(pattern.route))
        .map((pattern) => ({
          route: pattern.route,
          stops: pattern.calls.map(({ stop }) => stop),
          from: time,
          to: time,
        }));
      const alerts = route
        ? alertsFor(feed, view.alerts, uses)
        : view.alerts.filter((alert) => isActive(alert, time, time));
      return {
        agency: feed.agency,
        timezone: feed.zone,
        first_day: dateOf(feed.firstDay),
        last_day: dateOf(feed.lastDay),
        routes: feed.routes.size,
        stops: feed.byLatitude.length,
        trips: feed.trips.size,
        realtime_trips: updates.runs.length,
        ...describeAlerts(feed, alerts, time),
        ...caveats(view),
      };
    },
  });
}

function caveats({ notes, stale }: View): object {
  return { notes: notes.length > 0 ? notes : undefined, stale };
}

/** A station counts once, at the distance of its nearest stop. */
function stationsNear(feed: Feed, position: Point): { stop: Stop; meters: number }[] {
  const stations = Map.groupBy(stopsNear(feed, position, NEAR_METERS), ({ stop }) => stop.station ?? stop);
  return [...stations].map(([stop, [nearest]]) => ({ stop, meters: nearest!.meters }));
}

/** A route goes by its name, as on the vehicle, or else by its id. */
function routeFilter(feed: Feed, typed: string | undefined): (route: Route) => boolean {
  if (!typed) return () => true;
  const routes = [...feed.routes.values()];
  const named = routes.filter(({ name }) => name.toLowerCase() === typed.toLowerCase());
  if (named.length > 0) return (route) => named.includes(route);
  if (feed.routes.has(typed)) return ({ id }) => id === typed;
  const hint = `The routes include ${routes
    .slice(0, 60)
    .map(({ name }) => name)
    .join(", ")}.`;
  throw new TalariaError("unknown_route", `There is no route "${typed}".`, { hint });
}

function usesOf({ legs }: Journey): Use[] {
  return legs.map(({ run, from, to }) => {
    const stops = [from, to].map((position) => run.pattern.calls[position]!.stop);
    return { route: run.trip.route, run, stops, from: departureAt(run, from), to: arrivalAt(run, to) };
  });
}

/** The best journey may still be a poor one, such as the last bus of the evening before. */
function warningsAbout({ departure, arrival, legs }: Journey, { time, direction }: Request, now: number): string[] {
  const waits = legs
    .slice(1)
    .map(({ run, from }, index) => departureAt(run, from) - arrivalAt(legs[index]!.run, legs[index]!.to));
  return [
    direction === 1 &&
      departure - time > LONG_WAIT &&
      "The best journey leaves more than 2 hours after the time asked.",
    direction === -1 &&
      time - arrival > LONG_WAIT &&
      "The best journey arrives more than 2 hours before the time asked.",
    direction === -1 && departure < now && now <= time && "The best journey has already left.",
    waits.some((wait) => wait > LONG_WAIT) && "The best journey waits more than 2 hours at a change.",
  ].filter((warning) => warning !== false);
}

function whyNone(feed: Feed, { from, to, time, direction, maxWalk, maxTransfers }: Request): string {
  const isRemote = (place: Place): boolean =>
    place.stops.length === 0 && stopsNear(feed, place.points[0]!, reachOf(place, maxWalk)).length === 0;
  const remote = [from, to].find(isRemote);
  if (remote) {
    return `No stop is within ${reachOf(remote, maxWalk)} m of ${remote.name}. Check that the latitude comes first, or raise max_walk_meters.`;
  }
  const edge = covers(feed, time + direction * HORIZON) ? "" : ` The feed ${periodText(feed)}.`;
  return `There is no journey within 24 hours of that time with up to ${maxTransfers} transfers.${edge}`;
}
