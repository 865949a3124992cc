// The feed's rules for changing vehicles: those of transfers.txt, and those that blocks imply.
import { type Archive, tooLarge } from "./archive.ts";
import type { Row } from "./csv.ts";
import { type Feed, type Side, TRANSFER, type TransferRule, type Trip } from "./model.ts";

/** The least time for a change, unless the feed says otherwise. */
export const CHANGE_SECONDS = 60;
const MAX_RULES = 2_000_000;

type Known = Pick<Feed, "stops" | "routes" | "trips">;

export async function readTransfers(archive: Archive, known: Known): Promise<TransferRule[]> {
  const rules = blockLinks(known.trips);
  await archive.read("transfers.txt", ["transfer_type"], (row) => {
    const type = row.number("transfer_type", 0, 5) ?? 0;
    const seconds = row.number("min_transfer_time", 0, 2 ** 31 - 1);
    const [arriving, leaving] = [sidesOf(row, "from", known), sidesOf(row, "to", known)];
    for (const from of arriving.sides) {
      for (const to of leaving.sides) rules.push({ from, to, type, seconds, rank: arriving.rank + leaving.rank });
    }
    if (rules.length > MAX_RULES) throw tooLarge(`transfers.txt joins more than ${MAX_RULES} pairs of stops.`);
  });
  return rules;
}

/** The ranks add up to the specification's order: a trip counts for more than two routes. A stop beats its station. */
function sidesOf(row: Row, side: "from" | "to", { stops, routes, trips }: Known): { sides: Side[]; rank: number } {
  const [stopId, routeId, tripId] = ["stop", "route", "trip"].map((kind) => row.text(`${side}_${kind}_id`));
  const trip = trips.get(tripId!);
  const route = trip?.route ?? routes.get(routeId!);
  const stop = stopId ? stops.get(stopId) : trip?.pattern.calls.at(side === "from" ? -1 : 0)?.stop;
  if (!stop || (tripId && !trip) || (routeId && !route)) return { sides: [], rank: 0 };
  const rank = (trip ? 100 : route ? 10 : 0) + Number(stop.platforms[0] === stop);
  return { sides: stop.platforms.map((platform) => ({ stop: platform, route, trip })), rank };
}

/** A vehicle goes on as its block's next trip. That matters only when it leaves sooner than a change would allow. */
function blockLinks(trips: Map<string, Trip>): TransferRule[] {
  const inBlocks = [...trips.values()].filter((trip) => trip.block && trip.starts.length === 1);
  const starting = Map.groupBy(inBlocks, (trip) => `${trip.pattern.calls[0]!.stop.index} ${trip.block}`);
  return inBlocks.flatMap((trip) => {
    const { stop } = trip.pattern.calls.at(-1)!;
    const end = trip.starts[0]! + trip.times.at(-2)!;
    const follows = (next: Trip): boolean => next.starts[0]! >= end && next.starts[0]! < end + CHANGE_SECONDS;
    return (starting.get(`${stop.index} ${trip.block}`) ?? []).filter(follows).map((next) => ({
      from: { stop, route: trip.route, trip },
      to: { stop, route: next.route, trip: next },
      type: TRANSFER.seated,
      seconds: undefined,
      // Above any rule that does not name both trips.
      rank: 199,
    }));
  });
}
