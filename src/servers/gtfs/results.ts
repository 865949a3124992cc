// Departures and journeys as the tools return them. What is ordinary is left out.
import { isoTime } from "../../runtime/zones.ts";
import type { Departure } from "./departures.ts";
import { ACCESS, type Feed, type Stop } from "./feed/model.ts";
import { walkSeconds } from "./geo.ts";
import { type Journey, type Leg, metersOf, type Request } from "./planner/plan.ts";
import { arrivalAt, departureAt, type Run } from "./runs.ts";

const MODES = ["tram", "metro", "train", "bus", "ferry", "cable tram", "aerial lift", "funicular"];
const LATER_MODES: Record<number, string> = { 11: "trolleybus", 12: "monorail" };
/** The extended route types, by their hundreds. */
const EXTENDED_MODES: Record<number, string> = {
  1: "train",
  2: "coach",
  4: "metro",
  7: "bus",
  8: "trolleybus",
  9: "tram",
  10: "ferry",
  12: "ferry",
  13: "aerial lift",
  14: "funicular",
};
const ARRANGEMENTS = { [ACCESS.phone]: "phone ahead", [ACCESS.driver]: "ask the driver" };

type End = Pick<Stop, "name"> & Partial<Stop>;

export function timeText(feed: Feed, moment: number): string {
  return isoTime(moment * 1000, feed.zone);
}

export function describeDeparture(feed: Feed, { run, position, time }: Departure): object {
  return { time: timeText(feed, time), ...boarding(run, position), stop_id: run.pattern.calls[position]!.stop.id };
}

export function describeJourney(feed: Feed, journey: Journey, request: Request): object {
  const legs: object[] = [];
  let here: End = { name: request.from.name };
  let time = journey.departure;

  function go(mode: string, to: End, departure: number, arrival: number, details: object): void {
    const ends = { from: here.name, from_stop_id: here.id, to: to.name, to_stop_id: to.id };
    legs.push({ mode, departure: timeText(feed, departure), arrival: timeText(feed, arrival), ...ends, ...details });
    [here, time] = [to, arrival];
  }
  function walk(to: End, meters: number, seconds = Infinity): void {
    if (meters > 0) go("walk", to, time, time + Math.min(seconds, walkSeconds(meters)), { meters: Math.ceil(meters) });
    here = to;
  }

  for (const leg of journey.legs) {
    const { run, from, to, change } = leg;
    walk(run.pattern.calls[from]!.stop, change?.seated ? 0 : (change?.meters ?? journey.firstMeters), change?.seconds);
    go(
      modeOf(run.trip.route.type),
      run.pattern.calls[to]!.stop,
      departureAt(run, from),
      arrivalAt(run, to),
      riding(leg),
    );
  }
  walk({ name: request.to.name }, journey.legs.length > 0 ? journey.lastMeters : journey.firstMeters);
  return {
    departure: timeText(feed, journey.departure),
    arrival: timeText(feed, journey.arrival),
    minutes: Math.ceil((journey.arrival - journey.departure) / 60),
    transfers: journey.legs.filter(({ change }) => change && !change.seated).length,
    walk_meters: Math.ceil(metersOf(journey)),
    legs,
  };
}

function riding({ run, from, to, change }: Leg): object {
  return {
    ...boarding(run, from),
    stops: to - from,
    arrival_delay_seconds: delayAt(run, 2 * to),
    alighting: ARRANGEMENTS[run.pattern.calls[to]!.dropOff],
    stay_seated: change?.seated || undefined,
  };
}

function boarding(run: Run, position: number): object {
  const { trip, pattern, live } = run;
  const call = pattern.calls[position]!;
  const delay = delayAt(run, 2 * position + 1);
  return {
    trip_id: trip.id,
    route: trip.route.name,
    headsign: call.headsign || trip.headsign || pattern.calls.at(-1)!.stop.name,
    platform: call.stop.platform || undefined,
    boarding: ARRANGEMENTS[call.pickup],
    approximate: (!live?.known[position] && (call.approximate || trip.headwayOnly)) || undefined,
    delay_seconds: delay,
    prediction_age_seconds: delay === undefined ? undefined : live?.staleSeconds,
    added: live?.added || undefined,
  };
}

/** Undefined without a prediction, or without a timetable to compare it with. */
function delayAt({ live, times, trip }: Run, slot: number): number | undefined {
  return live?.known[slot >> 1] && times !== trip.times ? times[slot]! - trip.times[slot]! : undefined;
}

function modeOf(type: number): string {
  return MODES[type] ?? LATER_MODES[type] ?? EXTENDED_MODES[Math.floor(type / 100)] ?? "transit";
}
