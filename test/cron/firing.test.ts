import { expect, test } from "vitest";
import { failsWith, held } from "../fakes/model.ts";
import { creating, cron, HERE, obedient, startJobs } from "../support/jobs.ts";

const text = (home, schedule, words, ...more) =>
  cron(home, "create", schedule, words, "--no-agent", "--deliver", HERE, ...more);

test("the evening job sets the morning alert, which arrives once after a kill, with no model", async () => {
  const agent = await startJobs(obedient, { at: "2027-05-31T20:00+02:00" });
  const prompt = creating({ schedule: "2027-06-01T07:12", prompt: "Leave now: bus at 07:20", no_agent: true });
  expect(await agent.say(creating({ schedule: "daily at 21", name: "Evening", prompt }))).toContain("2027-05-31 21:00");
  await agent.downUntil("2027-05-31T20:59:59+02:00");
  await agent.shown(/Next run: Tuesday 2027-06-01 07:12 GMT\+02:00/);
  const requests = agent.model.requests.length;

  await agent.downUntil("2027-06-01T07:11:58+02:00");
  await agent.shown(/^Leave now: bus at 07:20$/);
  await agent.downUntil("2027-06-01T07:12:30+02:00");
  const [, alert, ...others] = await agent.runs();
  expect(alert).toMatchObject({ status: "ok", due_at: "2027-06-01T05:12:00.000Z", deliveries: [{ to: HERE }] });
  expect(alert.started_at >= alert.due_at).toBe(true);
  expect(others).toEqual([]);
  expect(await agent.say("/status")).toContain("next job Tuesday 2027-06-01 21:00");
  expect(agent.discord.texts().filter((each) => each.startsWith("Leave now"))).toHaveLength(1);
  expect(agent.model.requests).toHaveLength(requests);
});

test("a run that is a little late is marked; one that is days late is announced as missed, once", async () => {
  const agent = await startJobs([], { at: "2027-06-01T06:00+02:00" });
  await text(agent.home, "2027-06-01T07:00", "Wake up");
  await text(agent.home, "2027-06-02T07:00", "Dentist");
  await text(agent.home, "0 8 * * *", "Pills", "--name", "Daily");
  await agent.downUntil("2027-06-01T07:01:20+02:00");
  await agent.shown(/^\*Late: this was due Tuesday 2027-06-01 07:00 GMT\+02:00.\*\n\nWake up$/);

  await agent.downUntil("2027-06-04T08:10+02:00");
  await agent.shown(/"Daily".* missed its runs from Tuesday 2027-06-01 08:00/);
  await agent.shown(/missed its run of Wednesday 2027-06-02 07:00.*\n> Dentist/);
  await agent.shown(/Late: this was due Friday 2027-06-04 08:00[^]*Pills/);
  await expect.poll(agent.statuses).toEqual(["ok", "missed", "missed", "ok"]);
  expect(agent.discord.texts()).toHaveLength(4);
  expect((await agent.jobs())[0].next_run_at).toBe("2027-06-05T06:00:00.000Z");
  expect(agent.model.requests).toEqual([]);
});

test("a run that is killed goes on; one that is killed for too long is reported, and its successor still runs", async () => {
  const [first, second] = [held("lost"), held("stale")];
  const agent = await startJobs([first, "Briefing", second, "Next briefing"], { at: "2027-06-01T07:00+02:00" });
  await agent.cron("create", "in 1s", "Brief me", "--deliver", HERE);
  await first.reached;
  await agent.restart();
  await agent.shown(/^Briefing$/);

  await agent.cron("create", "0 8 * * *", "Brief me daily", "--deliver", HERE);
  await agent.downUntil("2027-06-01T08:00+02:00");
  await second.reached;
  await agent.downUntil("2027-06-02T08:00+02:00");
  await agent.shown(/failed. Talaria stopped while working on it/);
  await agent.shown(/^Next briefing$/);
  await expect.poll(agent.statuses).toEqual(["ok", "failed", "ok"]);
  expect(agent.discord.texts()).toHaveLength(3);
});

test("a job that keeps failing tells the system channel, backs off, and says when it works again", async () => {
  let isDown = true;
  const agent = await startJobs(() => (isDown ? failsWith(400, "Bad model") : "Fine"));
  await agent.cron("create", "every 1s", "Check", "--name", "Check", "--deliver", "local");
  await expect.poll(agent.notices).toMatch(/Bad model[^]*3 times in a row, so it rests for at least 5m/);
  const [job] = await agent.jobs();
  expect(job.failures).toBe(3);
  expect(Date.parse(job.next_run_at) - Date.now()).toBeGreaterThan(240_000);

  isDown = false;
  expect((await agent.cron("run", "check")).stdout).toBe("Fine\n");
  await expect.poll(agent.notices).toMatch(/works again/);
  await expect.poll(() => agent.statuses().filter((status) => status === "ok").length).toBeGreaterThan(1);
});

test.each([
  ["its database is damaged", { files: { "hub.db": "Not a database. ".repeat(100) } }, "hub.db is damaged"],
  ["its toolkit is gone", { config: { hub: { toolkit: "gone" } } }, "no toolkit gone"],
])("an alert arrives though the hub is of no use, as %s", async (_, options, cause) => {
  const agent = await startJobs([], { command: ["up"], ...options });
  await text(agent.home, "in 1s", "Wake up");
  await agent.shown(/^Wake up$/);
  await expect.poll(agent.notices).toContain(cause);
});
