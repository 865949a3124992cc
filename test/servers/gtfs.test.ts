import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { feedTables, feedZip, filesOf, realtimeMessage, zipOf } from "../fakes/gtfs.ts";
import { serveHttp } from "../support/http.ts";
import { startServer } from "../support/servers.ts";
import { makeFolder, writeFiles } from "../support/talaria.ts";

const TOWN = {
  first: "20251001",
  last: "20251031",
  stops: {
    home: ['Rue "des" Lilas, Nord', 50.6, 3],
    gare: ["Gare Saint-Éloi", 50.62, 3, { location_type: 1 }],
    g1: ["Gare Saint-Éloi", 50.62, 3, { parent_station: "gare" }],
    g2: ["Gare Saint-Éloi", 50.621, 3, { parent_station: "gare" }],
    park: ["Mairie", 50.641, 3],
    campus: ["Campus", 50.661, 3],
    far: ["Mairie", 50.9, 3],
  },
  trips: [
    { id: "a", route: "A", calls: "home 08:00, g1 08:10", every: 30, until: "09:00" },
    { id: "b", route: "B", calls: "g2 08:15, park, campus 08:35", every: 30, until: "09:15" },
    { id: "night", route: "N", calls: "home 24:30, g1 24:40 pickup_type=1, far 25:00" },
  ],
};
const at = (clock) => `2025-10-14T${clock}:00+02:00`;
const COMMUTE = { from: "lilas", to: "Campus", depart_at: at("07:50") };
const tripsOf = ({ journeys }) => journeys[0].legs.map((leg) => leg.trip_id ?? leg.mode);

async function serve(feed = feedZip(TOWN), realtime) {
  const home = makeFolder({ "feed.zip": feed, ...(realtime && { "live.pb": realtime }) });
  return await startServer(
    "gtfs",
    { feed: join(home, "feed.zip"), ...(realtime && { realtime: "live.pb" }) },
    { home },
  );
}

test("departures count from noon less twelve hours, run past midnight, and need a stop that can be boarded", async () => {
  const server = await serve();
  const times = async (stop, after) =>
    (await server.call("departures", { stop, after, limit: 2 })).departures.map(({ time }) => time);
  expect(await times("home", "2025-10-26T07:00")).toEqual(["2025-10-26T08:00:00+01:00", "2025-10-26T08:30:00+01:00"]);
  expect(await times("home", at("00:10"))).toEqual([at("00:30"), at("08:00")]);
  expect(await times("gare st eloi", at("00:10"))).toEqual([at("08:15"), at("08:45")]);
  expect(await times("park", at("08:00"))).toEqual([at("08:25"), at("08:55")]);
  expect(await times("campus", at("08:00"))).toEqual([]);
  expect((await server.failure("departures", { stop: "home", after: "2025-11-05" })).code).toBe("outside_feed");
  expect((await server.failure("departures", { stop: "Mairie", after: at("08:00") })).code).toBe("ambiguous_stop");
  expect((await server.call("find_stops", { query: "harbour" })).stops).toEqual([]);
  expect((await server.call("find_stops", { query: "campos" })).stops).toMatchObject([{ id: "campus", routes: ["B"] }]);
  expect((await server.call("find_stops", { query: "50.6205,3", limit: 1 })).stops).toMatchObject([
    { id: "gare", meters: 56 },
  ]);
});

test("plans by departure or arrival, with walks, and warns of a journey on the evening before", async () => {
  const server = await serve();
  const { journeys } = await server.call("plan_journey", COMMUTE);
  expect(journeys.map(({ arrival }) => arrival)).toEqual([at("08:35"), at("09:05"), at("09:35")]);
  const onFoot = await server.call("plan_journey", { from: "50.599,3", to: "campus", arrive_by: at("09:30") });
  expect(tripsOf(onFoot)).toEqual(["walk", "a-2", "walk", "b-2"]);
  expect(onFoot.journeys[0].departure).toBe("2025-10-14T08:28:08+02:00");
  const early = await server.call("plan_journey", { from: "home", to: "campus", arrive_by: at("06:00") });
  expect(early.notes).toEqual([expect.stringContaining("2 hours before")]);
  const bare = await server.failure("plan_journey", { from: "home", to: "campus", arrive_by: "2025-10-14" });
  expect(bare.message).toContain("time of day");
});

