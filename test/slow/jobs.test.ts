import { setTimeout as delay } from "node:timers/promises";
import { expect, test } from "vitest";
import { CHANNEL } from "../fakes/discord/index.ts";
import { held } from "../fakes/model.ts";
import { HERE, setClock, startJobs } from "../support/jobs.ts";
import { run, writeFiles } from "../support/talaria.ts";

test("a clock that is set back repeats nothing, and one that ran a year ahead loses nothing", async () => {
  const agent = await startJobs([], { at: "2027-06-01T07:00+02:00", withDiscord: false });
  await agent.cron("create", "0 8 * * *", "Pills", "--no-agent");
  const nextRun = async () => (await agent.jobs())[0].next_run_at;
  await agent.downUntil("2027-06-01T08:05+02:00");
  await expect.poll(agent.statuses).toEqual(["ok"]);
  await agent.downUntil("2027-06-01T07:59:59+02:00");
  await agent.downUntil("2028-06-01T12:00+02:00");
  await expect.poll(agent.statuses).toEqual(["ok", "missed"]);

  await agent.downUntil("2027-06-01T07:00+02:00");
  await expect.poll(nextRun).toBe("2027-06-01T06:00:00.000Z");
  await agent.downUntil("2027-06-01T08:00+02:00");
  await expect.poll(nextRun).toBe("2027-06-02T06:00:00.000Z");
  expect(agent.statuses()).toEqual(["ok", "missed"]);
  await agent.downUntil("2027-06-02T08:00+02:00");
  await expect.poll(agent.statuses).toEqual(["ok", "ok", "missed"]);
});

test("a long run never overlaps itself, across a restart too, and is stopped at its time limit", async () => {
  const agent = await startJobs(() => held("never"));
  await agent.cron("create", "every 1s", "Think", "--deliver", HERE, "--repeat", "2");
  await expect.poll(agent.statuses).toContain("skipped");
  await expect.poll(() => agent.model.requests.length).toBe(1);
  await agent.process.stop("SIGKILL");
  agent.reconfigure({ cron: { run_timeout_seconds: 1 } });
  await agent.start();
  await expect.poll(() => agent.statuses().filter((status) => status !== "skipped")).toEqual(["failed", "failed"]);
  await agent.shown(/stopped after 1 s/);
  await expect.poll(() => agent.model.requests.every(({ isAborted }) => isAborted)).toBe(true);
  const [one, two] = (await agent.runs()).filter(({ status }) => status === "failed");
  expect(two.started_at >= one.finished_at).toBe(true);
});

test("a script that was cut short is reported and not repeated, and one that hangs is ended", async () => {
  let starts = 0;
  const agent = await startJobs([], { modelOptions: { pages: { "/started": () => ({ starts: ++starts }) } } });
  const url = JSON.stringify(new URL("/started", agent.model.config.base_url));
  writeFiles(agent.home, { "scripts/s.js": `fetch(${url}); setTimeout(() => {}, 30_000)` });
  await agent.cron("create", "in 1s", "--script", "s.js", "--no-agent", "--deliver", HERE);
  await expect.poll(() => starts).toBe(1);
  await agent.process.stop();
  agent.reconfigure({ cron: { script_timeout_seconds: 0.2 } });
  await agent.start();
  await agent.shown(/stopped while its script was running/);
  expect(starts).toBe(1);
  expect((await run(agent.home, ["cron", "run", "s.js"])).stderr).toContain("stopped after 0.2 s");
});

test("a machine that wakes after a job's time runs it, though no timer has run out", async () => {
  const agent = await startJobs([], { at: "2027-06-01T01:00+02:00" });
  await agent.cron("create", "2027-06-01T07:00", "Wake up", "--no-agent", "--deliver", HERE);
  await expect.poll(() => agent.say("/status")).toContain("next job");
  setClock(agent.home, "2027-06-01T07:05+02:00");
  await expect.poll(() => agent.discord.texts().at(-1), { timeout: 40_000 }).toMatch(/Late[^]*Wake up/);
});

test("an alert that Discord could not take for hours is followed by a note of its time", async () => {
  const agent = await startJobs([], { at: "2027-06-01T07:00+02:00" });
  agent.discord.fail(new RegExp(`POST .*${CHANNEL}/messages$`), { status: 502, times: 1000 });
  await agent.cron("create", "in 1s", "Wake up", "--no-agent", "--deliver", HERE);
  await expect.poll(agent.statuses).toEqual(["ok"]);
  expect((await agent.runs())[0].deliveries).toMatchObject([{ status: "pending" }]);
  await agent.process.stop("SIGKILL");
  agent.discord.clearFaults();
  await agent.downUntil("2027-06-01T11:00+02:00");
  await agent.shown(/Late/);
  expect(agent.discord.texts()).toEqual(["Wake up", expect.stringContaining("was due Tuesday 2027-06-01 07:00")]);
});

test("max_parallel_jobs holds runs back but not fixed text, and a one-shot that meets its own run is announced", async () => {
  const slow = held("First");
  const agent = await startJobs([slow, "Second"], { config: { cron: { max_parallel_jobs: 1 } } });
  await agent.cron("create", "in 1h", "one", "--deliver", HERE);
  await agent.cron("run", "one", "--no-wait");
  await slow.reached;
  await agent.cron("create", "in 1s", "two", "--deliver", HERE);
  await agent.cron("create", "in 1s", "Alarm", "--no-agent", "--deliver", HERE);
  await agent.shown(/Alarm/);
  await agent.cron("edit", "one", "--schedule", "in 1s");
  await agent.shown(/missed its run.*The run before it had not ended/);
  expect(agent.model.requests).toHaveLength(1);
  slow.release();
  await agent.shown(/Second/);
});

test("killed again and again while jobs fire, it delivers each one exactly once", async () => {
  const count = 80;
  const first = Date.now() + 3000;
  const jobs = Array.from({ length: count }, (_, index) => ({
    id: `job${index}`,
    prompt: `alert ${index}.`,
    no_agent: index % 2 === 0,
    deliver: HERE,
    schedule: { kind: "once", run_at: new Date(first + index * 200).toISOString() },
  }));
  const agent = await startJobs(({ text }) => text.match(/^alert \d+\./m)[0], {
    files: { "cron/jobs.json": JSON.stringify(jobs) },
  });
  for (let kill = 0; kill < 25; kill++) {
    await delay((kill * 137) % 500);
    await agent.process.stop("SIGKILL");
    agent.discord.passTime(600_000);
    await agent.start();
  }
  await expect.poll(agent.statuses, { timeout: 60_000 }).toEqual(jobs.map(() => "ok"));
  await expect.poll(() => agent.rows("select id from outbox")).toEqual([]);
  const alerts = agent.discord.texts().map((text) => text.split("\n").at(-1));
  expect(alerts.toSorted()).toEqual(jobs.map(({ prompt }) => prompt).toSorted());
});
