// People name things, and tools mostly take their ids. So a tool that finds things by name belongs beside such a tool.
import { outlineOf, type Searchable } from "./fields.ts";
import { partsOf, wordsOf } from "./words.ts";

const FINDS = new Set(["search", "find", "lookup"]);
const IDS = new Set(["id", "ids"]);
const JUST_BEHIND = 0.99;

export class Lookups {
  /** The positions of the tools that find things, by group. */
  readonly #byGroup: Map<string | undefined, number[]>;

  constructor(tools: readonly Searchable[]) {
    const positions = [...tools.keys()].filter((position) => hasPart(tools[position]!.name, FINDS));
    this.#byGroup = Map.groupBy(positions, (position) => tools[position]!.group);
  }

  /** If one of the `best` tools takes an id, lifts the fittest lookup of the first one's group to just behind it. */
  promote(scores: Float32Array, best: { tool: Searchable; score: number }[]): void {
    const [first] = best;
    if (!first || !best.some(({ tool }) => takesId(tool))) return;
    const [lookup] = (this.#byGroup.get(first.tool.group) ?? []).toSorted((a, b) => scores[b]! - scores[a]!);
    if (lookup !== undefined) scores[lookup] = Math.max(scores[lookup]!, first.score * JUST_BEHIND);
  }
}

function takesId({ inputSchema }: Searchable): boolean {
  return Object.keys(outlineOf(inputSchema).properties).some((name) => hasPart(name, IDS));
}

function hasPart(name: string, parts: Set<string>): boolean {
  return wordsOf(name).some((word) => partsOf(word).some((part) => parts.has(part)));
}
