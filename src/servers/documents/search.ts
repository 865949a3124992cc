// Ranks passages by their words and by their meaning, and fuses the two rankings.
import { parseQuery } from "../../search/terms.ts";
import { WITHIN, type Store } from "./store.ts";

export const CANDIDATES = 100;
/** So that one long document does not fill the results. More of it are given when the others run out. */
const PER_FILE = 2;
/** Of reciprocal rank fusion: the larger it is, the less a first place counts beside being in both rankings. */
const DAMPING = 10;
const WEIGHTS = { "all words": 1.1, meaning: 1, "some words": 0.5 };

type Match = keyof typeof WEIGHTS;

export interface Query {
  text: string;
  within: string;
  limit: number;
  /** The keys of the passages nearest in meaning, the best first. */
  nearest: string[];
}

export function search(store: Store, { text, within, limit, nearest }: Query): object[] {
  const { strict, loose } = parseQuery(text);
  const exact = matching(store, strict, within);
  const rankings: [Match, number[]][] = [
    ["all words", exact],
    [
      "meaning",
      nearest.flatMap((key) => store.column<number>("select id from passages where key = :key limit 1", { key })),
    ],
    ["some words", exact.length < limit ? matching(store, loose, within).filter((id) => !exact.includes(id)) : []],
  ];

  const hits = new Map<number, { id: number; match: Match; score: number }>();
  for (const [match, ids] of rankings) {
    const behind = match === "some words" ? exact.length : 0;
    for (const [rank, id] of ids.entries()) {
      const hit = hits.get(id) ?? { id, match, score: 0 };
      hit.score += WEIGHTS[match] / (DAMPING + behind + rank);
      hits.set(id, hit);
    }
  }
  const ranked = [...hits.values()].sort((a, b) => b.score - a.score);
  return spread(store, ranked, limit).map(({ id, match }) => ({ ...citationOf(store, id), match }));
}

function matching(store: Store, expressions: string[], within: string): number[] {
  if (expressions.length === 0) return [];
  const match = expressions.map((expression) => `(${expression})`).join(" OR ");
  const order = `order by bm25(words, 2, 1) limit ${CANDIDATES}`;
  if (!within) return store.column(`select rowid from words where words match :match ${order}`, { match });
  const inside = `+rowid in (select id from passages where ${WITHIN})`;
  return store.column(`select rowid from words where words match :match and ${inside} ${order}`, { match, within });
}

function spread<Hit extends { id: number }>(store: Store, ranked: Hit[], limit: number): Hit[] {
  const counts = new Map<string, number>();
  const chosen = new Set<Hit>();
  for (const hit of ranked) {
    if (chosen.size === limit) break;
    const [path = ""] = store.column<string>("select path from passages where id = :id", { id: hit.id });
    counts.set(path, (counts.get(path) ?? 0) + 1);
    if (counts.get(path)! <= PER_FILE) chosen.add(hit);
  }
  for (const hit of ranked) if (chosen.size < limit) chosen.add(hit);
  return ranked.filter((hit) => chosen.has(hit));
}

function citationOf(store: Store, id: number): object {
  const [row] = store.all<{ text: string }>(
    "select path, page, line, heading, number as passage, url, text from passages join files using (path) where id = :id",
    { id },
  );
  const present = Object.entries({ ...row, text: row?.text.trim() }).filter(([, value]) => value !== null);
  return Object.fromEntries(present);
}
