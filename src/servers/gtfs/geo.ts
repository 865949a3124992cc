// Distances, and how long they take on foot.
import type { Feed, Point, Stop } from "./feed/model.ts";

const EARTH_METERS = 6_371_000;
const RADIANS = Math.PI / 180;

/** In a straight line. With the detours of streets, that is a pace of about 4.5 km/h. */
const METERS_PER_SECOND = 1;

export function metersBetween(a: Point, b: Point): number {
  const north = Math.sin(((b.lat - a.lat) * RADIANS) / 2);
  const east = Math.sin(((b.lon - a.lon) * RADIANS) / 2);
  const chord = north * north + Math.cos(a.lat * RADIANS) * Math.cos(b.lat * RADIANS) * east * east;
  return 2 * EARTH_METERS * Math.asin(Math.min(1, Math.sqrt(chord)));
}

export function walkSeconds(meters: number): number {
  return Math.ceil(meters / METERS_PER_SECOND);
}

/** The stops within reach of a point, nearest first. */
export function stopsNear({ byLatitude }: Feed, point: Point, reach: number): { stop: Stop; meters: number }[] {
  const degrees = reach / EARTH_METERS / RADIANS;
  const near = [];
  const first = firstWhere(byLatitude.length, (index) => byLatitude[index]!.lat >= point.lat - degrees);
  for (let index = first; index < byLatitude.length && byLatitude[index]!.lat <= point.lat + degrees; index++) {
    const stop = byLatitude[index]!;
    const meters = metersBetween(point, stop);
    if (meters <= reach) near.push({ stop, meters });
  }
  return near.sort((a, b) => a.meters - b.meters);
}

/** The first index that passes a test which all later ones pass too, or `length`. */
export function firstWhere(length: number, passes: (index: number) => boolean): number {
  let low = 0;
  for (let high = length; low < high;) {
    const middle = (low + high) >> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
