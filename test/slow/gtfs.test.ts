import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { bruteForce, meters, readTables } from "../support/brute-transit.ts";
import { startServer } from "../support/servers.ts";
import { TEST_DATA } from "../support/talaria.ts";

const file = (name) => join(TEST_DATA, "gtfs", name);
const seconds = (text) => Date.parse(text) / 1000;

describe.skipIf(!TEST_DATA)("real transit feeds", () => {
  // Each start opens 30 hours of queries. They take in the clock changes, holidays and the hours after midnight.
  test.each([
    ["montpellier-tam.zip", ["2025-10-14T18:00+02:00", "2025-10-25T21:00+02:00", "2025-11-10T21:00+01:00"]],
    ["redding-raba.zip", ["2025-03-08T06:00-08:00", "2025-06-12T06:00-07:00", "2025-11-02T00:00-07:00"]],
  ])("the planner agrees with a brute-force search on 500 queries over %s", async (name, starts) => {
    const server = await startServer("gtfs", { feed: file(name) });
    const brute = bruteForce(await readTables(file(name)));
    const draws = await fc.sample(fc.noBias(fc.array(fc.nat(), { minLength: 6, maxLength: 6 })), {
      seed: 7,
      numRuns: 2000,
    });
    const placeOf = (draw, kind) => {
      const stop = brute.stops[draw % brute.stops.length];
      return kind % 4 ? stop : { stop_lat: Number(stop.stop_lat) + 0.002, stop_lon: Number(stop.stop_lon) - 0.001 };
    };
    const queries = draws
      .map(([a, b, kind, start, offset, mode]) => ({
        from: placeOf(a, kind),
        to: placeOf(b, kind >> 2),
        time: seconds(starts[start % starts.length]) + (offset % (30 * 3600)),
        key: mode % 2 ? "depart_at" : "arrive_by",
      }))
      // Nearer than this, the answer may be to walk.
      .filter(({ from, to }) => meters(from, to) > 1000)
      .slice(0, 500);
    expect(queries).toHaveLength(500);

    let found = 0;
    for (const { from, to, time, key } of queries) {
      const [start, end] = [from, to].map((place) => place.stop_id ?? `${place.stop_lat},${place.stop_lon}`);
      const input = { from: start, to: end, [key]: new Date(time * 1000).toISOString() };
      const { journeys } = await server.call("plan_journey", input);
      const rides = journeys.map(({ legs }) => legs.filter(({ mode }) => mode !== "walk"));
      const best = journeys[0] && {
        departure: seconds(journeys[0].departure),
        arrival: seconds(journeys[0].arrival),
        rides: rides[0].length,
      };
      const [there, back] =
        key === "depart_at"
          ? [brute.earliestArrival, brute.latestDeparture]
          : [brute.latestDeparture, brute.earliestArrival];
      const far = there(from, to, time);
      const ends = far && [far.time, back(from, to, far.time, far.rides).time];
      expect(best, JSON.stringify(input)).toEqual(
        far && { departure: Math.min(...ends), arrival: Math.max(...ends), rides: far.rides },
      );
      expect(rides.flat().filter((leg) => !brute.isRidden(leg))).toEqual([]);
      const clocks = journeys.map(({ legs }) => legs.flatMap((leg) => [seconds(leg.departure), seconds(leg.arrival)]));
      expect(clocks).toEqual(clocks.map((times) => times.toSorted((a, b) => a - b)));
      if (best) found++;
    }
    expect(found).toBeGreaterThan(250);
  });

  test.each(["sample-feed.zip", "sample-feed-calendar-dates-only.zip"])(
    "%s, the specification's example, runs on its days only",
    async (name) => {
      const server = await startServer("gtfs", { feed: file(name) });
      const { journeys } = await server.call("plan_journey", {
        from: "BEATTY_AIRPORT",
        to: "FUR_CREEK_RES",
        depart_at: "2007-06-06T07:00",
      });
      expect(journeys[0]).toMatchObject({
        departure: "2007-06-06T08:00:00-07:00",
        arrival: "2007-06-06T09:20:00-07:00",
      });
      const { departures } = await server.call("departures", { stop: "BEATTY_AIRPORT", after: "2007-06-04T00:00" });
      expect(departures).toEqual([]);
    },
  );

  test("Redding's trip updates fit its feed, another town's are said not to, and Brest's alerts are read", async () => {
    const status = async (realtime, at) => {
      const server = await startServer("gtfs", { feed: file("redding-raba.zip"), realtime: file(realtime) });
      return await server.call("service_status", { at });
    };
    expect((await status("redding-raba-trip-updates.pb", "2025-06-08T21:08:05Z")).realtime_trips).toBeGreaterThan(0);
    expect((await status("redding-raba-vehicle-positions.pb", "2025-06-08T21:08:05Z")).realtime_trips).toBe(0);
    expect((await status("davis-unitrans-trip-updates.pb", "2020-01-01")).notes.join()).toContain("fit no trip");
    expect((await status("brest-bibus-alerts.pb", "2021-12-16T12:00Z")).alerts[0].header).toEqual(expect.any(String));
  });
});
