import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { journalModeFor } from "../../src/store/sqlite.ts";
import { calls, callsAll, held } from "../fakes/model.ts";
import { said, startAgent } from "../support/agent.ts";
import { run } from "../support/talaria.ts";

test("a turn that is killed goes on from its last step", async () => {
  const lost = held("Never sent");
  const agent = await startAgent([calls("mcp_errands_send", { text: "a" }), lost, ({ text }) => `After: ${text}`]);
  agent.discord.say("Send it");
  await lost.reached;
  await agent.next(() => agent.restart());
  expect(agent.discord.texts()).toEqual(["After: send done: a"]);
  expect(agent.errands.calls).toHaveLength(1);
});

test("a call with side effects that a kill cut short is reported as unknown, and the next ones still run", async () => {
  const both = callsAll([
    ["mcp_errands_send", { text: "first" }],
    ["mcp_errands_send", { text: "second" }],
  ]);
  const agent = await startAgent([both, "Done"]);
  agent.errands.hold();
  agent.discord.say("Send both");
  await expect.poll(() => agent.errands.calls.length).toBe(1);
  agent.errands.during = undefined;
  await agent.next(() => agent.restart());
  expect(agent.errands.calls.map(({ text }) => text)).toEqual(["first", "second"]);
  expect(said(agent.model.requests[1]).slice(-2)).toEqual([
    expect.stringMatching(/^Outcome unknown/),
    "send done: second",
  ]);
});

test("a read-only call that a kill cut short is made again", async () => {
  const agent = await startAgent([calls("mcp_errands_look", { text: "a" }), ({ text }) => text]);
  agent.errands.hold();
  agent.discord.say("Look");
  await expect.poll(() => agent.errands.calls.length).toBe(1);
  agent.errands.during = undefined;
  expect((await agent.next(() => agent.restart())).content).toBe("look done: a");
});

test("an answer that was stored but not sent leaves after a kill, without asking the model again", async () => {
  const agent = await startAgent(["Stored"]);
  const outage = agent.discord.fail(/POST .*messages$/, { cut: "before", times: Infinity });
  agent.discord.say("Hello");
  await expect.poll(() => agent.rows("select id from outbox").length).toBe(1);
  await agent.process.stop("SIGKILL");
  expect((await run(agent.home, ["gateway", "status", "--json"])).json()).toEqual({
    running: false,
    unanswered: 0,
    undelivered: 1,
  });
  outage.times = 0;
  await agent.next(() => agent.start());
  expect(agent.discord.texts()).toEqual(["Stored"]);
  expect(agent.model.requests).toHaveLength(1);
});

test("SIGTERM lets the running turn end, and keeps the waiting message for the next start", async () => {
  const first = held("One");
  const agent = await startAgent([first, "Two"]);
  agent.discord.say("First");
  await first.reached;
  agent.discord.say("Second");
  await expect.poll(() => agent.rows("select key from inbox").length).toBe(2);
  const stopping = agent.process.stop();
  await agent.process.waitFor(/Stopping/);
  first.release();
  expect(await stopping).toBe(0);
  expect(agent.discord.texts()).toEqual(["One"]);
  await agent.next(() => agent.start());
  expect(agent.discord.texts()).toEqual(["One", "Two"]);
});

test("a second gateway on one home is refused, and a killed one never blocks the next", async () => {
  const agent = await startAgent(["Alive"], { withDiscord: false });
  const second = await run(agent.home, ["gateway", "run", "--port", "0"]);
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining("Another gateway is running") });
  expect((await run(agent.home, ["gateway", "status"])).code).toBe(0);
  await agent.restart();
  expect(await agent.ask("Hello")).toBe("Alive");
});

test("a damaged database is set aside, and the owner is told", async () => {
  const agent = await startAgent(["Before", "After"]);
  await agent.ask("Hello");
  await agent.process.stop();
  writeFileSync(join(agent.home, "gateway.db"), "not a database ".repeat(1000));
  expect((await run(agent.home, ["chat", "-q", "Hello"])).stderr).toContain("is damaged");
  await agent.start();
  await expect.poll(agent.notices).toMatch(/was damaged.*kept as/);
  expect(readdirSync(agent.home).filter((name) => name.includes(".damaged-"))).not.toEqual([]);
  expect(await agent.ask("Hello")).toBe("After");
});

test("network and virtual file systems get a rollback journal, and local ones WAL", () => {
  const types = { nfs: 0x6969, "9p": 0x01021997, virtiofs: 0x65735546, ext4: 0xef53, overlay: 0x794c7630 };
  expect(Object.values(types).map(journalModeFor)).toEqual(["truncate", "truncate", "truncate", "wal", "wal"]);
});

test("the gateway and several terminals write to one home at once", async () => {
  const agent = await startAgent((request) => `Re: ${said(request).at(-1)}`, { withDiscord: false });
  const chats = [1, 2, 3].map(
    async (n) => (await run(agent.home, ["chat"], { input: `chat ${n}\n`.repeat(15) })).stdout,
  );
  const asks = Array.from({ length: 45 }, (_, n) => agent.ask(`api ${n}`, `user ${n % 3}`));
  expect(await Promise.all(chats)).toEqual([1, 2, 3].map((n) => `Re: chat ${n}\n`.repeat(15)));
  expect(await Promise.all(asks)).toEqual(asks.map((_, n) => `Re: api ${n}`));
  expect(agent.rows("select count(*) as n from messages")).toEqual([{ n: 180 }]);
});

test("broken settings on reload leave the last good ones, and the owner is told", async () => {
  const agent = await startAgent(() => "Fine");
  writeFileSync(join(agent.home, "config.yaml"), "model: [\n");
  await expect.poll(agent.notices).toMatch(/not applied.*config\.yaml:\d/);
  expect(await agent.ask("Hello")).toBe("Fine");
  agent.reconfigure({ agent: { system_prompt: "Speak like a sailor." }, mcp_servers: {} });
  await expect.poll(async () => (await agent.ask("Again"), agent.model.requests.at(-1).raw)).toContain("sailor");
  expect(agent.model.requests.at(-1).tools.filter(({ name }) => name.startsWith("mcp_"))).toEqual([]);
});

test("two /retry with a kill between them repeat the last message, and never the one before it", async () => {
  const lost = held("Never sent");
  const echo = (request) => `Re: ${said(request).at(-1)}`;
  const agent = await startAgent([echo, echo, lost, echo, echo]);
  await agent.say("Pay the bill");
  await agent.say("Hello");
  await agent.process.stop();
  // Both are claimed before either runs, as after an outage.
  agent.rows(`insert into inbox (key, seq, channel, lasting, message, received_at)
    select key || n, seq + n, channel, 1, json_set(message, '$.key', key || n, '$.text', '/retry'), received_at
    from (select * from inbox order by seq desc limit 1), (select 1 as n union select 2)`);
  await agent.start();
  await lost.reached;
  await agent.restart();
  await expect.poll(() => agent.discord.texts()).toHaveLength(4);
  expect(agent.rows("select key from inbox where outcome is null")).toEqual([]);
  expect(said(agent.model.requests.at(-1))).toEqual(["Pay the bill", "Re: Pay the bill", "Hello"]);
});

test("a /compress that SIGTERM cuts short is done at the next start", async () => {
  const lost = held("Never sent");
  const agent = await startAgent(["Hi", lost, "A summary"]);
  await agent.say("Hello");
  agent.discord.say("/compress");
  await lost.reached;
  await agent.restart("SIGTERM");
  await expect.poll(() => agent.discord.texts()).toEqual(["Hi", expect.stringMatching(/^The conversation went/)]);
});
