// Small made-up transit feeds: GTFS zips and GTFS-Realtime messages.
import { crc32, deflateRawSync } from "node:zlib";
import bindings from "gtfs-realtime-bindings";

const WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/**
 * The tables of a feed, as arrays of rows.
 *
 *     feedTables({
 *       stops: { home: ["Rue des Lilas", 50.6, 3.0], campus: ["Campus", 50.65, 3.1] },
 *       trips: [{ id: "t1", route: "12", calls: "home 07:00, campus 07:25", every: 15, until: "09:00" }],
 *     })
 *
 * A stop's fourth item, and a trip's other keys, are more columns. A call is `stop time`, `stop arrival departure` or
 * `stop` alone, and then any `column=value`. `every` (minutes) repeats a trip as `t1`, `t1-2`... The service `daily`
 * runs from `first` to `last`. Any other key is a table, which replaces the one that would be made.
 */
export function feedTables({ zone = "Europe/Paris", first = "20200101", last = "20991231", stops, trips, ...tables }) {
  const made = trips.flatMap(({ id, route = "1", calls, every, until, ...columns }) => {
    const rows = calls.split(",").map(callRow);
    const count = every ? Math.floor((secondsOf(until) - secondsOf(rows[0].departure_time)) / (every * 60)) + 1 : 1;
    return Array.from({ length: count }, (_, index) => {
      const trip_id = index === 0 ? id : `${id}-${index + 1}`;
      const shifted = (time) => time && clockOf(secondsOf(time) + index * (every ?? 0) * 60);
      return {
        trip: { route_id: route, service_id: "daily", trip_id, ...columns },
        calls: rows.map((row) => ({
          trip_id,
          ...row,
          arrival_time: shifted(row.arrival_time),
          departure_time: shifted(row.departure_time),
        })),
      };
    });
  });
  return {
    agency: [
      { agency_id: "demo", agency_name: "Made-up Transit", agency_url: "https://example.com", agency_timezone: zone },
    ],
    stops: Object.entries(stops).map(([stop_id, [stop_name, stop_lat, stop_lon, more]]) => ({
      stop_id,
      stop_name,
      stop_lat,
      stop_lon,
      ...more,
    })),
    routes: [...new Set(made.map(({ trip }) => trip.route_id))].map((id) => ({
      route_id: id,
      route_short_name: id,
      route_type: 3,
    })),
    calendar: [serviceRow("daily", "1111111", first, last)],
    trips: made.map(({ trip }) => trip),
    stop_times: made.flatMap(({ calls }) => calls),
    ...tables,
  };
}

/** A row of calendar.txt. `days` is seven digits, from Monday. */
export function serviceRow(service_id, days, start_date, end_date) {
  return {
    service_id,
    ...Object.fromEntries(WEEKDAYS.map((name, index) => [name, days[index]])),
    start_date,
    end_date,
  };
}

function callRow(call, index) {
  const words = call.trim().split(/ +/);
  const [stop_id, arrival_time = "", departure_time = arrival_time] = words.filter((word) => !word.includes("="));
  const columns = Object.fromEntries(words.filter((word) => word.includes("=")).map((word) => word.split("=")));
  return { arrival_time, departure_time, stop_id, stop_sequence: (index + 1) * 10, ...columns };
}

function secondsOf(clock) {
  const [hours, minutes, seconds = 0] = clock.split(":").map(Number);
  return hours * 3600 + minutes * 60 + seconds;
}

function clockOf(seconds) {
  return [seconds / 3600, (seconds / 60) % 60, seconds % 60]
    .map((part) => String(Math.floor(part)).padStart(2, "0"))
    .join(":");
}

export function csvOf(rows, { quoteAll = false, newline = "\n", order = (columns) => columns } = {}) {
  const columns = order([...new Set(rows.flatMap(Object.keys))]);
  const field = (value = "") =>
    quoteAll || /[",\r\n]/.test(value) ? `"${String(value).replaceAll('"', '""')}"` : value;
  const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  return lines.map((fields) => fields.map(field).join(",") + newline).join("");
}

/** The files of a feed by name. A table may also be given as its text, or as undefined to leave it out. */
export function filesOf(tables, style = {}) {
  const present = Object.entries(tables).filter(([, rows]) => rows !== undefined);
  return Object.fromEntries(
    present.map(([name, rows]) => [`${name}.txt`, Array.isArray(rows) ? csvOf(rows, style) : rows]),
  );
}

/** The zip of a feed that is described as for `feedTables`. */
export function feedZip(description) {
  return zipOf(filesOf(feedTables(description)));
}

export function zipOf(files) {
  const [entries, directory] = [[], []];
  let offset = 0;
  for (const [path, content] of Object.entries(files)) {
    const [name, bytes] = [Buffer.from(path), Buffer.from(content)];
    const packed = deflateRawSync(bytes);
    // Version 2.0, UTF-8 names, deflated, dated 1980-01-01.
    const fields = [
      words(2, 20, 0x800, 8, 0, 33),
      words(4, crc32(bytes), packed.length, bytes.length),
      words(2, name.length, 0),
    ];
    entries.push(Buffer.concat([words(4, 0x04034b50), ...fields, name, packed]));
    directory.push(
      Buffer.concat([words(4, 0x02014b50), words(2, 20), ...fields, words(2, 0, 0, 0), words(4, 0, offset), name]),
    );
    offset += entries.at(-1).length;
  }
  const listing = Buffer.concat(directory);
  const end = [
    words(4, 0x06054b50),
    words(2, 0, 0, entries.length, entries.length),
    words(4, listing.length, offset),
    words(2, 0),
  ];
  return Buffer.concat([...entries, listing, ...end]);
}

function words(width, ...values) {
  const bytes = Buffer.alloc(width * values.length);
  values.forEach((value, index) => bytes.writeUIntLE(value, width * index, width));
  return bytes;
}

/** A GTFS-Realtime message. Each entity is `{tripUpdate}` or `{alert}`, with the specification's fields in camel case. */
export function realtimeMessage(entities, header = {}) {
  const { FeedMessage } = bindings.transit_realtime;
  const message = FeedMessage.fromObject({
    header: { gtfsRealtimeVersion: "2.0", timestamp: Math.floor(Date.now() / 1000), ...header },
    entity: entities.map((entity, index) => ({ id: String(index), ...entity })),
  });
  return Buffer.from(FeedMessage.encode(message).finish());
}
