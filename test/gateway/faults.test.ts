// Storage that refuses a write, a log that cannot be written, and faults of the process itself.
import { join } from "node:path";
import { expect, test } from "vitest";
import { calls, held } from "../fakes/model.ts";
import { said, startAgent } from "../support/agent.ts";
import { BIN, makeFolder, ROOT, run, serve } from "../support/talaria.ts";

const echo = (request) => `Re: ${said(request).at(-1)}`;

/** Makes a kind of write fail as on a full disk, where SQLite undoes the whole transaction itself. Returns the cure. */
function refuse(agent, write) {
  agent.rows(`create trigger no_room before ${write} begin select raise(rollback, 'disk is full'); end`);
  return () => agent.rows("drop trigger no_room");
}

test("a command whose change cannot be stored says why, and the conversation goes on", async () => {
  const agent = await startAgent(echo, { withDiscord: false });
  await agent.ask("Hello");
  refuse(agent, "update on conversations when new.ended_at is not null or new.model is not null");
  await expect(agent.ask("/new")).rejects.toThrow("disk is full");
  await expect(agent.ask("/model other")).rejects.toThrow("disk is full");
  expect(await agent.ask("Still there?")).toBe("Re: Still there?");
});

test("a turn and a command whose replies cannot be stored are answered once there is room", async () => {
  const agent = await startAgent([calls("mcp_errands_send", { text: "a" }), ...Array(9).fill("Sent")]);
  const cure = refuse(agent, "insert on outbox");
  agent.discord.say("Send it");
  agent.discord.say("/approve");
  await expect.poll(() => new Set(agent.process.stderr.match(/message="discord:\d+".*disk is full/g)).size).toBe(2);
  cure();
  await expect.poll(() => agent.discord.texts()).toHaveLength(2);
  expect(agent.discord.texts()).toContain("Sent");
  expect(agent.errands.calls).toHaveLength(1);
  expect(agent.rows("select count(*) as n from messages")).toEqual([{ n: 4 }]);
});

test("a stopped turn stays stopped when its end cannot be stored at once", async () => {
  const slow = held("Too late");
  const agent = await startAgent([slow, echo]);
  agent.discord.say("Think");
  await slow.reached;
  const cure = refuse(agent, "update on inbox when new.outcome = 'stopped'");
  agent.discord.say("/stop");
  await agent.process.waitFor(/could not be stored/);
  cure();
  await expect.poll(() => agent.rows("select key from inbox where outcome is null")).toEqual([]);
  expect(agent.model.requests).toHaveLength(1);
});

test("a message that cannot be joined to the running turn gets a turn of its own", async () => {
  const agent = await startAgent([calls("mcp_errands_send"), echo], {
    config: { display: { busy_input_mode: "steer" } },
  });
  const release = agent.errands.hold();
  agent.discord.say("Work");
  await expect.poll(() => agent.errands.calls.length).toBe(1);
  refuse(agent, "update on inbox when new.outcome = 'merged'");
  agent.discord.say("Faster");
  await expect.poll(() => agent.rows("select key from inbox").length).toBe(2);
  release();
  await expect.poll(() => agent.discord.texts()).toContain("Re: Faster");
});

test("a call whose result cannot be saved is not taken for one that failed", async () => {
  const files = { "cache/results": "not a folder" };
  const agent = await startAgent([calls("mcp_errands_send"), ({ text }) => text], { withDiscord: false, files });
  agent.errands.during = () => "A long receipt. ".repeat(10_000);
  expect(await agent.ask("Send it")).toMatch(/^The call was made, but its result could not be kept/);
});

test("a service outlives the reader of its log", async () => {
  const agent = await startAgent(echo);
  agent.process.child.stderr.destroy();
  agent.reconfigure({ timezone: "Mars/Olympus" });
  await expect.poll(agent.notices).toContain("IANA");
  expect(await agent.ask("Hello")).toBe("Re: Hello");
});

test("a service logs a stray rejection and goes on, and exits on a stray exception, with secrets masked", async () => {
  const env = { NODE_OPTIONS: `--import ${join(ROOT, "test/programs/stray-faults.ts")}` };
  const agent = await startAgent(echo, { withDiscord: false, env });
  agent.process.child.kill("SIGUSR2");
  await agent.process.waitFor(/Rejected with \[secret\]/);
  expect(await agent.ask("Hello")).toBe("Re: Hello");
  expect(await agent.process.stop("SIGUSR2")).toBe(1);
  await agent.process.waitFor(/Thrown with \[secret\]/);
});

test("a kill of the launcher that stands before Node 24 ends the gateway too", async () => {
  const launcher = `import { launch } from "${join(ROOT, "bin/node24.js")}"; launch(process.execPath, process.argv.slice(1));`;
  const command = [process.execPath, "--input-type=module", "-e", launcher, BIN];
  const home = makeFolder();
  await (await serve(home, ["gateway", "run", "--port", "0"], { command })).stop("SIGKILL");
  await expect.poll(async () => (await run(home, ["gateway", "status"])).stdout).toContain("not running");
});
