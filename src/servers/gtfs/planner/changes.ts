// Where a rider can change vehicles, and how long that takes.
//
// The search keeps one best time for each node. A node is a stop; but a route or a trip that a transfer rule singles
// out has a node of its own at that stop, since the earliest arrival there is then not always the most useful.
import { type Feed, type Route, type Side, type Stop, TRANSFER, type TransferRule, type Trip } from "../feed/model.ts";
import { CHANGE_SECONDS } from "../feed/transfers.ts";
import { metersBetween, stopsNear, walkSeconds } from "../geo.ts";

export const CHANGE_METERS = 400;

/** 1 searches forward in time from a departure, and -1 backward from an arrival. */
export type Direction = 1 | -1;

export interface Change {
  node: number;
  seconds: number;
  meters: number;
  seated: boolean;
}

export class Changes {
  readonly nodes: Side[];
  /** The trips that have a node of their own somewhere. */
  readonly singledOut = new Set<Trip>();
  readonly #feed: Feed;
  readonly #ownNodes = new Map<Stop, Map<Route | Trip, number>>();
  readonly #rules: Record<"from" | "to", Map<Stop, TransferRule[]>>;
  readonly #forward: (Change[] | undefined)[];
  readonly #backward: (Change[] | undefined)[];

  constructor(feed: Feed) {
    this.#feed = feed;
    this.nodes = [...feed.stops.values()].map((stop) => ({ stop }));
    for (const side of feed.transfers.flatMap(({ from, to }) => [from, to])) {
      const owner = side.trip ?? side.route;
      const own = this.#ownNodes.get(side.stop) ?? new Map<Route | Trip, number>();
      if (!owner || own.has(owner)) continue;
      this.#ownNodes.set(side.stop, own.set(owner, this.nodes.push(side) - 1));
      if (side.trip) this.singledOut.add(side.trip);
    }
    const ranked = feed.transfers.toSorted((a, b) => b.rank - a.rank);
    this.#rules = {
      from: Map.groupBy(ranked, (rule) => rule.from.stop),
      to: Map.groupBy(ranked, (rule) => rule.to.stop),
    };
    this.#forward = Array.from({ length: this.nodes.length });
    this.#backward = Array.from({ length: this.nodes.length });
  }

  nodeOf(stop: Stop, trip: Trip): number {
    const own = this.#ownNodes.get(stop);
    return own?.get(trip) ?? own?.get(trip.route) ?? stop.index;
  }

  nodesAt(stop: Stop): number[] {
    return [stop.index, ...(this.#ownNodes.get(stop)?.values() ?? [])];
  }

  /** The changes that start at a node, or backward, those that end there. */
  at(node: number, direction: Direction): Change[] {
    if (direction === 1) return (this.#forward[node] ??= this.#find(this.nodes[node]!, "from", "to"));
    return (this.#backward[node] ??= this.#find(this.nodes[node]!, "to", "from"));
  }

  #find(here: Side, near: "from" | "to", far: "from" | "to"): Change[] {
    const rules = (this.#rules[near].get(here.stop) ?? []).filter((rule) => fits(rule[near], here));
    const walkable = new Set([
      ...stopsNear(this.#feed, here.stop, CHANGE_METERS).map(({ stop }) => stop),
      ...(here.stop.station ?? here.stop).platforms,
    ]);
    const changes: Change[] = [];
    for (const stop of new Set([...walkable, ...rules.map((rule) => rule[far].stop)])) {
      const meters = metersBetween(here.stop, stop);
      for (const node of this.nodesAt(stop)) {
        const rule = rules.find((candidate) => fits(candidate[far], this.nodes[node]!));
        if (rule ? rule.type === TRANSFER.impossible : !walkable.has(stop)) continue;
        changes.push({ node, meters, seconds: secondsFor(rule, meters), seated: rule?.type === TRANSFER.seated });
      }
    }
    return changes;
  }
}

function fits({ stop, route, trip }: Side, node: Side): boolean {
  return stop === node.stop && (!route || route === node.route) && (!trip || trip === node.trip);
}

function secondsFor(rule: TransferRule | undefined, meters: number): number {
  if (rule?.type === TRANSFER.timed || rule?.type === TRANSFER.seated) return 0;
  if (rule?.type === TRANSFER.minimum && rule.seconds !== undefined) return rule.seconds;
  return Math.max(CHANGE_SECONDS, walkSeconds(meters), rule?.seconds ?? 0);
}
