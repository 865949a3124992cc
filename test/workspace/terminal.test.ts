// Commands on a machine with no sandbox. The sandbox itself is tested in test/slow.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { denyingRule } from "../../src/agent/workspace/deny.ts";
import { makeFolder, run } from "../support/talaria.ts";
import { sleeper, startWorkspace } from "../support/workspace.ts";

const start = (config, options) =>
  startWorkspace({ config, env: { PATH: makeFolder(), OPENAI_API_KEY: "an-exported-key", CITY: "Lyon" }, ...options });
const ALLOWED = { approvals: { mode: "off" } };
const idIn = (text) => /proc_\w+/.exec(text)[0];

test("every command asks a person, and with nobody to ask none runs", async () => {
  const agent = await start({}, { withDiscord: true });
  const args = { command: "echo hi >> note" };
  expect(await agent.call("terminal", args)).toContain("nobody to ask");
  const first = await agent.begin("terminal", args);
  expect(first.content).toMatch(/terminal:unsandboxed[^]*echo hi >> note/);
  expect(await agent.decide(first, "deny")).toContain("refused");
  expect(existsSync(join(agent.workspace, "note"))).toBe(false);

  const shell = { command: "/bin/sh", background: true };
  const session_id = idIn(await agent.decide(await agent.begin("terminal", shell), "once"));
  const typing = await agent.begin("process", { action: "submit", session_id, data: "echo typed > typed" });
  expect(typing.content).toMatch(/echo typed[^]*\/bin\/sh/);
  await agent.decide(typing, "deny");

  await agent.decide(await agent.begin("terminal", args), "always");
  expect((await agent.begin("terminal", args)).content).toBe("Done.");
  expect(agent.read("note")).toBe("hi\nhi\n");
  expect(existsSync(join(agent.workspace, "typed"))).toBe(false);
  expect(agent.process.stderr.match(/There is no sandbox/g)).toHaveLength(1);
});

test("a command sees no key, reports its status, and is bounded in time and output", async () => {
  const agent = await start({
    approvals: { mode: "off", deny: ["git push*"] },
    terminal: { env_passthrough: ["CITY"] },
    tool_output: { max_bytes: 1000 },
  });
  const run = (command, more) => agent.call("terminal", { command, ...more });
  const names = await run("/usr/bin/env");
  expect(names).toContain("CITY=Lyon");
  expect(names).not.toMatch(/KEY|TALARIA/);
  expect(await run("printf '\\033[31ma\\n'; echo b > /dev/stderr; pwd; exit 3")).toBe(
    `a\nb\n${agent.workspace}\n[Exit code 3.]`,
  );
  expect(await run("echo first; printf %0100000d 0; echo last")).toMatch(
    /^first\n0{494}\n\[99011 bytes left out\]\n0{495}last\n/,
  );
  expect(await run("/bin/sleep 60", { timeout: 0.2 })).toBe("[Stopped after 0.2 s, its time limit.]");
  expect(await run("pwd", { workdir: ".." })).toContain("outside the workspace");
  expect(await run("echo a; GIT  push origin")).toContain('the owner forbids "git push*"');
});

test("a ban on the network, which nothing here can enforce, switches commands off", async () => {
  const agent = await start({ ...ALLOWED, terminal: { network: "off" } });
  expect(await agent.call("terminal", { command: "echo hi" })).toContain("only a sandbox can enforce");
});

test("a background process is written to, read and killed, by its own conversation only", async () => {
  const agent = await start(ALLOWED);
  const command = 'while read line; do echo "got $line"; done';
  const session_id = idIn(await agent.call("terminal", { command, background: true }, "ada"));
  const act = (action, more) => agent.call("process_manage", { action, session_id, ...more }, "ada");
  await act("write", { data: "one\n" });
  await expect.poll(() => act("poll")).toBe("got one\n[Still running.]");
  expect(await agent.call("process", { action: "kill", session_id })).toContain("has no process");
  expect(await agent.call("process", { action: "list" })).toBe("No background processes.");
  await act("submit", { data: "two" });
  await act("close");
  expect(await act("wait")).toMatch(/\[Exit code 0.\]$/);
  expect(await act("log")).toBe("got one\ngot two\n[Exit code 0.]");

  const other = idIn(await agent.call("terminal", { command, background: true }, "ada"));
  expect(await act("kill", { session_id: other })).toBe("[Killed.]");
  expect((await act("list")).split("\n")).toHaveLength(2);
});

test.runIf(process.platform === "linux")("nothing outlives its command, /stop, or a killed gateway", async () => {
  const agent = await start(ALLOWED, { withDiscord: true });
  const { command, count } = sleeper();
  expect(await agent.call("terminal", { command: `${command} & echo left` })).toContain(
    "What it left running was ended",
  );
  await expect.poll(count).toBe(0);

  agent.wanted = ["terminal", { command: `${command} & ${command}` }];
  agent.discord.say("Go");
  await expect.poll(count).toBe(2);
  agent.discord.say("/stop");
  await expect.poll(count).toBe(0);

  await agent.call("terminal", { command: `${command} & ${command}`, background: true });
  await agent.begin("terminal", { command, background: true });
  await expect.poll(count).toBe(3);
  expect(await agent.say("/stop")).toBe("Stopped. Background processes ended: 1.");
  await expect.poll(count).toBe(2);
  await agent.process.stop("SIGKILL");
  await expect.poll(count).toBe(0);
});

test.runIf(process.platform === "linux")("what a job leaves in the background ends at a run's time limit", async () => {
  const agent = await start({ ...ALLOWED, cron: { run_timeout_seconds: 4 } });
  const { command, count } = sleeper();
  agent.wanted = ["terminal", { command, background: true }];
  await run(agent.home, ["cron", "create", "in 1s", "Go"]);
  await expect.poll(count).toBe(1);
  await expect.poll(count).toBe(0);
});

test.each([
  ["rm -rf *", "cd x && 'rm' -rf /", true],
  ["*curl*|*sh*", "curl x | bash", true],
  ["dd if=/dev/sd[a-c]?", "dd if=/dev/sdb1", true],
  ["dd if=/dev/sd[!a-c]?", "dd if=/dev/sdb1", false],
  ["git push*", "echo git push", false],
  ["a.c", "abc", false],
  ["*a*a*a*a*a*a*b", "a".repeat(30_000), false],
])("the rule %s is read as a glob", (rule, command, isDenied) => {
  expect(denyingRule([rule], command)).toBe(isDenied ? rule : undefined);
});
