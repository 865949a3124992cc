import { join } from "node:path";
import { expect, test } from "vitest";
import { makeFolder, ROOT, run } from "../support/talaria.ts";

test("the demo plans tomorrow's commute, sets the reminder, and stays silent before a day with no class", async () => {
  const { code, stdout, stderr } = await run(makeFolder(), [], {
    command: [process.execPath, join(ROOT, "examples/commute/demo/main.ts")],
  });
  expect(code, stderr).toBe(0);
  expect(stdout).toContain("the model is scripted");
  // The class is at 08:15. The last bus 4 to arrive by 08:05 leaves at 07:41, and the last 12 that meets it at 07:26.
  const [, evening, morning, silent] = stdout.split(/^\d\. /m).slice(1);
  expect(evening).toMatch(/Set off at 07:26: bus 12 from Rue des Lilas at 07:26, then bus 4/);
  expect(morning).toMatch(
    /instead of at \S+ 07:23\n +Leave now: bus 12.*Signal processing at 08:15, room B204\. \d+ °C/,
  );
  expect(silent).toContain("status: silent. Messages sent: 0.");
  expect(silent).toMatch(/Removed "leave /);
  expect(silent).not.toContain("plan_journey");
});