test.each([
  ["a minimum time", [{ transfer_type: 2, min_transfer_time: 600 }], ["a", "walk", "b-2"]],
  [
    "a trip's rule over the station's",
    [{ transfer_type: 3 }, { from_trip_id: "a-2", transfer_type: 1 }],
    ["a-2", "walk", "b-2"],
  ],
  [
    "staying seated",
    [{ from_stop_id: "", to_stop_id: "", from_trip_id: "a", to_trip_id: "b", transfer_type: 4 }],
    ["a", "b"],
  ],
])("transfers honour %s", async (_, rules, trips) => {
  const transfers = rules.map((rule) => ({ from_stop_id: "gare", to_stop_id: "gare", ...rule }));
  const server = await serve(feedZip({ ...TOWN, transfers }));
  expect(tripsOf(await server.call("plan_journey", COMMUTE))).toEqual(trips);
});

test("frequencies repeat a trip up to but not at their end", async () => {
  const frequencies = [{ trip_id: "night", start_time: "6:00:00", end_time: "6:20:00", headway_secs: 600 }];
  const server = await serve(feedZip({ ...TOWN, frequencies }));
  const { departures } = await server.call("departures", { stop: "home", route: "n", after: at("00:00") });
  expect(departures).toMatchObject([{ time: at("06:00"), approximate: true }, { time: at("06:10") }]);
});

test("variants of a feed read the same, and a broken one leaves the last good one in use", async () => {
  const server = await serve();
  const expected = await server.call("plan_journey", COMMUTE);
  const tables = feedTables(TOWN);
  const files = filesOf(
    { ...tables, stop_times: tables.stop_times.toReversed() },
    { quoteAll: true, newline: "\r\n", order: (columns) => columns.reverse() },
  );
  writeFiles(server.home, {
    "feed.zip": zipOf(
      Object.fromEntries(Object.entries(files).map(([name, text]) => [`gtfs/${name}`, `\uFEFF${text}`])),
    ),
  });
  expect(await server.call("plan_journey", COMMUTE)).toEqual(expected);
  expect(expected.from).toBe(TOWN.stops.home[0]);

  for (const [bytes, cause] of [
    [feedZip(TOWN).subarray(0, 300), "not a complete zip"],
    [feedZip({ ...TOWN, routes: undefined }), "no routes.txt"],
    [
      feedZip({ ...TOWN, stop_times: "trip_id,stop_id,stop_sequence,arrival_time\na,home,1,soon" }),
      'row 2: arrival_time is "soon"',
    ],
    [feedZip({ ...TOWN, agency: `agency_timezone\n"${"x".repeat(200_000)}` }), "longer than 64 KiB"],
  ]) {
    writeFiles(server.home, { "feed.zip": bytes });
    expect(await server.call("plan_journey", COMMUTE)).toMatchObject({
      ...expected,
      stale: { reason: expect.stringContaining(cause) },
    });
  }
});

test("delays, cancellations and alerts reach departures and journeys, unless they are stale", async () => {
  const timestamp = Date.parse(at("07:50")) / 1000;
  const entities = [
    { tripUpdate: { trip: { tripId: "a" }, stopTimeUpdate: [{ stopSequence: 10, departure: { delay: 600 } }] } },
    { tripUpdate: { trip: { tripId: "b-2", startDate: "20251014", scheduleRelationship: "CANCELED" } } },
    { tripUpdate: { trip: { tripId: "b" }, stopTimeUpdate: [{ stopId: "park", scheduleRelationship: "SKIPPED" }] } },
    { alert: { informedEntity: [{ routeId: "B" }], headerText: { translation: [{ text: "Works" }] } } },
  ];
  const server = await serve(feedZip(TOWN), realtimeMessage(entities, { timestamp }));
  const home = await server.call("departures", { stop: "home", after: at("07:50"), limit: 2 });
  expect(home.departures.map(({ time, delay_seconds }) => [time, delay_seconds])).toEqual([
    [at("08:10"), 600],
    [at("08:30"), undefined],
  ]);
  expect(home.alerts).toBeUndefined();
  const park = await server.call("departures", { stop: "park", after: at("07:50"), limit: 2 });
  expect(park).toMatchObject({
    departures: [{ trip_id: "b-3" }],
    cancelled: [{ trip_id: "b" }, { trip_id: "b-2" }],
  });
  const planned = await server.call("plan_journey", COMMUTE);
  expect(tripsOf(planned)).toEqual(["a-3", "walk", "b-3"]);
  expect(planned.alerts).toMatchObject([{ header: "Works", routes: ["B"] }]);

  const later = await server.call("plan_journey", { ...COMMUTE, depart_at: at("07:55") });
  expect(tripsOf(later)).toEqual(["a", "walk", "b"]);
  expect(later.notes).toEqual([expect.stringContaining("stale")]);
});

