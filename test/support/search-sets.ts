// Labelled tool-search data and its measure, for the slow tests and the benchmarks.
import { readFileSync } from "node:fs";
import { join } from "node:path";

export const SETS = ["restbench-spotify", "restbench-spotify-fr", "restbench-tmdb", "toole", "seal-tools"];

export function readSet(dataFolder, name) {
  const read = (suffix) => readFileSync(join(dataFolder, "tool-search", `${name}.${suffix}`), "utf8");
  const tools = JSON.parse(read("tools.json")).map((tool) => ({ ...tool, group: tool.server }));
  const lines = read("queries.jsonl").trim().split("\n");
  return { tools, queries: lines.map((line) => JSON.parse(line)) };
}

export function mean(values) {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** Mean nDCG@5 with binary gains. A query that finds nothing scores zero. */
export async function ndcgAt5(search, queries) {
  const gain = (marks) => marks.reduce((sum, isRight, rank) => sum + (isRight ? 1 / Math.log2(rank + 2) : 0), 0);
  const scores = [];
  for (const { query, relevant } of queries) {
    const { hits, notice } = await search.search(query, { limit: 5 });
    if (notice) throw new Error(notice);
    const marks = hits.map(({ tool }) => relevant.includes(`${tool.server}/${tool.name}`));
    scores.push(gain(marks) / gain(relevant.slice(0, 5).map(() => true)));
  }
  return mean(scores);
}
