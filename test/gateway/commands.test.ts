import { expect, test } from "vitest";
import { FRIEND } from "../fakes/discord/index.ts";
import { failsWith, says } from "../fakes/model.ts";
import { said, startAgent } from "../support/agent.ts";

const history = (request) =>
  said(request)
    .filter((_, index) => index % 2 === 0)
    .join(" | ");

test("/undo, /retry and /new change what the model sees, and delete nothing", async () => {
  const agent = await startAgent(history);
  expect(await agent.say("/undo")).toBe("There is nothing to undo.");
  await agent.say("one");
  expect(await agent.say("two")).toBe("one | two");
  expect(await agent.say("/retry")).toBe("one | two");
  await agent.say("/UNDO");
  expect(await agent.say("three")).toBe("one | three");
  await agent.say("mine", { from: FRIEND });
  expect(said(agent.model.requests.at(-1))).toHaveLength(1);
  await agent.say("/new");
  await agent.ask("/etc/hosts is a path");
  expect(said(agent.model.requests.at(-1))).toEqual(["/etc/hosts is a path"]);
  await agent.say("four");
  expect(said(agent.model.requests.at(-1))).toEqual(["four"]);
  expect(agent.rows("select count(*) as n from messages")).toEqual([{ n: 14 }]);
});

test("/model holds for one conversation and across a restart, and /usage counts each model", async () => {
  const agent = await startAgent(({ model }) => says(model, { usage: { input: 100, cached: 40, output: 7 } }), {
    withDiscord: false,
  });
  expect(await agent.ask("Hello")).toBe("fake-model");
  expect(await agent.ask("/model bigger")).toContain("`bigger`");
  await agent.restart();
  expect([await agent.ask("Hello"), await agent.ask("Hello"), await agent.ask("Hello", "bob")]).toEqual([
    "bigger",
    "bigger",
    "fake-model",
  ]);
  const [conversation, today] = (await agent.ask("/usage")).split("Today");
  expect(conversation).toContain("`bigger`: 200 tokens in (80 cached), 14 out; requests: 2");
  expect(conversation).toContain("`fake-model`: 100 tokens in");
  expect(today).toContain("`fake-model`: 200 tokens in");
  expect(await agent.ask("/model default")).toContain("`fake-model`");
});

test("/help, /status and /reload-mcp ask no model", async () => {
  const agent = await startAgent([], { withDiscord: false });
  const help = await agent.ask("/help");
  for (const name of [
    "new",
    "stop",
    "retry",
    "undo",
    "status",
    "usage",
    "model",
    "compress",
    "sethome",
    "approve",
    "deny",
    "reload-mcp",
    "login",
  ]) {
    expect(help).toContain(`\`/${name}\``);
  }
  expect(await agent.ask("/reload-mcp")).toBe("- errands: ready, 3 tools");
  expect(await agent.ask("/status")).toContain("`fake-model`, with a context of 128000 tokens");
  expect(agent.model.requests).toEqual([]);
});

test("the cause of a failure goes to the system channel, and /retry then answers", async () => {
  const agent = await startAgent([failsWith(401, "That key has expired"), "Back"]);
  expect(await agent.say("Hello")).toMatch(/^I could not answer/);
  await expect.poll(agent.notices).toContain("That key has expired");
  expect(await agent.say("/retry")).toBe("Back");
  expect(agent.discord.texts().join()).not.toContain("expired");
  expect(said(agent.model.requests[1])).toEqual(["Hello"]);
});

test("without a system channel, notices go to the chat chosen with /sethome", async () => {
  const agent = await startAgent([], { config: { discord: { system_channel: undefined } } });
  await agent.say("/sethome");
  const notice = await agent.next(() => agent.reconfigure({ timezone: "Mars/Olympus" }));
  expect(notice.content).toContain("expected an IANA time zone");
});
