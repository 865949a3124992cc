// Trip updates, applied to the timetable.
import { DAY, noService, originOf, parseClock, parseDay } from "../feed/calendar.ts";
import { ACCESS, type Call, type Feed, type Trip } from "../feed/model.ts";
import { type Run, scheduledRuns, type Updates } from "../runs.ts";
import type { StopTimeEvent, StopTimeUpdate, TripDescriptor, TripUpdate } from "./message.ts";

export const STALE_SECONDS = 90;

/** `unmatched` counts the updates that fit no trip of the feed. `sentAt` is the time of their message. */
export function applyUpdates(feed: Feed, updates: TripUpdate[], sentAt: number): Updates & { unmatched: number } {
  const replaced = new Map<Trip, Set<number>>();
  const runs = new Map<string, Run>();
  let unmatched = 0;
  for (const update of updates) {
    const kind = update.trip.scheduleRelationship;
    const isExtra = kind === "NEW" || kind === "ADDED" || kind === "DUPLICATED";
    const scheduled = isExtra ? undefined : findRun(feed, update, sentAt);
    const run = isExtra ? extraRun(feed, update) : scheduled && changedRun(feed, scheduled, update);
    if (!run) {
      unmatched++;
      continue;
    }
    if (scheduled)
      replaced.set(scheduled.trip, (replaced.get(scheduled.trip) ?? new Set<number>()).add(scheduled.start));
    const age = sentAt - (update.timestamp || sentAt);
    if (age > STALE_SECONDS) run.live!.staleSeconds = age;
    run.live!.added = isExtra;
    if (kind !== "DELETED") runs.set(`${run.start} ${run.trip.id}`, run);
  }
  return { runs: [...runs.values()], replaced, unmatched };
}

/** Without a date, an update is about the run nearest to the times that it gives, or else to its own time. */
function findRun(feed: Feed, { trip: named, stopTimeUpdate = [] }: TripUpdate, sentAt: number): Run | undefined {
  const day = parseDay(named.startDate ?? "");
  const clock = parseClock(named.startTime ?? "");
  const moment =
    stopTimeUpdate.map(({ arrival, departure }) => arrival?.time || departure?.time).find(Boolean) ?? sentAt;
  const from = day === undefined ? moment - DAY / 2 : originOf(day, feed.zone);
  const to = from + (day === undefined ? DAY : feed.dayLength);
  const away = ({ start, times }: Run): number => Math.max(start - moment, moment - start - times.at(-1)!, 0);
  const offBy = (run: Run): number =>
    clock === undefined ? 0 : Math.abs(originOf(run.day, feed.zone) + clock - run.start);
  return scheduledRuns(feed, tripsNamed(feed, named, clock), from, to)
    .filter((run) => day === undefined || run.day === day)
    .filter(
      (run) => run.trip.starts.length === 1 || (clock !== undefined && (run.trip.headwayOnly || offBy(run) === 0)),
    )
    .sort((a, b) => offBy(a) - offBy(b) || away(a) - away(b))[0];
}

/** A trip is named by its id, or by its route, direction and start. */
function tripsNamed(feed: Feed, { tripId, routeId, directionId }: TripDescriptor, clock: number | undefined): Trip[] {
  if (tripId) return [feed.trips.get(tripId)].filter((trip) => trip !== undefined);
  return feed.patterns
    .flatMap(({ route, trips }) => (route.id === routeId ? trips : []))
    .filter((trip) => trip.direction === directionId && clock !== undefined && trip.starts.includes(clock));
}

function changedRun(feed: Feed, scheduled: Run, update: TripUpdate): Run | undefined {
  const { scheduleRelationship: kind, startTime = "" } = update.trip;
  if (kind === "CANCELED" || kind === "DELETED")
    return { ...scheduled, live: { known: [], cancelled: true, added: false } };
  if (kind === "REPLACEMENT") return describedRun(feed, update, scheduled.trip);
  // A trip that has only a headway starts when its update says, in place of the nearest that we had assumed.
  const clock = scheduled.trip.headwayOnly ? parseClock(startTime) : undefined;
  const start = clock === undefined ? scheduled.start : originOf(scheduled.day, feed.zone) + clock;
  return predict(feed, { ...scheduled, start }, update);
}

/** A copy of a scheduled trip at another time, or a trip of its own. The older ADDED can be either. */
function extraRun(feed: Feed, update: TripUpdate): Run | undefined {
  const model = feed.trips.get(update.trip.tripId ?? "");
  const copy = update.trip.scheduleRelationship === "DUPLICATED" ? update.tripProperties : update.trip;
  const [day, clock] = [parseDay(copy?.startDate ?? ""), parseClock(copy?.startTime ?? "")];
  if (!model || day === undefined || clock === undefined) return describedRun(feed, update, model);
  const trip = { ...model, id: copy?.tripId ?? model.id };
  const start = originOf(day, feed.zone) + clock;
  return predict(feed, { trip, pattern: trip.pattern, day, start, times: trip.times }, update);
}

