// The runs of a few days, arranged for the search.
import { ACCESS } from "../feed/model.ts";
import type { Run } from "../runs.ts";
import type { Changes } from "./changes.ts";

/** Runs that call at the same nodes and never overtake one another, earliest first. */
export interface Line {
  nodes: number[];
  picksUp: boolean[];
  dropsOff: boolean[];
  runs: Run[];
}

export interface Network {
  changes: Changes;
  lines: Line[];
  /** For each node, the lines that call there. */
  calls: { line: number; position: number }[][];
}

export function networkOf(runs: Run[], changes: Changes): Network {
  const running = runs.filter((run) => !run.live?.cancelled);
  const groups = Map.groupBy(running, (run) => {
    if (!changes.singledOut.has(run.trip)) return run.pattern;
    return run.pattern === run.trip.pattern ? run.trip : run;
  });
  const network: Network = { changes, lines: [], calls: changes.nodes.map(() => []) };
  for (const group of groups.values()) {
    const { pattern, trip } = group[0]!;
    const nodes = pattern.calls.map(({ stop }) => changes.nodeOf(stop, trip));
    const picksUp = pattern.calls.map((call) => call.pickup !== ACCESS.none);
    const dropsOff = pattern.calls.map((call) => call.dropOff !== ACCESS.none);
    for (const ordered of withoutOvertaking(group)) {
      const index = network.lines.length;
      network.lines.push({ nodes, picksUp, dropsOff, runs: ordered });
      nodes.forEach((node, position) => network.calls[node]!.push({ line: index, position }));
    }
  }
  return network;
}

function withoutOvertaking(runs: Run[]): Run[][] {
  const lines: Run[][] = [];
  for (const run of runs.sort((a, b) => a.start - b.start)) {
    const line = lines.find((earlier) => staysBehind(run, earlier.at(-1)!));
    if (line) line.push(run);
    else lines.push([run]);
  }
  return lines;
}

function staysBehind(run: Run, ahead: Run): boolean {
  const gap = run.start - ahead.start;
  return run.times === ahead.times || run.times.every((time, slot) => time + gap >= ahead.times[slot]!);
}
