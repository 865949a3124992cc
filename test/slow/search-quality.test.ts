import { expect, test } from "vitest";
import { ToolSearch } from "../../src/search/search.ts";
import { mean, ndcgAt5, readSet, SETS } from "../support/search-sets.ts";
import { TEST_DATA } from "../support/talaria.ts";

test.skipIf(!TEST_DATA)("search by words has a mean nDCG@5 of 0.58 or more on the labelled sets", async () => {
  const scores = [];
  for (const name of SETS) {
    const { tools, queries } = readSet(TEST_DATA, name);
    scores.push(await ndcgAt5(new ToolSearch(tools), queries));
  }
  expect(mean(scores)).toBeGreaterThanOrEqual(0.58);
});
