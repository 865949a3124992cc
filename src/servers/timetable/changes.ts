// What changed between two versions of a calendar, and the versions that were looked at.
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { makePrivateFolder, writePrivateFile } from "../../runtime/files.ts";
import { show, type Occurrence, type Shown } from "./occurrences.ts";

const KEPT_VERSIONS = 10;

export interface Changes {
  added: Shown[];
  removed: Shown[];
  /** `was` holds the former value of each field that changed. */
  changed: (Shown & { was: Partial<Shown> })[];
}

interface Seen {
  id: string;
  shown: Shown;
}

/** Descriptions are not compared: some hold the time of the export. */
export function compare(earlier: Occurrence[], later: Occurrence[], zone: string): Changes {
  const seen = (occurrence: Occurrence): Seen => ({ id: occurrence.id, shown: show(occurrence, zone) });
  const [gone, come] = [new Set(earlier.map(seen)), new Set(later.map(seen))];

  /** Takes the pairs that share a key out of both sets. */
  function pair(keyOf: (one: Seen) => string): [Shown, Shown][] {
    const waiting = Map.groupBy([...gone].reverse(), keyOf);
    return [...come].flatMap((after): [Shown, Shown][] => {
      const before = waiting.get(keyOf(after))?.pop();
      return before && gone.delete(before) && come.delete(after) ? [[before.shown, after.shown]] : [];
    });
  }

  // Some feeds have no UIDs, or new ones at each export, so what looks the same is the same.
  pair(({ shown }) => JSON.stringify(shown));
  const pairs = [
    ...pair(({ id, shown }) => (id.startsWith(" ") ? shown.title + shown.start : id)),
    ...pair(({ shown }) => shown.title + shown.start.slice(0, 10)),
  ];
  const changed = pairs.map(([before, after]) => {
    const differences = Object.entries(before).filter(([field, value]) => after[field as keyof Shown] !== value);
    return { ...after, was: Object.fromEntries(differences) };
  });
  return { added: [...come].map(({ shown }) => shown), removed: [...gone].map(({ shown }) => shown), changed };
}

/** One file for each version, whose modification time is when it was last looked at. */
export class Looks {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** That version, or else the last one looked at. */
  find(version: string | undefined): { version: string; at: number; bytes: Buffer } | undefined {
    const look = this.#all().find((one) => version === undefined || one.version === version);
    return look && { ...look, bytes: readFileSync(join(this.#folder, look.version)) };
  }

  add(version: string, bytes: Buffer): void {
    writePrivateFile(join(this.#folder, version), bytes);
    for (const old of this.#all().slice(KEPT_VERSIONS)) rmSync(join(this.#folder, old.version), { force: true });
  }

  #all(): { version: string; at: number }[] {
    makePrivateFolder(this.#folder);
    return readdirSync(this.#folder)
      .filter((name) => !name.includes("."))
      .map((version) => ({ version, at: statSync(join(this.#folder, version)).mtimeMs }))
      .sort((a, b) => b.at - a.at);
  }
}
