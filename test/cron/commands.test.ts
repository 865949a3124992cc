import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHANNEL } from "../fakes/discord/index.ts";
import { cron, setClock, startJobs } from "../support/jobs.ts";
import { makeFolder, run } from "../support/talaria.ts";

test("on a host in UTC, times mean the configured zone, and a manual run does not move them", async () => {
  const agent = await startJobs([], { at: "2027-04-01T12:00Z", withDiscord: false });
  const once = await agent.cron("create", "2027-06-01T07:12", "Bus", "--no-agent");
  expect(once.stdout).toContain("Next run: Tuesday 2027-06-01 07:12 GMT+02:00 (Europe/Paris)");
  expect((await agent.cron("run", "bus")).stdout).toBe("Bus\n");
  await agent.cron("create", "0 8 * * *", "Pills", "--no-agent");
  await agent.cron("run", "pills");
  agent.reconfigure({ timezone: "Asia/Tokyo" });
  expect(await agent.jobs()).toMatchObject([
    { name: "Pills", timezone: "Europe/Paris", next_run_at: "2027-04-02T06:00:00.000Z" },
    { name: "Bus", timezone: "Europe/Paris", next_run_at: "2027-06-01T05:12:00.000Z" },
  ]);
  // Two months is more than a timer can hold.
  expect(agent.statuses()).toEqual(["ok", "ok"]);
  expect(agent.process.stderr).not.toContain("TimeoutOverflowWarning");
});

test("a job is edited, paused, resumed and removed by its id or its name", async () => {
  const home = makeFolder({ ".env": "HERMES_TIMEZONE=America/Lima" });
  setClock(home, "2027-06-01T12:00Z");
  const created = await cron(home, "create", "daily at 8", "News", "--json");
  expect(created.stderr).toContain("The gateway is not running");
  const { id, next_run_at } = created.json();
  expect(next_run_at).toBe("2027-06-01T13:00:00.000Z");
  expect((await cron(home, "edit", "NEWS", "--timezone", "Asia/Tokyo")).stdout).toContain("06-02 08:00 GMT+09:00");
  expect((await cron(home, "pause", id)).stdout).toContain("It is paused");
  setClock(home, "2027-06-09T12:00Z");
  expect((await cron(home, "resume", id)).stdout).toContain("06-10 08:00");
  expect((await cron(home, "add", "1h", "News")).stderr).toContain(`${id} has the same name, and still runs`);
  expect((await run(home, ["cron", "rm", "news"])).stderr).toContain("Several jobs are named");
  await cron(home, "rm", id);
  expect((await cron(home)).stdout).toMatch(/^ID.*\n\w{12} +News +every 1h.*\n$/);
});

test("a job that could not work is refused when it is made", async () => {
  const home = makeFolder();
  for (const [words, expected] of [
    [["2020-01-01T07:00", "x"], "has passed"],
    [["1h"], "needs a prompt"],
    [["1h", "x", "--deliver", "telegram"], "is not configured"],
    [["1h", "x", "--timezone", "Paris"], "not an IANA time zone"],
  ]) {
    expect(await run(home, ["cron", "create", words].flat())).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(expected),
    });
  }
});

test("the jobs of a Hermes home are adopted once, and its file stays as it was", async () => {
  const origin = { platform: "discord", chat_id: CHANNEL, thread_id: null };
  const jobs = [
    { id: "a1", name: "Due", prompt: "Two\nlines", origin, schedule: { kind: "once", run_at: "2027-06-01T07:00:00" } },
    { id: "a2", name: "Seconds last", prompt: "x", schedule: { kind: "cron", expr: "5 9 * * * 30" }, model: null },
    { id: "a3", name: "Off", prompt: "x", enabled: false, deliver: "telegram:42", schedule: "every 30m" },
    { id: "a4", name: "Watch", prompt: "x", monitor_url: "x", schedule: { kind: "interval", minutes: 5 } },
    { id: "a5", name: "Broken", prompt: "x", schedule: { kind: "cron", expr: "never" } },
  ];
  const file = `\uFEFF${JSON.stringify({ jobs }).replace("\\n", "\n")}`;
  const agent = await startJobs(["Good morning"], { at: "2027-06-01T07:00+02:00", files: { "cron/jobs.json": file } });
  await agent.shown(/Good morning/);
  expect(agent.model.requests[0].text).toContain("Two\nlines");
  await expect
    .poll(agent.notices)
    .toMatch(
      /Adopted 4 .*\n.*"Off" cannot post on telegram.*\n.*"Watch" is paused.*monitor_url.*\n.*"Broken" was left out/,
    );

  await agent.cron("remove", "off");
  await agent.restart("SIGTERM");
  expect(await agent.jobs()).toMatchObject([
    { id: "a2", next_run_at: "2027-06-01T07:05:30.000Z", deliver: "local" },
    { id: "a1", state: "completed" },
    { id: "a4", state: "paused" },
  ]);
  expect(agent.notices().match(/Adopted/g)).toHaveLength(1);
  expect(readFileSync(join(agent.home, "cron/jobs.json"), "utf8")).toBe(file);
  expect(readdirSync(join(agent.home, "cron"))).toContain("cron.db");
});
