// RAPTOR (Delling, Pajor and Werneck, 2012): round n finds the best time to each node with n rides.
//
// One search serves both directions. Backward, it walks each line from its end and negates every time, so that less is
// always better; "board" then means where the rider gets off.
import type { Stop } from "../feed/model.ts";
import { firstWhere, walkSeconds } from "../geo.ts";
import type { Run } from "../runs.ts";
import type { Change, Direction } from "./changes.ts";
import type { Line, Network } from "./network.ts";

export interface Query {
  direction: Direction;
  /** The stops at each end, with the meters to walk there. */
  sources: Map<Stop, number>;
  targets: Map<Stop, number>;
  time: number;
  /** The worst time at the far end that is still of use. */
  limit: number;
  maxRides: number;
}

/** A ride, and through `before` all that led to it. Positions are in the run's calls. */
export interface Ride {
  run: Run;
  board: number;
  alight: number;
  /** Meters on foot so far. Between equal times, less wins. */
  walked: number;
  before: Ride | undefined;
  change: Change | undefined;
}

export interface Found {
  /** At the far end. */
  time: number;
  rides: number;
  last: Ride;
}

/** The best way first, then each that is the best with fewer rides. */
export function search(network: Network, query: Query): Found[] {
  return new Search(network, query).run();
}

class Search {
  readonly #network: Network;
  readonly #query: Query;
  /** For each node: the best time to be ready to board, with the ride and the change that give it. */
  readonly #ready: Float64Array;
  readonly #readyAfter: (Ride | undefined)[];
  readonly #readyBy: (Change | undefined)[];
  readonly #walked: Float64Array;
  /** For each node: the best time to get off there. */
  readonly #reached: Float64Array;
  /** The nodes that the last round made ready sooner, as a list and as flags. */
  #improved: number[] = [];
  readonly #isImproved: Uint8Array;
  /** Only a time below this can lead to a better journey. */
  #bound: number;

  constructor(network: Network, query: Query) {
    const { length } = network.changes.nodes;
    this.#network = network;
    this.#query = query;
    this.#ready = new Float64Array(length).fill(Infinity);
    this.#reached = this.#ready.slice();
    this.#walked = new Float64Array(length);
    this.#isImproved = new Uint8Array(length);
    this.#readyAfter = Array<undefined>(length);
    this.#readyBy = Array<undefined>(length);
    this.#bound = query.direction * query.limit + 1;
  }

  run(): Found[] {
    const { changes } = this.#network;
    const { direction, sources, time, maxRides } = this.#query;
    for (const [stop, meters] of sources) {
      for (const node of changes.nodesAt(stop)) this.#offer(node, direction * time + walkSeconds(meters), meters);
    }
    const found: Found[] = [];
    for (let rides = 1; rides <= maxRides && this.#improved.length > 0; rides++) {
      const alighted = this.#rideLines();
      const last = this.#bestAtTarget(alighted);
      if (last) found.unshift({ time: direction * this.#bound, rides, last });
      if (rides === maxRides) break;
      for (const [node, ride] of alighted) {
        const reached = this.#reached[node]!;
        if (reached >= this.#bound) continue;
        for (const change of changes.at(node, direction)) {
          this.#offer(change.node, reached + change.seconds, ride.walked + change.meters, ride, change);
        }
      }
    }
    return found;
  }

  #offer(node: number, time: number, walked: number, after?: Ride, by?: Change): void {
    if (time >= this.#bound || time > this.#ready[node]!) return;
    if (time === this.#ready[node] && !(this.#isImproved[node] && walked < this.#walked[node]!)) return;
    this.#ready[node] = time;
    this.#walked[node] = walked;
    this.#readyAfter[node] = after;
    this.#readyBy[node] = by;
    if (!this.#isImproved[node]) this.#improved.push(node);
    this.#isImproved[node] = 1;
  }

  /** Rides each line from its first improved node, and returns the nodes that this reaches sooner than before. */
  #rideLines(): Map<number, Ride> {
    const { lines, calls } = this.#network;
    const { direction } = this.#query;
    const firsts = new Int32Array(lines.length).fill(-1);
    const touched: number[] = [];
    for (const node of this.#improved) {
      if (this.#ready[node]! >= this.#bound) continue;
      for (const { line, position } of calls[node]!) {
        if (firsts[line] === -1) touched.push(line);
        if (firsts[line] === -1 || direction * (position - firsts[line]!) < 0) firsts[line] = position;
      }
    }
    const alighted = new Map<number, Ride>();
    for (const line of touched) this.#rideLine(lines[line]!, firsts[line]!, alighted);
    this.#improved = [];
    this.#isImproved.fill(0);
    return alighted;
  }

  #rideLine({ nodes, picksUp, dropsOff, runs }: Line, first: number, alighted: Map<number, Ride>): void {
    const { direction } = this.#query;
    const isForward = direction === 1;
    const canBoard = isForward ? picksUp : dropsOff;
    const canAlight = isForward ? dropsOff : picksUp;
    const boardSlot = Number(isForward);
    const runAt = (rank: number): Run => runs[isForward ? rank : runs.length - 1 - rank]!;
    const timeOf = (run: Run, slot: number): number => direction * (run.start + run.times[slot]!);
    // The run that we are on, by its rank from best to worst, and where we boarded it.
    let rank = runs.length;
    let board = -1;

    for (let position = first; position >= 0 && position < nodes.length; position += direction) {
      const node = nodes[position]!;
      if (board >= 0 && canAlight[position]) {
        const run = runAt(rank);
        const time = timeOf(run, 2 * position + 1 - boardSlot);
        if (time < this.#reached[node]! && time < this.#bound) {
          const from = nodes[board]!;
          this.#reached[node] = time;
          const walked = this.#walked[from]!;
          alighted.set(node, {
            run,
            board,
            alight: position,
            walked,
            before: this.#readyAfter[from],
            change: this.#readyBy[from],
          });
        }
      }
      if (!this.#isImproved[node] || !canBoard[position]) continue;
      const ready = this.#ready[node]!;
      const slot = 2 * position + boardSlot;
      if (rank > 0 && timeOf(runAt(rank - 1), slot) >= ready) {
        rank = firstWhere(rank - 1, (better) => timeOf(runAt(better), slot) >= ready);
        board = position;
      } else if (
        board >= 0 &&
        this.#walked[node]! < this.#walked[nodes[board]!]! &&
        timeOf(runAt(rank), slot) >= ready
      ) {
        board = position;
      }
    }
  }

  /** The ride of this round that beats the bound, which it then sets. */
  #bestAtTarget(alighted: Map<number, Ride>): Ride | undefined {
    const { changes } = this.#network;
    let best: { ride: Ride; walked: number } | undefined;
    for (const [stop, meters] of this.#query.targets) {
      for (const node of changes.nodesAt(stop)) {
        const ride = alighted.get(node);
        if (!ride) continue;
        const time = this.#reached[node]! + walkSeconds(meters);
        const walked = ride.walked + meters;
        if (time < this.#bound || (time === this.#bound && best && walked < best.walked)) {
          this.#bound = time;
          best = { ride, walked };
        }
      }
    }
    return best?.ride;
  }
}
