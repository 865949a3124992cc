// From the rows of stop_times.txt, in any order, to trips that share their patterns and running times.
import { metersBetween } from "../geo.ts";
import type { Archive } from "./archive.ts";
import { clockIn, DAY } from "./calendar.ts";
import type { Row } from "./csv.ts";
import type { Call, Pattern, Stop, Trip, TripRow } from "./model.ts";

export const MAX_STOP_TIMES = 20_000_000;

// A row is kept as seven integers. The first four say what the call is, and NEXT links it to its trip's next row.
const [STOP, SEQUENCE, FLAGS, HEADSIGN, ARRIVAL, DEPARTURE, NEXT, WIDTH] = [0, 1, 2, 3, 4, 5, 6, 7];
const BLANK = -1;

interface Rows {
  cells: Int32Array;
  headsigns: string[];
  /** Where each trip's rows start and end in `cells`. */
  chains: Map<string, { first: number; last: number }>;
}

/** A trip that cannot be used is left out, and its fault is set in `faults`. */
export async function readTrips(
  archive: Archive,
  declared: Map<string, TripRow>,
  stops: Map<string, Stop>,
  faults: Map<string, string>,
): Promise<{ trips: Map<string, Trip>; patterns: Pattern[] }> {
  const rows = await readRows(archive, declared, stops, faults);
  const byIndex = [...stops.values()];
  const trips = new Map<string, Trip>();
  const patterns = new Map<string, Pattern>();
  const sharedTimes = new Map<string, Int32Array>();

  for (const [id, chain] of rows.chains) {
    const offsets = inSequence(rows.cells, chain.first);
    if (offsets.length < 2 || faults.has(id)) continue;
    const row = declared.get(id)!;
    const key = `${row.route.id}\n${keyOf(callCells(rows.cells, offsets))}`;
    const pattern = patterns.get(key) ?? { route: row.route, calls: callsOf(rows, offsets, byIndex), trips: [] };
    const clock = clockTimes(rows.cells, offsets, pattern.calls);
    if (typeof clock === "string") {
      faults.set(id, clock);
      continue;
    }
    const start = clock[1]!;
    const own = clock.map((time) => time - start);
    const timesKey = keyOf(own);
    const times = sharedTimes.get(timesKey) ?? own;
    const { route, service, headsign, direction, block } = row;
    const trip = {
      id,
      route,
      service,
      headsign,
      direction,
      block,
      pattern,
      starts: [start],
      times,
      headwayOnly: false,
    };
    sharedTimes.set(timesKey, times);
    patterns.set(key, pattern);
    pattern.trips.push(trip);
    trips.set(id, trip);
  }
  return { trips, patterns: [...patterns.values()] };
}

async function readRows(
  archive: Archive,
  declared: Map<string, TripRow>,
  stops: Map<string, Stop>,
  faults: Map<string, string>,
): Promise<Rows> {
  const chains: Rows["chains"] = new Map();
  const headsigns = new Map<string, number>();
  const clocks = new Map([["", BLANK]]);
  let cells = new Int32Array(WIDTH * 1024);
  let at = 0;

  function timeIn(row: Row, column: string): number {
    const text = row.text(column);
    if (!clocks.has(text)) clocks.set(text, clockIn(row, column));
    return clocks.get(text)!;
  }

  function visit(row: Row): void {
    const id = row.text("trip_id");
    const stop = stops.get(row.text("stop_id"));
    // On-demand service has a window or a zone in place of a time and a stop.
    if (row.text("start_pickup_drop_off_window")) return;
    if (!stop || !declared.has(id)) {
      const fault = stop ? "is not in trips.txt" : `calls at "${row.text("stop_id")}", which is not in stops.txt`;
      if (!faults.has(id)) faults.set(id, fault);
      return;
    }
    if (at === cells.length) cells = new Int32Array(cells.buffer.transferToFixedLength(cells.byteLength * 2));
    const headsign = row.text("stop_headsign");
    if (!headsigns.has(headsign)) headsigns.set(headsign, headsigns.size);
    const arrival = timeIn(row, "arrival_time");
    const departure = timeIn(row, "departure_time");
    const isApproximate = row.text("timepoint") === "0" || (arrival === BLANK && departure === BLANK);
    const access = (row.number("pickup_type", 0, 3) ?? 0) | ((row.number("drop_off_type", 0, 3) ?? 0) << 2);
    const sequence = row.number("stop_sequence", 0, 2 ** 31 - 1);
    if (sequence === undefined) throw row.invalid("stop_sequence", "a number");

    cells[at + STOP] = stop.index;
    cells[at + SEQUENCE] = sequence;
    cells[at + FLAGS] = access | (Number(isApproximate) << 4);
    cells[at + HEADSIGN] = headsigns.get(headsign)!;
    cells[at + ARRIVAL] = arrival === BLANK ? departure : arrival;
    cells[at + DEPARTURE] = departure === BLANK ? arrival : departure;
    cells[at + NEXT] = BLANK;
    const chain = chains.get(id);
    if (chain) {
      cells[chain.last + NEXT] = at;
      chain.last = at;
    } else {
      chains.set(id, { first: at, last: at });
    }
    at += WIDTH;
  }

  await archive.read("stop_times.txt", ["trip_id", "stop_id", "stop_sequence"], visit, MAX_STOP_TIMES);
  return { cells, chains, headsigns: [...headsigns.keys()] };
}