test("extra and replaced trips can be ridden, a platform can change, and no data ends a delay", async () => {
  const seconds = (clock) => Date.parse(at(clock)) / 1000;
  const calling = (calls) =>
    Object.entries(calls).map(([stopId, clock]) => ({ stopId, departure: { time: seconds(clock) } }));
  const updates = [
    {
      trip: { tripId: "a", scheduleRelationship: "DUPLICATED" },
      tripProperties: { tripId: "copy", startDate: "20251014", startTime: "08:05:00" },
    },
    {
      trip: { tripId: "extra", routeId: "A", scheduleRelationship: "NEW" },
      stopTimeUpdate: calling({ home: "07:55", campus: "08:07" }),
    },
    {
      trip: { tripId: "a-2", startDate: "20251014", scheduleRelationship: "REPLACEMENT" },
      stopTimeUpdate: calling({ home: "08:33", park: "08:50" }),
    },
    {
      trip: { tripId: "b" },
      stopTimeUpdate: [
        { stopSequence: 10, departure: { delay: 120 }, stopTimeProperties: { assignedStopId: "g1" } },
        { stopSequence: 20, scheduleRelationship: "NO_DATA" },
      ],
    },
  ];
  const server = await serve(
    feedZip(TOWN),
    realtimeMessage(
      updates.map((tripUpdate) => ({ tripUpdate })),
      { timestamp: seconds("07:50") },
    ),
  );
  const leaving = async (stop, limit) =>
    (await server.call("departures", { stop, after: at("07:50"), limit })).departures;
  expect((await leaving("home", 4)).map(({ trip_id, time }) => [trip_id, time])).toEqual([
    ["extra", at("07:55")],
    ["a", at("08:00")],
    ["copy", at("08:05")],
    ["a-2", at("08:33")],
  ]);
  expect(await leaving("gare", 1)).toMatchObject([
    { trip_id: "b", stop_id: "g1", time: at("08:17"), delay_seconds: 120 },
  ]);
  const [atPark] = await leaving("park", 1);
  expect([atPark.trip_id, atPark.time, atPark.delay_seconds]).toEqual(["b", at("08:25"), undefined]);
  expect(tripsOf(await server.call("plan_journey", COMMUTE))).toEqual(["extra"]);
});

test("a feed is fetched from a URL with its header, and its copy serves after a restart while the source is down", async () => {
  const source = await serveHttp((request, response) =>
    request.headers["x-api-key"] === "the-feed-key" ? response.end(feedZip(TOWN)) : response.writeHead(401).end(),
  );
  onTestFinished(source.close);
  const feed = `${source.url}/gtfs.zip`;
  expect((await (await startServer("gtfs", { feed })).failure("plan_journey", COMMUTE)).message).toContain("401");

  const settings = { feed, header: "X-Api-Key: the-feed-key" };
  const server = await startServer("gtfs", settings);
  const planned = await server.call("plan_journey", COMMUTE);
  expect(tripsOf(planned)).toEqual(["a", "walk", "b"]);
  await source.close();
  const restarted = await startServer("gtfs", settings, { home: server.home });
  expect(await restarted.call("plan_journey", COMMUTE)).toMatchObject({
    ...planned,
    stale: { as_of: expect.any(String) },
  });
});
