// A route of Google's Routes API, made short. The API leaves out every zero.
import { isoTime } from "../../runtime/zones.ts";

interface Step {
  travelMode?: string;
  staticDuration?: string;
  distanceMeters?: number;
  navigationInstruction?: { instructions?: string };
  transitDetails?: {
    stopDetails: {
      departureStop?: { name?: string };
      arrivalStop?: { name?: string };
      departureTime: string;
      arrivalTime: string;
    };
    headsign?: string;
    stopCount?: number;
    transitLine?: { name?: string; nameShort?: string; vehicle?: { type?: string } };
  };
}

export interface Route {
  duration?: string;
  distanceMeters?: number;
  description?: string;
  warnings?: string[];
  legs?: { steps?: Step[] }[];
}

const STEP_FIELDS = ["travelMode", "staticDuration", "distanceMeters", "navigationInstruction", "transitDetails"];

export const ROUTE_FIELDS = ["duration", "distanceMeters", "description", "warnings"]
  .concat(STEP_FIELDS.map((field) => `legs.steps.${field}`))
  .map((field) => `routes.${field}`);

export function describeRoute(route: Route, zone: string, withDirections: boolean): object {
  const steps = route.legs?.flatMap((leg) => leg.steps ?? []) ?? [];
  const directions = withDirections
    ? steps.flatMap((step) => step.navigationInstruction?.instructions ?? [])
    : undefined;
  return {
    minutes: minutesOf(millisecondsOf(route.duration)),
    meters: route.distanceMeters ?? 0,
    via: route.description,
    ...rides(steps, zone),
    directions,
    warnings: route.warnings,
  };
}

/** The rides and the walks between them. Only rides have times, so the first and last walks give those of the whole. */
function rides(steps: Step[], zone: string): object {
  const legs: object[] = [];
  let [departure, arrival]: (number | undefined)[] = [];
  let walk = { ms: 0, meters: 0 };
  function endWalk(): void {
    if (walk.ms > 0) legs.push({ mode: "walk", minutes: minutesOf(walk.ms), meters: walk.meters });
    walk = { ms: 0, meters: 0 };
  }

  for (const { transitDetails, staticDuration, distanceMeters = 0 } of steps) {
    if (!transitDetails) {
      walk = { ms: walk.ms + millisecondsOf(staticDuration), meters: walk.meters + distanceMeters };
      continue;
    }
    const { stopDetails, transitLine, headsign, stopCount } = transitDetails;
    const leaves = Date.parse(stopDetails.departureTime);
    departure ??= leaves - walk.ms;
    arrival = Date.parse(stopDetails.arrivalTime);
    endWalk();
    legs.push({
      mode: transitLine?.vehicle?.type?.toLowerCase() ?? "transit",
      line: transitLine?.nameShort ?? transitLine?.name,
      headsign,
      from: stopDetails.departureStop?.name,
      to: stopDetails.arrivalStop?.name,
      departure: isoTime(leaves, zone),
      arrival: isoTime(arrival, zone),
      stops: stopCount,
    });
  }
  if (departure === undefined || arrival === undefined) return {};
  const times = { departure: isoTime(departure, zone), arrival: isoTime(arrival + walk.ms, zone) };
  endWalk();
  return { ...times, legs };
}

function millisecondsOf(duration = "0s"): number {
  return Number.parseFloat(duration) * 1000;
}

function minutesOf(ms: number): number {
  return Math.ceil(ms / 60_000);
}
