// A journey search that shares no code or method with the planner. It reads a feed's raw files, and each round tries
// every vehicle at every stop. It follows the rules of docs/gtfs.md, as far as the real feeds of the tests need them.
import { buffer } from "node:stream/consumers";
import { openPromise } from "yauzl";

const DAY = 86_400;

export async function readTables(path) {
  const zip = await openPromise(path);
  const tables = {};
  for await (const entry of zip.eachEntry()) {
    const text = new TextDecoder().decode(await buffer(await zip.openReadStreamPromise(entry)));
    const fields = (line) => line.split(/,(?=(?:[^"]*"[^"]*")*[^"]*$)/).map((field) => field.replace(/^"|"$/g, ""));
    const [header, ...rows] = text.split(/\r?\n/).filter(Boolean).map(fields);
    tables[entry.fileName.replace(".txt", "")] = rows.map((row) =>
      Object.fromEntries(header.map((name, index) => [name, row[index] ?? ""])),
    );
  }
  return tables;
}

export function meters(a, b) {
  const vector = ({ stop_lat, stop_lon }) => {
    const [lat, lon] = [(stop_lat * Math.PI) / 180, (stop_lon * Math.PI) / 180];
    return [Math.cos(lat) * Math.cos(lon), Math.cos(lat) * Math.sin(lon), Math.sin(lat)];
  };
  const [u, v] = [vector(a), vector(b)];
  return 2 * 6_371_000 * Math.asin(Math.hypot(u[0] - v[0], u[1] - v[1], u[2] - v[2]) / 2);
}

export function bruteForce(tables) {
  const stops = tables.stops.filter((stop) => !Number(stop.location_type));
  const indexOf = new Map(stops.map((stop, index) => [stop.stop_id, index]));
  const listed = new Map(tables.transfers.map((row) => [`${row.from_stop_id} ${row.to_stop_id}`, row.transfer_type]));
  const changes = stops.flatMap((a, from) =>
    stops.flatMap((b, to) => {
      const [type, distance] = [listed.get(`${a.stop_id} ${b.stop_id}`), meters(a, b)];
      const isPossible =
        type !== undefined || distance <= 400 || (a.parent_station && a.parent_station === b.parent_station);
      return isPossible ? [{ from, to, seconds: type === "1" ? 0 : Math.max(60, Math.ceil(distance)) }] : [];
    }),
  );
  const rowsOf = Map.groupBy(tables.stop_times, (row) => row.trip_id);
  const trips = tables.trips.map((trip) => ({ ...trip, calls: callsOf(rowsOf.get(trip.trip_id) ?? []) }));

  function callsOf(rows) {
    const seconds = (text) => (text ? text.split(":").reduce((sum, part) => sum * 60 + Number(part), 0) : undefined);
    const calls = rows
      .toSorted((a, b) => a.stop_sequence - b.stop_sequence)
      .map((row) => ({
        stop: indexOf.get(row.stop_id),
        arrives: seconds(row.arrival_time),
        leaves: seconds(row.departure_time),
        on: row.pickup_type !== "1",
        off: row.drop_off_type !== "1",
      }));
    const along = (from, to) =>
      from === to ? 0 : Math.max(1, meters(stops[calls[from].stop], stops[calls[from + 1].stop])) + along(from + 1, to);
    return calls.map((call, index) => {
      if (call.arrives !== undefined) return call;
      const before = calls.findLastIndex((other, at) => at < index && other.arrives !== undefined);
      const after = calls.findIndex((other, at) => at > index && other.arrives !== undefined);
      const time =
        calls[before].leaves +
        Math.round(((calls[after].arrives - calls[before].leaves) * along(before, index)) / along(before, after));
      return { ...call, arrives: time, leaves: time };
    });
  }

  // A rider may stay on a vehicle that goes on at once as the next trip of its block.
  const blocks = Map.groupBy(
    trips.filter((trip) => trip.block_id && trip.calls.length > 0),
    (trip) => trip.block_id,
  );
  const stays = [...blocks.values()].flatMap((block) =>
    block.flatMap((a) =>
      block
        .filter((b) => {
          const [end, start] = [a.calls.at(-1), b.calls[0]];
          return end.stop === start.stop && start.leaves >= end.arrives && start.leaves < end.arrives + 60;
        })
        .map((b) => [a.trip_id, b.trip_id]),
    ),
  );
  const [previousOf, nextOf] = [Map.groupBy(stays, ([, b]) => b), Map.groupBy(stays, ([a]) => a)];

  const days = new Map();
  function vehiclesOn(day) {
    if (days.has(day)) return days.get(day);
    const noon = new Date((day + 0.5) * DAY * 1000);
    const date = noon.toISOString().slice(0, 10).replaceAll("-", "");
    const weekday = noon.toLocaleDateString("en", { weekday: "long", timeZone: "UTC" }).toLowerCase();
    const hour = Number.parseInt(noon.toLocaleTimeString("en-GB", { timeZone: tables.agency[0].agency_timezone }));
    const origin = day * DAY - (hour - 12) * 3600;
    const active = new Set(
      tables.calendar
        .filter((row) => row[weekday] === "1" && row.start_date <= date && date <= row.end_date)
        .map((row) => row.service_id),
    );
    for (const row of tables.calendar_dates)
      if (row.date === date) active[row.exception_type === "1" ? "add" : "delete"](row.service_id);
    days.set(
      day,
      trips.filter((trip) => active.has(trip.service_id)).map((trip) => ({ ...trip, origin })),
    );
    return days.get(day);
  }
  const vehiclesAround = (time) => [-2, -1, 0, 1, 2].flatMap((shift) => vehiclesOn(Math.floor(time / DAY) + shift));

  /** The seconds on foot between each stop and a place, which is a stop or a position. */
  function walks(place) {
    const reach = place.stop_id ? 400 : 1000;
    return stops.map((stop) => (meters(place, stop) <= reach ? Math.ceil(meters(place, stop)) : Infinity));
  }

  function earliestArrival(from, to, time, maxRides = 6) {
    const [ready, last, vehicles] = [walks(from).map((seconds) => time + seconds), walks(to), vehiclesAround(time)];
    const riddenToEnd = new Map();
    let best;
    for (let rides = 1; rides <= maxRides; rides++) {
      const arrived = stops.map(() => Infinity);
      for (const { trip_id, calls, origin } of vehicles) {
        let aboard = previousOf.get(trip_id)?.some(([a]) => riddenToEnd.get(`${a} ${origin}`) < rides);
        for (const call of calls) {
          if (call === calls.at(-1) && aboard && nextOf.has(trip_id) && !riddenToEnd.has(`${trip_id} ${origin}`))
            riddenToEnd.set(`${trip_id} ${origin}`, rides);
          if (aboard && call.off && call !== calls[0])
            arrived[call.stop] = Math.min(arrived[call.stop], origin + call.arrives);
          aboard ||= call.on && ready[call.stop] <= origin + call.leaves;
        }
      }
      const end = Math.min(...arrived.map((moment, stop) => moment + last[stop]));
      if (end < (best?.time ?? time + DAY + 1)) best = { time: end, rides };
      for (const change of changes)
        ready[change.to] = Math.min(ready[change.to], arrived[change.from] + change.seconds);
    }
    return best;
  }

  function latestDeparture(from, to, time, maxRides = 6) {
    const [due, first, vehicles] = [walks(to).map((seconds) => time - seconds), walks(from), vehiclesAround(time)];
    const useful = new Map();
    let best;
    for (let rides = 1; rides <= maxRides; rides++) {
      const leaving = stops.map(() => -Infinity);
      for (const { trip_id, calls, origin } of vehicles) {
        const staysOn = nextOf.get(trip_id)?.some(([, b]) => useful.get(`${b} ${origin}`) < rides);
        const exit = staysOn
          ? calls.length - 1
          : calls.findLastIndex((call) => call.off && origin + call.arrives <= due[call.stop]);
        if (exit > 0 && previousOf.has(trip_id) && !useful.has(`${trip_id} ${origin}`))
          useful.set(`${trip_id} ${origin}`, rides);
        for (let index = 0; index < exit; index++) {
          const { on, stop, leaves } = calls[index];
          if (on) leaving[stop] = Math.max(leaving[stop], origin + leaves);
        }
      }
      const start = Math.max(...leaving.map((moment, stop) => moment - first[stop]));
      if (start > (best?.time ?? time - DAY - 1)) best = { time: start, rides };
      for (const change of changes) due[change.from] = Math.max(due[change.from], leaving[change.to] - change.seconds);
    }
    return best;
  }

  /** Whether a vehicle really makes this leg of a result. */
  function isRidden(leg) {
    const [leaves, arrives] = [Date.parse(leg.departure) / 1000, Date.parse(leg.arrival) / 1000];
    return vehiclesAround(leaves).some(
      ({ trip_id, calls, origin }) =>
        trip_id === leg.trip_id &&
        calls.some(
          (call) => call.on && stops[call.stop].stop_id === leg.from_stop_id && origin + call.leaves === leaves,
        ) &&
        calls.some(
          (call) => call.off && stops[call.stop].stop_id === leg.to_stop_id && origin + call.arrives === arrives,
        ),
    );
  }

  return { stops, earliestArrival, latestDeparture, isRidden };
}
