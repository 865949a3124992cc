import { join } from "node:path";
import { expect, test } from "vitest";
import { makeFolder, ROOT, run } from "../support/talaria.ts";

const SUITE = join(ROOT, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
const CLIENT = `${process.execPath} ${join(ROOT, "test/programs/conformance-client.ts")}`;

test.each([
  ["2025-11-25", 18],
  ["2026-07-28", 32],
])("the official conformance suite passes with our client on revision %s", async (revision, required) => {
  const args = ["client", "--command", CLIENT, "--requirements", revision, "--timeout", "90000"];
  const { code, stdout } = await run(makeFolder(), args, { command: [process.execPath, SUITE] });
  const [scored, unscored] = stdout.split("SUITE SUMMARY").at(-1).split("Not scored");
  const results = scored.match(/^[✓✗] [^:]+/gm).filter((line) => !unscored.includes(`${line} (`));
  expect(results.filter((line) => line.startsWith("✗"))).toEqual([]);
  expect(results).toHaveLength(required);
  expect(unscored).toContain("✓ auth/client-credentials-basic");
  expect(code).toBe(0);
});
