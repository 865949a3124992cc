import { expect, test } from "vitest";
import { runRequestPath } from "../support/request-path.ts";

test.each(["as two processes", "in one process"])(
  "a Discord message reaches a real tool through the hub, %s, and its answer comes back once",
  async (layout) => {
    expect(await runRequestPath({ together: layout === "in one process" })).toEqual({
      answers: ["The folder holds: [FILE] budget.csv, [FILE] notes.txt", "You asked: Which files are in my folder?"],
      modelRequests: 3,
    });
  },
);
