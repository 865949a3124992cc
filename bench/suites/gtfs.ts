// Loading Montpellier's feed and one of ten times its size, and planning journeys on both. Needs TALARIA_TEST_DATA.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { loadFeed } from "../../src/servers/gtfs/feed/load.ts";
import { Places } from "../../src/servers/gtfs/places.ts";
import { Planner } from "../../src/servers/gtfs/planner/plan.ts";
import { NO_UPDATES } from "../../src/servers/gtfs/runs.ts";
import { csvOf, filesOf, zipOf } from "../../test/fakes/gtfs.ts";
import { readTables } from "../../test/support/brute-transit.ts";
import { installPeer, measure, percentile, ROOT, row, scratchFolder } from "../harness.ts";

const MIDNIGHT = Date.parse("2025-10-14T00:00+02:00") / 1000;
const RUNS = { count: 300, warmUp: 50 };

function load(...args) {
  const program = join(ROOT, "bench/programs/gtfs-load.ts");
  const runs = [1, 2, 3].map(() =>
    JSON.parse(execFileSync(process.execPath, [program, ...args], { encoding: "utf8" })),
  );
  const median = (key) =>
    percentile(
      runs.map((run) => run[key]),
      0.5,
    );
  return { ms: median("ms"), cpuMs: median("cpuMs"), mib: median("mib") };
}

/** Ten towns with their own ids, each a degree east of the last. */
function tenfold(tables) {
  const own = (column) => /(stop|trip|route)_id$|^parent_station$/.test(column);
  const moved = (town) => (original) => {
    const copy = { ...original };
    for (const column in copy) if (copy[column] && own(column)) copy[column] += `-${town}`;
    if (copy.stop_lon) copy.stop_lon = Number(copy.stop_lon) + town;
    return copy;
  };
  const files = Object.entries(tables).map(([name, rows]) => {
    const towns = Object.keys(rows[0]).some(own) ? 10 : 1;
    const texts = Array.from({ length: towns }, (_, town) => csvOf(rows.map(moved(town))));
    return [`${name}.txt`, texts.map((text, town) => (town ? text.slice(text.indexOf("\n") + 1) : text)).join("")];
  });
  return zipOf(Object.fromEntries(files));
}

async function ourRouter(path, suffix = "") {
  const feed = await loadFeed(readFileSync(path));
  const [places, planner] = [new Places(feed), new Planner(feed)];
  return ({ from, to, clock }) => {
    const ends = { from: places.resolve(from + suffix), to: places.resolve(to + suffix) };
    return planner.plan({ ...ends, time: MIDNIGHT + clock, direction: 1, maxTransfers: 5, count: 1 }, NO_UPDATES)[0];
  };
}

/** It is given the feed without byte order marks, and with 0 for a blank pickup or drop-off type, at which it warns. */
async function minotorRouter(tables) {
  const require = createRequire(join(installPeer("minotor@1.0.7"), "index.js"));
  const dist = "./node_modules/minotor/dist";
  const [{ GtfsParser }, { Query, Router, Time }] = await Promise.all(
    ["parser", "router"].map((name) => import(require.resolve(`${dist}/${name}.esm.js`))),
  );
  const path = join(scratchFolder(), "plain.zip");
  const stop_times = tables.stop_times.map((call) => ({
    ...call,
    pickup_type: call.pickup_type || 0,
    drop_off_type: call.drop_off_type || 0,
  }));
  writeFileSync(path, zipOf(filesOf({ ...tables, stop_times })));
  const { timetable, stopsIndex } = await new GtfsParser(path).parse(new Date("2025-10-14T12:00"));
  const router = new Router(timetable, stopsIndex);
  return ({ from, to, clock }) =>
    router
      .route(new Query.Builder().from(from).to(to).departureTime(Time.fromSeconds(clock)).maxTransfers(5).build())
      .bestRoute();
}

export default async function ({ peers }) {
  if (!process.env.TALARIA_TEST_DATA) return console.log("Skipped: TALARIA_TEST_DATA is not set.");
  const path = join(process.env.TALARIA_TEST_DATA, "gtfs/montpellier-tam.zip");
  const [ours, theirs] = [load(path), peers ? load(path, installPeer("gtfs@4.21.0")) : undefined];
  row("load Montpellier", "ms", ours.ms, { "npm gtfs": theirs?.ms });
  row("processor time", "ms", ours.cpuMs, { "npm gtfs": theirs?.cpuMs });
  row("peak memory", "MiB", ours.mib, { "npm gtfs": theirs?.mib });

  const tables = await readTables(path);
  const stations = tables.stops.filter((stop) => stop.location_type === "1");
  const station = (draw) => stations[draw % stations.length].stop_id;
  const queries = Array.from({ length: RUNS.count }, (_, index) => ({
    from: station(index * 7919),
    to: station(index * 104_729 + 331),
    clock: 6 * 3600 + ((index * 6007) % (13 * 3600)),
  }));
  const time = async (route) => ({
    ...(await measure((index) => route(queries[index]), RUNS)),
    found: queries.filter(route).length,
  });
  const [journey, minotor] = [
    await time(await ourRouter(path)),
    peers ? await time(await minotorRouter(tables)) : undefined,
  ];
  row("best journey, median", "ms", journey.p50, { minotor: minotor?.p50 });
  row("best journey, p99", "ms", journey.p99, { minotor: minotor?.p99 });
  row(`journeys found, of ${RUNS.count}`, "", journey.found, { minotor: minotor?.found });

  const large = join(scratchFolder(), "tenfold.zip");
  writeFileSync(large, tenfold(tables));
  const loaded = load(large);
  row("load ten Montpelliers", "ms", loaded.ms, { one: ours.ms });
  row("processor time", "ms", loaded.cpuMs, { one: ours.cpuMs });
  row("peak memory", "MiB", loaded.mib, { one: ours.mib });
  row("best journey in one of them, median", "ms", (await time(await ourRouter(large, "-4"))).p50, {
    one: journey.p50,
  });
}
