// A loaded feed. Times are in seconds, a moment is a Unix time, and a day is a count of days since 1970.

export interface Point {
  lat: number;
  lon: number;
}

/** Where vehicles call, or a station. */
export interface Stop extends Point {
  index: number;
  id: string;
  code: string;
  name: string;
  /** The sign of a platform within its station. */
  platform: string;
  station?: Stop;
  /** A station's stops. Any other stop lists itself. */
  platforms: Stop[];
  patterns: Set<Pattern>;
}

export interface Route {
  id: string;
  name: string;
  agency: string;
  type: number;
}

export interface Service {
  /** Bit 0 is Monday. */
  weekdays: number;
  first: number;
  last: number;
  exceptions: Map<number, boolean>;
}

/** The values of `pickup_type` and `drop_off_type`. */
export const ACCESS = { regular: 0, none: 1, phone: 2, driver: 3 };

export interface Call {
  stop: Stop;
  sequence: number;
  pickup: number;
  dropOff: number;
  approximate: boolean;
  headsign: string;
}

/** The trips of a route that make the same calls. */
export interface Pattern {
  route: Route;
  calls: Call[];
  trips: Trip[];
}

/** What trips.txt says of a trip. */
export interface TripRow {
  id: string;
  route: Route;
  service: Service;
  headsign: string;
  direction: number | undefined;
  block: string;
}

export interface Trip extends TripRow {
  pattern: Pattern;
  /** The departures from the first stop, counted from the service day's origin. Only frequencies.txt makes several. */
  starts: number[];
  /** The arrival and the departure of each call in turn, counted from a start. Trips share equal arrays. */
  times: Int32Array;
  /** The feed gives a headway and no timetable. */
  headwayOnly: boolean;
}

/** One side of a transfer: a stop, or only one route or trip at it. */
export interface Side {
  stop: Stop;
  route?: Route;
  trip?: Trip;
}

/** The values of `transfer_type`. */
export const TRANSFER = { timed: 1, minimum: 2, impossible: 3, seated: 4, alight: 5 };

export interface TransferRule {
  from: Side;
  to: Side;
  type: number;
  seconds: number | undefined;
  /** Of the rules that fit a transfer, the highest decides. */
  rank: number;
}

export interface Feed {
  agency: string;
  zone: string;
  language: string;
  firstDay: number;
  lastDay: number;
  /** The days that feed_info.txt vouches for. */
  reliable: { first: number; last: number };
  /** How long after its origin a service day's last trip can end. */
  dayLength: number;
  stops: Map<string, Stop>;
  /** Without the stations, from south to north. */
  byLatitude: Stop[];
  routes: Map<string, Route>;
  trips: Map<string, Trip>;
  patterns: Pattern[];
  transfers: TransferRule[];
  /** Says which trips could not be used, if any. */
  warning: string | undefined;
}
