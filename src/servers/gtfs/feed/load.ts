// From the bytes of a zip to a feed, or to the reason why it is not one.
import { shorten } from "../../../runtime/text.ts";
import { isZone } from "../../../runtime/zones.ts";
import { type Archive, openArchive, tooLarge } from "./archive.ts";
import { clockIn, dayIn, noService, periodOf, readServices } from "./calendar.ts";
import { broken } from "./csv.ts";
import type { Feed, Route, Stop, Trip, TripRow } from "./model.ts";
import { MAX_STOP_TIMES, readTrips } from "./stop-times.ts";
import { readTransfers } from "./transfers.ts";

/** Published feeds often have a few faulty trips. More than this share, and the feed itself is at fault. */
const MAX_FAULTY_SHARE = 0.05;
const LOCATION = { stop: 0, station: 1 };

export async function loadFeed(bytes: Buffer): Promise<Feed> {
  const archive = await openArchive(bytes, ["agency.txt", "stops.txt", "routes.txt", "trips.txt", "stop_times.txt"]);
  const { id: soleAgency, ...agency } = await readAgency(archive);
  const stops = await readStops(archive);
  const routes = await readRoutes(archive, soleAgency);
  const faults = new Map<string, string>();
  const { trips, patterns } = await readTrips(archive, await readTripRows(archive, routes, faults), stops, faults);
  const warning = judge(faults, trips.size);
  await readFrequencies(archive, trips);

  const period = periodOf(new Set(trips.values().map((trip) => trip.service)));
  if (period.firstDay > period.lastDay) throw broken("No trip has a day in calendar.txt or calendar_dates.txt.");
  for (const pattern of patterns) for (const { stop } of pattern.calls) stop.patterns.add(pattern);
  const platforms = [...stops.values()].filter((stop) => stop.platforms[0] === stop || stop.patterns.size > 0);
  return {
    ...agency,
    ...period,
    reliable: await readReliableDays(archive),
    dayLength: trips.values().reduce((end, trip) => Math.max(end, (trip.starts.at(-1) ?? 0) + trip.times.at(-1)!), 0),
    stops,
    byLatitude: platforms.sort((a, b) => a.lat - b.lat),
    routes,
    trips,
    patterns,
    transfers: await readTransfers(archive, { stops, routes, trips }),
    warning,
  };
}

function judge(faults: Map<string, string>, usable: number): string | undefined {
  const [first] = faults;
  if (!first && usable === 0) throw broken("stop_times.txt holds no trip with two stops.");
  if (!first) return undefined;
  const example = shorten(`trip "${first[0]}" ${first[1]}`, 200);
  const message = `${faults.size} of ${faults.size + usable} trips in the feed cannot be used: ${example}.`;
  if (faults.size > (faults.size + usable) * MAX_FAULTY_SHARE) throw broken(message);
  return message;
}

async function readAgency(archive: Archive): Promise<Pick<Feed, "agency" | "zone" | "language"> & { id: string }> {
  const agencies: { id: string; agency: string; zone: string; language: string }[] = [];
  await archive.read("agency.txt", ["agency_timezone"], (row) => {
    const zone = row.text("agency_timezone");
    if (!isZone(zone)) throw row.invalid("agency_timezone", "a time zone such as Europe/Paris");
    agencies.push({
      id: row.text("agency_id"),
      agency: row.text("agency_name"),
      zone,
      language: row.text("agency_lang"),
    });
  });
  if (!agencies[0]) throw broken("agency.txt names no agency.");
  return { ...agencies[0], agency: shorten(agencies.map(({ agency }) => agency).join(", "), 200) };
}

