// Where the vectors of passages are kept, and the embedded way to keep them.
import { WITHIN, type Store } from "./store.ts";

export interface Point {
  key: string;
  path: string;
  vector: Float32Array;
}

/** Either way, the store's `vectors` table has a row for each key that has a vector. */
export interface Vectors {
  /** Tells this place from every other. */
  id: string;
  /** Whether it still holds all that the table lists. */
  isWhole(signal: AbortSignal): Promise<boolean>;
  clear(signal: AbortSignal): Promise<void>;
  /** Returns what the table should hold for each point. */
  add(points: Point[], signal: AbortSignal): Promise<(Int8Array | null)[]>;
  remove(keys: string[], signal: AbortSignal): Promise<void>;
  /** Keys, the nearest first. */
  nearest(query: Float32Array, within: string, limit: number, signal: AbortSignal): Promise<string[]>;
}

interface Loaded {
  key: string;
  values: Int8Array;
  length: number;
}

/** A byte for each dimension, compared with the query one by one. They are read at the first search. */
export function embeddedVectors(store: Store): Vectors {
  let cache = { removal: store.note("removal"), lastRow: 0, vectors: [] as Loaded[] };

  /** Rows are only appended, until some are removed. */
  function load(): Loaded[] {
    const removal = store.note("removal");
    if (cache.removal !== removal) cache = { removal, lastRow: 0, vectors: [] };
    const added = store.all<{ rowid: number; key: string; vector: Uint8Array }>(
      "select rowid, key, vector from vectors where rowid > :after order by rowid",
      { after: cache.lastRow },
    );
    for (const { rowid, key, vector } of added) {
      cache.vectors.push(loaded(key, vector));
      cache.lastRow = rowid;
    }
    return cache.vectors;
  }

  async function nearest(query: Float32Array, within: string, limit: number): Promise<string[]> {
    const keys = within && new Set(store.column<string>(`select key from passages where ${WITHIN}`, { within }));
    const best: { key: string; score: number }[] = [];
    for (const { key, values, length } of store.together(load)) {
      if (values.length !== query.length || (keys && !keys.has(key))) continue;
      const score = dot(query, values) / length;
      if (score <= (best[limit - 1]?.score ?? 0)) continue;
      best.splice(best.findLastIndex((other) => other.score >= score) + 1, 0, { key, score });
      best.length = Math.min(best.length, limit);
    }
    return best.map(({ key }) => key);
  }

  return {
    id: "embedded",
    isWhole: async () => true,
    clear: async () => {},
    add: async (points) => points.map(({ vector }) => quantized(vector)),
    remove: async () => {},
    nearest,
  };
}

/** The scale is not kept, since only the direction is compared. */
function quantized(vector: Float32Array): Int8Array {
  const largest = vector.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  return new Int8Array(vector.map((value) => Math.round((value * 127) / largest)));
}

function loaded(key: string, bytes: Uint8Array): Loaded {
  const values = new Int8Array(bytes.buffer, bytes.byteOffset, bytes.length);
  return { key, values, length: Math.sqrt(values.reduce((sum, value) => sum + value * value, 0)) || 1 };
}

function dot(a: Float32Array, b: Int8Array): number {
  let sum = 0;
  for (let index = 0; index < b.length; index++) sum += a[index]! * b[index]!;
  return sum;
}
