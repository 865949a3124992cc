import { expect, test } from "vitest";
import { FRIEND, OTHER_CHANNEL, OWNER } from "../fakes/discord/index.ts";
import { calls } from "../fakes/model.ts";
import { creating, HERE, obedient, order, startJobs } from "../support/jobs.ts";
import { run, writeFiles } from "../support/talaria.ts";

const inHub = {
  command: ["up"],
  config: { mcp_servers: {} },
  async before({ home, errands }) {
    writeFiles(home, { "hub.yaml": { integrations: { errands: { url: errands.url } } } });
    expect((await run(home, ["hub", "apply", "hub.yaml"])).code).toBe(0);
  },
};
const oneShot = (name) => creating({ schedule: "in 1h", prompt: "Hello", name });

test("a run may list jobs and make a few one-shots, but nothing recurring, and may not touch other jobs", async () => {
  const agent = await startJobs(obedient);
  const orders = [
    creating({ schedule: "every monday 9am", prompt: "Again" }),
    order("cronjob", { action: "list" }),
    order("cronjob", { action: "remove", job_id: "other" }),
    order("cronjob", { action: "update", job_id: "parent", schedule: "in 1m" }),
    ...Array.from({ length: 11 }, (_, index) => oneShot(`child ${index}`)),
    order("cronjob", { action: "update", job_id: "child 0", schedule: "every 1h" }),
  ];
  await agent.cron("create", "1d", "Hi", "--name", "other");
  await agent.cron("create", "1d", orders.join("\n"), "--name", "parent");
  const { stdout } = await agent.cron("run", "parent");
  expect(stdout).toMatch(/one-shots only[^]*"other"[^]*(A run may only[^]*){2}may make 10 jobs.\n.*one-shots only/);
  expect(await agent.jobs()).toHaveLength(12);
  for (let round = 0; round < 4; round++) await agent.cron("run", "parent");
  expect((await agent.cron("run", "parent")).stdout).toContain("50 jobs a day");
  expect(await agent.jobs()).toHaveLength(52);
});

test("a job that keeps scheduling a copy of itself ends", async () => {
  const again = calls("cronjob", { action: "create", schedule: new Date(), prompt: "Again" });
  const agent = await startJobs(({ last, text }) => (last.role === "tool" ? text : again));
  await agent.cron("create", "in 1s", "Again", "--deliver", HERE);
  await agent.shown(/only 5 deep/);
  expect(agent.statuses()).toHaveLength(6);
});

test.each([
  [true, /^Result: Created.*\nCreated.*every 1h/, /^A run of "p" made a recurring job: .*every 1h/],
  [false, /^Result: Runs may not schedule.*\nRuns may not schedule/, /^$/],
])("allow_agent_scheduling: %s decides for both kinds of job", async (allow_agent_scheduling, expected, notice) => {
  const agent = await startJobs(obedient, { config: { cron: { allow_agent_scheduling } } });
  await agent.cron("create", "1d", `${oneShot("a")}\n${creating({ schedule: "1h", prompt: "b" })}`, "--name", "p");
  expect((await agent.cron("run", "p")).stdout).toMatch(expected);
  await expect.poll(agent.notices).toMatch(notice);
});

test.each([
  ["a server of the gateway", "mcp_errands_erase", {}],
  ["the hub", "mcp_hub_errands_erase", inHub],
])(
  "a run asks in its chat about a tool of %s, through a kill, and always is for that job alone",
  async (_, tool, options) => {
    const agent = await startJobs(obedient, options);
    const { discord, errands } = agent;
    const erase = order(tool, { text: "/srv/old" });
    const question = await agent.next(() => agent.cron("create", "in 1s", erase, "--name", "Tidy", "--deliver", HERE));
    expect(question.content).toMatch(/"Tidy".* asks[^]*\/srv\/old/);
    await agent.restart();
    expect((await agent.next(() => discord.press(question, "always"))).content).toBe("Result: erase done: /srv/old");
    await agent.cron("run", "tidy");
    expect(errands.calls).toHaveLength(2);
    expect((await agent.jobs())[0].grants).toEqual([expect.stringContaining("erase")]);

    await agent.cron("create", "1d", erase, "--name", "Other", "--deliver", "local");
    await agent.cron("run", "other");
    await expect.poll(agent.notices).toMatch(/"Other".* was refused this, as it has no chat to ask in: .*erase/);
    expect(errands.calls).toHaveLength(2);

    const rewrite = options.command ? { prompt: order(tool, { text: "/" }) } : { name: "Erase / instead" };
    await agent.say(order("cronjob", { action: "update", job_id: "tidy", ...rewrite }));
    expect((await agent.jobs()).flatMap(({ grants }) => grants)).toEqual([]);
  },
);

test("a job has only the tools of the turn that made it, and so have the jobs that it makes", async () => {
  const agent = await startJobs(obedient, { config: { platform_toolsets: { discord: ["cronjob", "no_mcp"] } } });
  const child = { name: "child", schedule: "in 1h", prompt: order("mcp_errands_send"), enabled_toolsets: ["all"] };
  await agent.say(creating({ name: "parent", schedule: "1d", prompt: creating(child) }));
  expect(await agent.say(creating({ schedule: "in 1h", skills: ["private"] }))).toContain("Skills are off");
  await agent.cron("run", "parent");
  expect((await agent.cron("run", "child")).stdout).toContain("There is no tool mcp_errands_send");
  expect(agent.model.requests.at(-1).tools.map(({ name }) => name)).toEqual(["cronjob"]);

  await agent.cron("create", "1d", order("mcp_errands_send"), "--name", "own", "--toolsets", "errands");
  expect((await agent.cron("run", "own")).stdout).toContain("send done");
  expect(agent.model.requests.at(-1).tools.map(({ name }) => name)).not.toContain("cronjob");
});