/** Entrances, nodes and boarding areas are left out: no trip calls at them. */
async function readStops(archive: Archive): Promise<Map<string, Stop>> {
  const stops = new Map<string, Stop>();
  const parents = new Map<Stop, string>();
  await archive.read("stops.txt", ["stop_id", "stop_lat", "stop_lon"], (row) => {
    const id = row.text("stop_id");
    const type = row.number("location_type", 0, 4) ?? LOCATION.stop;
    if (type > LOCATION.station || stops.has(id)) return;
    const [lat, lon] = [row.number("stop_lat", -90, 90), row.number("stop_lon", -180, 180)];
    if (lat === undefined || lon === undefined) throw row.invalid(lat === undefined ? "stop_lat" : "stop_lon", "given");
    const signs = {
      code: row.text("stop_code"),
      name: row.text("stop_name") || id,
      platform: row.text("platform_code"),
    };
    const stop: Stop = {
      index: stops.size,
      id,
      ...signs,
      lat,
      lon,
      station: undefined,
      platforms: [],
      patterns: new Set(),
    };
    stops.set(id, stop);
    if (type === LOCATION.stop) parents.set(stop, row.text("parent_station"));
  });
  for (const [stop, parentId] of parents) {
    const parent = stops.get(parentId);
    stop.station = parent && !parents.has(parent) ? parent : undefined;
    stop.station?.platforms.push(stop);
    stop.platforms.push(stop);
  }
  // Some feeds have their trips call at a station that has no stops.
  for (const stop of stops.values()) if (stop.platforms.length === 0) stop.platforms.push(stop);
  return stops;
}

async function readRoutes(archive: Archive, soleAgency: string): Promise<Map<string, Route>> {
  const routes = new Map<string, Route>();
  await archive.read("routes.txt", ["route_id"], (row) => {
    const id = row.text("route_id");
    const name = row.text("route_short_name") || row.text("route_long_name") || id;
    const agency = row.text("agency_id") || soleAgency;
    routes.set(id, { id, name, agency, type: row.number("route_type", 0, 9999) ?? 3 });
  });
  return routes;
}

async function readTripRows(
  archive: Archive,
  routes: Map<string, Route>,
  faults: Map<string, string>,
): Promise<Map<string, TripRow>> {
  const services = await readServices(archive);
  const never = noService();
  const trips = new Map<string, TripRow>();
  await archive.read("trips.txt", ["route_id", "service_id", "trip_id"], (row) => {
    const id = row.text("trip_id");
    const route = routes.get(row.text("route_id"));
    if (!route) return void faults.set(id, `is on route "${row.text("route_id")}", which is not in routes.txt`);
    trips.set(id, {
      id,
      route,
      service: services.get(row.text("service_id")) ?? never,
      headsign: row.text("trip_headsign"),
      direction: row.number("direction_id", 0, 9),
      block: row.text("block_id"),
    });
  });
  return trips;
}

/** A trip that is named here is only a template: its own start no longer counts. */
async function readFrequencies(archive: Archive, trips: Map<string, Trip>): Promise<void> {
  const repeated = new Map<Trip, Set<number>>();
  let stopTimes = 0;
  await archive.read("frequencies.txt", ["trip_id", "start_time", "end_time", "headway_secs"], (row) => {
    const trip = trips.get(row.text("trip_id"));
    if (!trip) return;
    const headway = row.number("headway_secs", 1, 2 ** 31 - 1);
    if (!headway) throw row.invalid("headway_secs", "given");
    const starts = repeated.get(trip) ?? new Set();
    repeated.set(trip, starts);
    trip.headwayOnly ||= row.text("exact_times") !== "1";
    const end = clockIn(row, "end_time");
    for (let start = clockIn(row, "start_time"); start < end; start += headway) {
      starts.add(start);
      stopTimes += trip.pattern.calls.length;
    }
    if (stopTimes > MAX_STOP_TIMES) throw tooLarge(`frequencies.txt makes more than ${MAX_STOP_TIMES} stop times.`);
  });
  for (const [trip, starts] of repeated) trip.starts = [...starts].sort((a, b) => a - b);
}

async function readReliableDays(archive: Archive): Promise<Feed["reliable"]> {
  const reliable = { first: -Infinity, last: Infinity };
  await archive.read("feed_info.txt", [], (row) => {
    if (row.text("feed_start_date")) reliable.first = dayIn(row, "feed_start_date");
    if (row.text("feed_end_date")) reliable.last = dayIn(row, "feed_end_date");
  });
  return reliable;
}