/** A run whose update gives all of its stops and times. */
function describedRun(feed: Feed, update: TripUpdate, model: Trip | undefined): Run | undefined {
  const route = model?.route ?? feed.routes.get(update.trip.routeId ?? "");
  const calls: Call[] = [];
  const moments: number[] = [];
  for (const { stopId = "", arrival, departure, scheduleRelationship } of update.stopTimeUpdate ?? []) {
    const stop = feed.stops.get(stopId);
    const arrives = arrival?.time || departure?.time;
    if (!stop || !arrives || scheduleRelationship === "SKIPPED") continue;
    calls.push({
      stop,
      sequence: calls.length,
      pickup: ACCESS.regular,
      dropOff: ACCESS.regular,
      approximate: false,
      headsign: "",
    });
    moments.push(arrives, departure?.time || arrives);
  }
  if (!route || calls.length < 2) return undefined;
  const start = moments[1]!;
  const times = inOrder(
    Int32Array.from(moments, (moment) => moment - start),
    0,
  );
  const pattern = { route, calls, trips: [] };
  const trip: Trip = {
    id: update.trip.tripId ?? "",
    route,
    service: noService(),
    headsign: update.tripProperties?.tripHeadsign ?? "",
    direction: update.trip.directionId ?? model?.direction,
    block: "",
    pattern,
    starts: [],
    times,
    headwayOnly: false,
  };
  const day = parseDay(update.trip.startDate ?? "") ?? Math.floor(start / DAY);
  return { trip, pattern, day, start, times, live: { known: calls.map(() => true), cancelled: false, added: false } };
}

/** A delay carries on to later stops until the next update. So does "no data", and "skipped" does not. */
function predict(feed: Feed, run: Run, update: TripUpdate): Run {
  const byPosition = placeUpdates(run.pattern.calls, update.stopTimeUpdate ?? []);
  const times = run.times.slice();
  const known: boolean[] = [];
  const delayOf = (event: StopTimeEvent | undefined, slot: number): number | undefined =>
    event?.time ? event.time - run.start - run.times[slot]! : event?.delay;
  let delay = update.delay;

  const calls = run.pattern.calls.map((call, position) => {
    const here = byPosition.get(position);
    const kind = here?.scheduleRelationship;
    const timed = kind === "SKIPPED" || kind === "NO_DATA" ? undefined : here;
    if (kind === "NO_DATA") delay = undefined;
    const leaving = delayOf(timed?.departure, 2 * position + 1);
    const arriving = delayOf(timed?.arrival, 2 * position) ?? leaving ?? delay;
    delay = leaving ?? arriving;
    times[2 * position]! += arriving ?? 0;
    times[2 * position + 1]! += delay ?? 0;
    known.push(delay !== undefined);
    if (kind === "SKIPPED") return { ...call, pickup: ACCESS.none, dropOff: ACCESS.none };
    const assigned = feed.stops.get(here?.stopTimeProperties?.assignedStopId ?? "");
    return assigned ? { ...call, stop: assigned } : call;
  });
  const isSame = calls.every((call, position) => call === run.pattern.calls[position]);
  const pattern = isSame ? run.pattern : { ...run.pattern, calls };
  const live = { known, cancelled: false, added: false };
  return { ...run, pattern, times: inOrder(times, 2 * Math.max(0, known.indexOf(true))), live };
}

/** By `stop_sequence`, or else by the next call at that stop: a loop calls at one stop twice. */
function placeUpdates(calls: Call[], updates: StopTimeUpdate[]): Map<number, StopTimeUpdate> {
  const placed = new Map<number, StopTimeUpdate>();
  let previous = -1;
  for (const update of updates) {
    let position = calls.findIndex(({ sequence }) => sequence === update.stopSequence);
    if (position < 0) position = calls.findIndex(({ stop }, index) => index > previous && stop.id === update.stopId);
    if (position >= 0) placed.set((previous = position), update);
  }
  return placed;
}

/** Moves the times on either side of a trusted one, so that the vehicle never goes back in time. */
function inOrder(times: Int32Array, trusted: number): Int32Array {
  for (let slot = trusted - 1; slot >= 0; slot--) times[slot] = Math.min(times[slot]!, times[slot + 1]!);
  for (let slot = trusted + 1; slot < times.length; slot++) times[slot] = Math.max(times[slot]!, times[slot - 1]!);
  return times;
}