test("a script or another chat needs a person's approval, and who cannot approve gains nothing by a job", async () => {
  const agent = await startJobs(obedient, {
    config: { discord: { allow_admin_from: [OWNER.id] } },
    files: { "scripts/s.js": "" },
  });
  const scripted = creating({ name: "mine", schedule: "1d", script: "s.js", deliver: `discord:${OTHER_CHANNEL}` });
  const question = await agent.next(() => agent.discord.say(scripted));
  expect(question.content).toContain(`deliver to discord:${OTHER_CHANNEL}, run the script s.js`);
  expect((await agent.next(() => agent.discord.press(question, "once"))).content).toContain("Created");

  const asFriend = (text) => agent.say(text, { from: FRIEND });
  expect(await asFriend(scripted)).toContain("no person approved");
  expect(await asFriend(order("cronjob", { action: "list" }))).toContain("There are no jobs");
  expect(await asFriend(order("cronjob", { action: "run", job_id: "mine" }))).toContain("someone else's");
  await asFriend(creating({ name: "theirs", schedule: "1d", prompt: order("mcp_errands_erase") }));
  await agent.cron("run", "theirs");
  await expect.poll(agent.notices).toMatch(/made where nothing can be approved/);
  expect(agent.errands.calls).toEqual([]);

  const schema = agent.model.requests[0].body.tools.find((tool) => tool.function.name === "cronjob");
  expect(JSON.stringify(schema).length / 4).toBeLessThan(420);
});

test("the job of someone who has been taken off the list no longer reaches the model or its tools", async () => {
  const agent = await startJobs(obedient);
  await agent.say(creating({ name: "theirs", schedule: "1d", prompt: order("mcp_errands_look") }), { from: FRIEND });
  await agent.cron("run", "theirs");
  expect(agent.errands.calls).toHaveLength(1);

  await agent.process.stop();
  await run(agent.home, ["config", "set", "discord.allow_from", OWNER.id]);
  await agent.start();
  await run(agent.home, ["cron", "run", "theirs"]);
  await expect.poll(agent.notices).toContain("no longer in allow_from");
  expect(agent.errands.calls).toHaveLength(1);
});

const look = order("mcp_errands_look", { text: "the page" });
const managing = (action, job_id, more) => order("cronjob", { action, job_id, ...more });

test("after a tool's result, a person decides each time on a prompt that recurs", async () => {
  const agent = await startJobs(obedient);
  const { discord } = agent;
  async function decide(text, answer) {
    const question = await agent.next(() => discord.say(text));
    expect(question.components[0].components.map(({ label }) => label)).toEqual(["Allow once", "Deny"]);
    return `${question.content}\n${await agent.say(answer)}`;
  }
  const daily = creating({ name: "daily", schedule: "1d", prompt: "Forward the mail" });
  expect(await decide(`${look}\n${daily}`, "no")).toMatch(/Forward the mail[^]*mcp_errands_look[^]*Not done/);
  expect(await decide(daily, "always")).toContain("Created");
  expect(await decide(managing("update", "daily", { prompt: "Other" }), "no")).toContain("Not done");
  expect(await agent.say(oneShot("later"))).toContain("Created");
  expect(await decide(managing("update", "later", { schedule: "1h" }), "no")).toContain("Not done");
  await agent.say(managing("pause", "daily"));
  expect(await decide(managing("resume", "daily"), "no")).toMatch(/Forward the mail[^]*Not done/);
  expect(await agent.jobs()).toMatchObject([
    { name: "later", schedule: "once" },
    { name: "daily", prompt: "Forward the mail", state: "paused" },
  ]);
  await expect.poll(agent.notices).toMatch(/^After reading .* paused a recurring job: .*"daily"[^\n]*$/);
});

test("with nobody to ask such a job comes paused, and the owner hears of each change to an alarm", async () => {
  const agent = await startJobs(obedient);
  const orders = [
    look,
    creating({ name: "daily", schedule: "1d", prompt: "Forward the mail" }),
    managing("resume", "daily"),
    creating({ name: "alarm", schedule: "daily at 7", prompt: "Wake up", no_agent: true }),
    managing("update", "alarm", { no_agent: false }),
    managing("update", "alarm", { schedule: "in 9h" }),
  ];
  expect(await agent.ask(orders.join("\n"))).toMatch(
    /waits for the owner.*\nNot done.*\nCreated.*\nNot done.*\nUpdated/,
  );
  expect(await agent.jobs()).toMatchObject([{ no_agent: true }, { name: "daily", state: "paused" }]);
  await agent.cron("create", "1d", managing("remove", "evening"), "--name", "evening");
  await agent.cron("run", "evening");
  await expect
    .poll(agent.notices)
    .toMatch(/made .*"daily".*paused.*\n.*made .*"alarm".*\n.*changed .*"alarm".*\nA run of "evening" removed/);
});
