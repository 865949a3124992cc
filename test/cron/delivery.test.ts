import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHANNEL, OTHER_CHANNEL, TOKEN } from "../fakes/discord/index.ts";
import { held } from "../fakes/model.ts";
import { HERE, startJobs } from "../support/jobs.ts";
import { run, writeFiles } from "../support/talaria.ts";

const POST = new RegExp(`POST .*${CHANNEL}/messages$`);

test("a delivery is tried again without another run, and a refused one is recorded apart from its run", async () => {
  const agent = await startJobs(["First", "Second"]);
  await agent.cron("create", "daily at 8", "Report", "--deliver", `${HERE},discord:${OTHER_CHANNEL},${HERE}`);
  agent.discord.fail(POST, { status: 502, times: 2 });
  await agent.cron("run", "report");
  agent.discord.fail(POST, { status: 403, body: { code: 50013, message: "Missing Permissions" } });
  expect(await run(agent.home, ["cron", "run", "report"])).toMatchObject({ code: 1, stdout: "Second\n" });

  await expect.poll(() => agent.discord.texts(OTHER_CHANNEL)).toEqual(["First", "Second"]);
  await expect.poll(agent.notices).toMatch(/could not be delivered.*Missing Permissions/);
  expect(agent.discord.texts()).toEqual(["First"]);
  const fates = (await agent.runs()).map((each) => [each.status, each.deliveries.find(({ to }) => to === HERE).status]);
  expect(fates).toEqual([
    ["ok", "delivered"],
    ["ok", "failed"],
  ]);
});

test("what a job posts in the middle of a turn arrives at once, and the next turn reads it, once", async () => {
  const busy = held("Done");
  const agent = await startJobs([busy, "1. Ash\n2. Birch\n3. Cedar", "Cedar", "Bye"], {
    config: { discord: { history_backfill: false } },
  });
  agent.discord.say("Work on this");
  await busy.reached;
  await agent.cron("create", "in 1s", "List trees", "--deliver", HERE);
  await agent.shown(/3. Cedar/);
  await agent.next(busy.release);
  await agent.say("Tell me about the third one");
  await agent.say("Thanks");
  const [, job, asked, last] = agent.model.requests;
  expect(job.tools.map(({ name }) => name)).not.toContain("clarify");
  expect(asked.messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "user"]);
  expect(asked.text).toMatch(/> 3. Cedar\n\nTell me about the third one/);
  expect(last.text).not.toContain("Cedar");
});

test("a run gets its model, skill and last output; silence sends nothing, and a report beside it is sent", async () => {
  const agent = await startJobs(["[SILENT]\nDisk at 91%", "[SILENT]"], {
    files: { "skills/disks/SKILL.md": "---\nname: disks\ndescription: Disks\n---\nUse df." },
  });
  const options = ["--deliver", HERE, "--name", "w", "--model", "small", "--skill", "disks", "--continuity"];
  await agent.cron("create", "every 1h", "/new", ...options);
  await agent.cron("run", "w");
  await agent.cron("run", "w");
  expect(agent.statuses()).toEqual(["ok", "silent"]);
  expect(agent.discord.texts()).toEqual(["Disk at 91%"]);
  expect(agent.model.requests[1].model).toBe("small");
  expect(agent.model.requests[1].text).toMatch(/Use df.[^]*> Disk at 91%\n\n\/new/);
});

test("a script runs from scripts/ only, with no secrets, and its output is the message or joins the prompt", async () => {
  const agent = await startJobs(["Seen"], {
    config: { cron: { script_timeout_seconds: 5 } },
    files: { "scripts/s.js": "console.log(Object.keys(process.env).sort().join())", "workspace/own.js": "" },
  });
  symlinkSync(join(agent.home, "workspace/own.js"), join(agent.home, "scripts/link.js"));
  for (const script of ["../workspace/own.js", "link.js"]) {
    expect((await run(agent.home, ["cron", "create", "1h", "--script", script])).stderr).toContain("is not a file in");
  }
  writeFiles(agent.home, { "scripts/windows.sh": "#!/bin/bash\r\necho hello\r\n" });
  const saved = await run(agent.home, ["cron", "create", "1h", "--script", "windows.sh"]);
  expect(saved).toMatchObject({ code: 1, stderr: expect.stringContaining("Windows line ends") });
  await agent.cron("create", "1h", "--script", "s.js", "--no-agent", "--deliver", HERE, "--name", "s");
  const withScript = (source) => (
    writeFiles(agent.home, { "scripts/s.js": source }),
    run(agent.home, ["cron", "run", "s"])
  );
  expect((await agent.cron("run", "s")).stdout).toBe("HOME,PATH\n");
  expect((await withScript(`console.error("No disk ${TOKEN}"); process.exit(3)`)).stderr).toMatch(
    /status 3. No disk \[secret]/,
  );

  await agent.cron("edit", "s", "--agent", "--prompt", "Judge it");
  await withScript(`console.log('same\\n{"wakeAgent": false}')`);
  await withScript("console.log('42 GB')");
  expect(agent.statuses()).toEqual(["ok", "failed", "silent", "ok"]);
  expect(agent.model.requests.map(({ text }) => text)).toEqual([expect.stringContaining("> 42 GB\n\nJudge it")]);
});

test("send posts to the home chat, and keeps a message until the gateway starts", async () => {
  const agent = await startJobs([]);
  expect((await run(agent.home, ["send", "Hello"])).code).toBe(2);
  await agent.say("/sethome");
  expect((await run(agent.home, ["send"], { input: "Backup done\n" })).code).toBe(0);
  expect(agent.discord.texts().at(-1)).toBe("Backup done");
  await agent.process.stop();
  expect((await run(agent.home, ["send", "--to", HERE, "Later"])).stderr).toContain("kept until the gateway starts");
  await agent.start();
  await agent.shown(/^Later$/);
});