function inSequence(cells: Int32Array, first: number): number[] {
  const offsets = [];
  for (let at = first; at !== BLANK; at = cells[at + NEXT]!) offsets.push(at);
  return offsets.sort((a, b) => cells[a + SEQUENCE]! - cells[b + SEQUENCE]!);
}

function callCells(cells: Int32Array, offsets: number[]): Int32Array {
  const own = new Int32Array(offsets.length * ARRIVAL);
  for (let cell = 0; cell < own.length; cell++)
    own[cell] = cells[offsets[Math.floor(cell / ARRIVAL)]! + (cell % ARRIVAL)]!;
  return own;
}

function keyOf(numbers: Int32Array): string {
  return Buffer.from(numbers.buffer).toString("latin1");
}

function callsOf({ cells, headsigns }: Rows, offsets: number[], stops: Stop[]): Call[] {
  const calls = offsets.map((at) => ({
    stop: stops[cells[at + STOP]!]!,
    sequence: cells[at + SEQUENCE]!,
    pickup: cells[at + FLAGS]! & 3,
    dropOff: (cells[at + FLAGS]! >> 2) & 3,
    approximate: cells[at + FLAGS]! >> 4 === 1,
    headsign: headsigns[cells[at + HEADSIGN]!]!,
  }));
  // Some agencies fill stop_headsign with the next stop's name, which is not what the vehicle shows.
  const announcing = calls.filter((call, position) => call.headsign === calls[position + 1]?.stop.name);
  if (announcing.length > calls.length / 2) for (const call of calls) call.headsign = "";
  return calls;
}

/** Each call's arrival and departure with the blanks filled in, or else what is wrong with them. */
function clockTimes(cells: Int32Array, offsets: number[], calls: Call[]): Int32Array | string {
  const times = new Int32Array(offsets.length * 2);
  if (cells[offsets[0]! + ARRIVAL] === BLANK || cells[offsets.at(-1)! + ARRIVAL] === BLANK) {
    return "has no time at its first or last stop";
  }
  let known = 0;
  for (let slot = 0; slot < times.length; slot++) {
    let time = cells[offsets[slot >> 1]! + ARRIVAL + (slot & 1)]!;
    if (time === BLANK) continue;
    // 00:05:00 after 23:58:00 is a common way to miswrite 24:05:00.
    if (time < times[known]! - DAY / 2) time += DAY;
    if (time < times[known]!) return `goes back in time at stop_sequence ${calls[slot >> 1]!.sequence}`;
    times[slot] = time;
    if (slot > known + 1) interpolate(times, calls, known >> 1, slot >> 1);
    known = slot;
  }
  return times;
}

/** Shares the time between two calls among those in between, by distance. */
function interpolate(times: Int32Array, calls: Call[], from: number, to: number): void {
  const covered = [0];
  for (let position = from; position < to; position++) {
    covered.push(covered.at(-1)! + Math.max(1, metersBetween(calls[position]!.stop, calls[position + 1]!.stop)));
  }
  const [left, reached] = [times[2 * from + 1]!, times[2 * to]!];
  for (let position = from + 1; position < to; position++) {
    const time = left + Math.round(((reached - left) * covered[position - from]!) / covered.at(-1)!);
    times.fill(time, 2 * position, 2 * position + 2);
  }
}
