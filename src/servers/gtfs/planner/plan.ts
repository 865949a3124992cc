// The best journeys between two places.
import { DAY } from "../feed/calendar.ts";
import type { Feed, Point, Stop } from "../feed/model.ts";
import { metersBetween, stopsNear, walkSeconds } from "../geo.ts";
import { arrivalAt, currentRuns, departureAt, type Run, type Updates } from "../runs.ts";
import { type Change, CHANGE_METERS, Changes, type Direction } from "./changes.ts";
import { type Network, networkOf } from "./network.ts";
import { type Found, type Query, type Ride, search } from "./search.ts";

/** How far from the time asked a journey may end, or begin. */
export const HORIZON = DAY;
const WALK_METERS = 1000;
const KEPT_NETWORKS = 4;

/** Some stops that count as one place, or a position with none. */
export interface Place {
  name: string;
  points: Point[];
  stops: Stop[];
}

export interface Request {
  from: Place;
  to: Place;
  /** A departure time, or with direction -1 an arrival time. */
  time: number;
  direction: Direction;
  maxTransfers: number;
  maxWalk: number | undefined;
  count: number;
}

export interface Leg {
  run: Run;
  from: number;
  to: number;
  /** The change that leads to this leg. */
  change: Change | undefined;
}

export interface Journey {
  departure: number;
  arrival: number;
  /** The walks before the first leg and after the last. With no legs, the first is the whole journey. */
  firstMeters: number;
  lastMeters: number;
  legs: Leg[];
}

export function reachOf(place: Place, maxWalk: number | undefined): number {
  return maxWalk ?? (place.stops.length > 0 ? CHANGE_METERS : WALK_METERS);
}

export class Planner {
  readonly #feed: Feed;
  readonly #changes: Changes;
  /** The most recently used first. */
  #networks: { day: number; updates: Updates; network: Network }[] = [];

  constructor(feed: Feed) {
    this.#feed = feed;
    this.#changes = new Changes(feed);
  }

  /**
   * Best first: the earliest arrival, then the fewest rides, then the latest departure; by arrival time, the mirror of
   * that. The others are the next ones in time, and slower ones with fewer rides.
   */
  plan(request: Request, updates: Updates): Journey[] {
    const { direction, count } = request;
    const walk = walkOf(request);
    // Nobody rides so as to walk further than the whole way.
    const rides = this.#rides(request, updates).filter((journey) => !walk || metersOf(journey) < walk.firstMeters);
    const end = (journey: Journey): number => (direction === 1 ? journey.arrival : -journey.departure);
    const all = walk ? [walk, ...rides] : rides;
    return all.sort((a, b) => end(a) - end(b) || a.legs.length - b.legs.length).slice(0, count);
  }

  #rides({ from, to, time, direction, maxTransfers, maxWalk, count }: Request, updates: Updates): Journey[] {
    const network = this.#networkAround(time, updates);
    const [origins, destinations] = [this.#stopsAround(from, maxWalk), this.#stopsAround(to, maxWalk)];
    const [sources, targets] = direction === 1 ? [origins, destinations] : [destinations, origins];
    const query: Query = {
      direction,
      sources,
      targets,
      time,
      limit: time + direction * HORIZON,
      maxRides: maxTransfers + 1,
    };
    const journeys = new Map<string, Journey>();

    for (let wanted = count; wanted > 0; wanted--) {
      const options = search(network, query)
        .slice(0, wanted)
        .map((found) => tighten(network, query, found));
      for (const { last } of options) {
        const journey = journeyOf(legsOf(last, direction === -1), origins, destinations);
        journeys.set([journey.departure, journey.arrival, journey.legs.length].join(), journey);
      }
      if (!options[0]) break;
      query.time = options[0].time + direction;
    }
    return [...journeys.values()];
  }

  #stopsAround(place: Place, maxWalk: number | undefined): Map<Stop, number> {
    const around = new Map(place.stops.map((stop) => [stop, 0]));
    for (const point of place.points) {
      for (const { stop, meters } of stopsNear(this.#feed, point, reachOf(place, maxWalk))) {
        around.set(stop, Math.min(meters, around.get(stop) ?? Infinity));
      }
    }
    return around;
  }

  #networkAround(time: number, updates: Updates): Network {
    const day = Math.floor(time / DAY);
    const runs = (): Run[] =>
      currentRuns(this.#feed, updates, this.#feed.patterns, day * DAY - HORIZON, (day + 1) * DAY + HORIZON);
    const known = this.#networks.find((kept) => kept.day === day && kept.updates === updates);
    const used = known ?? { day, updates, network: networkOf(runs(), this.#changes) };
    this.#networks = [used, ...this.#networks.filter((kept) => kept.day !== day)].slice(0, KEPT_NETWORKS);
    return used.network;
  }
}

/** A search takes the first vehicle that it can, and then waits. Searching back from its result takes the last. */
function tighten(network: Network, query: Query, { time, rides }: Found): Found {
  const direction = query.direction === 1 ? -1 : 1;
  const back = {
    direction,
    sources: query.targets,
    targets: query.sources,
    time,
    limit: query.time,
    maxRides: rides,
  } as const;
  return search(network, back)[0]!;
}

/** In the order of travel. */
function legsOf(last: Ride, wasForward: boolean): Leg[] {
  const rides: Ride[] = [];
  for (let ride: Ride | undefined = last; ride; ride = ride.before) rides.push(ride);
  if (wasForward)
    return rides.reverse().map(({ run, board, alight, change }) => ({ run, from: board, to: alight, change }));
  return rides.map(({ run, board, alight }, index) => ({
    run,
    from: alight,
    to: board,
    change: rides[index - 1]?.change,
  }));
}

function journeyOf(legs: Leg[], origins: Map<Stop, number>, destinations: Map<Stop, number>): Journey {
  const [first, last] = [legs[0]!, legs.at(-1)!];
  const firstMeters = origins.get(first.run.pattern.calls[first.from]!.stop)!;
  const lastMeters = destinations.get(last.run.pattern.calls[last.to]!.stop)!;
  const departure = departureAt(first.run, first.from) - walkSeconds(firstMeters);
  return { departure, arrival: arrivalAt(last.run, last.to) + walkSeconds(lastMeters), firstMeters, lastMeters, legs };
}

function walkOf({ from, to, time, direction, maxWalk }: Request): Journey | undefined {
  const meters = Math.min(...from.points.flatMap((a) => to.points.map((b) => metersBetween(a, b))));
  if (meters > Math.max(reachOf(from, maxWalk), reachOf(to, maxWalk))) return undefined;
  const departure = direction === 1 ? time : time - walkSeconds(meters);
  return { departure, arrival: departure + walkSeconds(meters), firstMeters: meters, lastMeters: 0, legs: [] };
}

export function metersOf({ firstMeters, lastMeters, legs }: Journey): number {
  return legs.reduce(
    (sum, { change }) => sum + (change && !change.seated ? change.meters : 0),
    firstMeters + lastMeters,
  );
}
