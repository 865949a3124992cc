// A limit on the size of its files makes every write of a process fail, as on a full disk.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { calls } from "../fakes/model.ts";
import { said, startAgent } from "../support/agent.ts";
import { BIN, makeFolder, run } from "../support/talaria.ts";

test.runIf(process.platform === "linux")(
  "a turn and a new message wait out a full disk, and no call is repeated",
  async () => {
    const last = (request) => said(request).at(-1);
    const agent = await startAgent([calls("mcp_errands_send"), last, last]);
    const limit = (bytes) => execFileSync("prlimit", [`--pid=${agent.process.child.pid}`, `--fsize=${bytes}:`]);
    const release = agent.errands.hold();
    agent.discord.say("Send it");
    await expect.poll(() => agent.errands.calls.length).toBe(1);

    limit(0);
    release();
    agent.discord.say("And then?");
    await agent.process.waitFor(/A turn could not be stored.*disk/);
    await agent.process.waitFor(/could not be taken in.*disk/);
    await expect(agent.ask("Hello")).rejects.toThrow("500");

    limit("unlimited");
    await expect.poll(() => agent.discord.texts()).toEqual([expect.stringMatching(/^Outcome unknown/), "And then?"]);
    expect(agent.errands.calls).toHaveLength(1);
    expect(agent.rows("pragma integrity_check")).toEqual([{ integrity_check: "ok" }]);
  },
);

test.runIf(process.platform === "linux")("an edit that finds no room leaves every setting in config.yaml", async () => {
  const config = "timezone: UTC\nagent:\n  max_turns: 7\n";
  const home = makeFolder({ "config.yaml": config });
  const command = ["prlimit", `--fsize=${config.length}`, process.execPath, BIN];
  const { code, stderr } = await run(home, ["config", "set", "timezone", "America/Los_Angeles"], { command });
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining("Cannot write") });
  expect(readFileSync(join(home, "config.yaml"), "utf8")).toBe(config);
});
