// ISO 8601 times in IANA zones. A "wall" time is what a clock shows, counted in milliseconds as if it were UTC.

const DAY_MS = 86_400_000;
const TIMESTAMP = /^(\d{4}-\d\d-\d\d)(?:[t ](\d\d:\d\d)(?::(\d\d)(\.\d+)?)?)? ?(z|[+-][01]\d(?::?[0-5]\d)?)?$/i;

const formats = new Map<string, Intl.DateTimeFormat>();
let zoneOfHost: string | undefined;

export function hostZone(): string {
  return (zoneOfHost ??= new Intl.DateTimeFormat().resolvedOptions().timeZone);
}

export function isZone(zone: string): boolean {
  try {
    return Boolean(formatOf(zone));
  } catch {
    return false;
  }
}

function formatOf(timeZone: string): Intl.DateTimeFormat {
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  formats.set(timeZone, format);
  return format;
}

/** Milliseconds, from `+02:00`, `-0530` or `+01`. Anything else, such as `Z`, is 0. */
export function parseOffset(text: string): number {
  const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d):?(\d\d)?/.exec(text) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/** How many milliseconds the zone's clocks are ahead of UTC at a moment. */
export function offsetAt(at: number, zone: string): number {
  return parseOffset(formatOf(zone).format(at));
}

/** A repeated wall time is its first moment, and a skipped one keeps the offset from before the gap, as in RFC 5545. */
export function fromWall(wall: number, zone: string): number {
  const before = offsetAt(wall - DAY_MS, zone);
  if (offsetAt(wall - before, zone) === before) return wall - before;
  const after = offsetAt(wall + DAY_MS, zone);
  return wall - (offsetAt(wall - after, zone) === after ? after : before);
}

/** Such as `2027-06-01T07:12:00+02:00`. */
export function isoTime(at: number, zone: string): string {
  const offset = offsetAt(at, zone);
  const size = new Date(Math.abs(offset)).toISOString().slice(11, 16);
  return `${new Date(at + offset).toISOString().slice(0, 19)}${offset < 0 ? "-" : "+"}${size}`;
}

/** Such as `2027-06-01`. */
export function isoDay(at: number, zone: string): string {
  return isoTime(at, zone).slice(0, 10);
}

/** The date so many days after `2027-06-01`. */
export function addDays(day: string, days: number): string {
  return new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);
}

/** An ISO 8601 date or time, taken apart. Undefined if it is not one, or names a day or an hour that does not exist. */
export function splitTime(text: string): { wall: number; offset?: number } | undefined {
  const [, day, clock = "00:00", second = "00", fraction = 0, offset] = TIMESTAMP.exec(text) ?? [];
  const written = `${day}T${clock}:${second}`;
  const wall = Date.parse(`${written}Z`);
  if (!day || Number.isNaN(wall) || !new Date(wall).toISOString().startsWith(written)) return undefined;
  return { wall: wall + Math.round(Number(fraction) * 1000), offset: offset ? parseOffset(offset) : undefined };
}

/** The moment of an ISO 8601 time, or of a date's start. Without an offset it is on the clocks of `zone`. */
export function parseTime(text: string, zone: string): number | undefined {
  const time = splitTime(text);
  return time && (time.offset === undefined ? fromWall(time.wall, zone) : time.wall - time.offset);
}
