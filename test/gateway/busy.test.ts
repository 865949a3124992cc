import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { FRIEND } from "../fakes/discord/index.ts";
import { calls, callsAll, held } from "../fakes/model.ts";
import { said, startAgent } from "../support/agent.ts";

const echo = (request) => `Re: ${said(request).at(-1)}`;

async function busyAgent(script, mode) {
  const agent = await startAgent([calls("mcp_errands_send", { text: "a" }), ...script], {
    config: { display: { busy_input_mode: mode } },
  });
  const release = agent.errands.hold();
  agent.discord.say("Work");
  await expect.poll(() => agent.errands.calls.length).toBe(1);
  return { agent, release, discord: agent.discord };
}

test("messages that come during a long call are acknowledged and answered in order, while commands skip the queue", async () => {
  const { agent, release, discord } = await busyAgent(["Worked", echo, echo, echo, echo]);
  const waiting = ["a", "b", "c", "d"].map((text) => discord.say(text));
  await expect.poll(() => waiting.every((message) => discord.reactions(message).length > 0)).toBe(true);
  expect(await agent.say("/status")).toContain("working, with 4 waiting");
  release();
  await expect.poll(() => discord.texts().slice(1)).toEqual(["Worked", "Re: a", "Re: b", "Re: c", "Re: d"]);
});

test("a message that steers joins the running turn, and both get one answer", async () => {
  const { agent, release, discord } = await busyAgent([echo], "steer");
  discord.say("In French, please");
  await expect.poll(() => agent.rows("select key from inbox").length).toBe(2);
  await agent.next(release);
  expect(discord.texts()).toEqual(["Re: In French, please"]);
  expect(said(agent.model.requests[1])).toEqual(["Work", "", "send done: a", "In French, please"]);
  expect(agent.rows("select outcome from inbox order by seq")).toEqual([
    { outcome: "answered" },
    { outcome: "merged" },
  ]);
});

test("a message that interrupts cancels the call, which the model then sees as interrupted", async () => {
  const { agent, discord } = await busyAgent([echo], "interrupt");
  await agent.say("Never mind");
  expect(discord.texts()).toEqual(["Re: Never mind"]);
  expect(said(agent.model.requests[1])).toEqual(["Work", "", expect.stringMatching(/^Interrupted/), "Never mind"]);
  await expect.poll(() => agent.errands.calls[0].signal.aborted).toBe(true);
});

test("/stop ends the model's request", async () => {
  const slow = held("Too late");
  const agent = await startAgent([slow, "Next"]);
  agent.discord.say("Think");
  await slow.reached;
  expect(await agent.say("/stop")).toBe("Stopped.");
  await expect.poll(() => agent.model.requests[0].isAborted).toBe(true);
  expect(await agent.say("/stop")).toBe("Nothing is running.");
  expect(await agent.say("Hello")).toBe("Next");
});

test("a stop between the calls of one step leaves a history that providers accept", async () => {
  const three = callsAll(["a", "b", "c"].map((text) => ["mcp_errands_send", { text }]));
  const agent = await startAgent([three, "Fine"]);
  agent.errands.during = ({ text }) => (text === "b" ? new Promise(() => {}) : undefined);
  agent.discord.say("Send three");
  await expect.poll(() => agent.errands.calls.length).toBe(2);
  await agent.say("/stop");
  expect(await agent.say("And now?")).toBe("Fine");
  const interrupted = expect.stringMatching(/^Interrupted/);
  expect(said(agent.model.requests[1]).slice(2)).toEqual(["send done: a", interrupted, interrupted, "And now?"]);
  expect(agent.errands.calls).toHaveLength(2);
});

test("read-only calls run side by side, and others one at a time", async () => {
  const step = callsAll([
    ["mcp_errands_look", { text: "1" }],
    ["mcp_errands_look", { text: "2" }],
    ["mcp_errands_send", { text: "3" }],
    ["mcp_errands_send", { text: "4" }],
  ]);
  const agent = await startAgent([step, "Done"], { withDiscord: false });
  const events = [];
  const bothLooking = Promise.withResolvers();
  agent.errands.during = async ({ name, text }) => {
    events.push(`+${name}`);
    if (agent.errands.calls.length === 2) bothLooking.resolve();
    await bothLooking.promise;
    await new Promise((resolve) => setTimeout(resolve, 20));
    events.push(`-${name}`);
    return text;
  };
  await agent.ask("Go");
  expect(events.join(" ")).toBe("+look +look -look -look +send -send +send -send");
  expect(said(agent.model.requests[1]).slice(2)).toEqual(["1", "2", "3", "4"]);
});

test("/retry repeats a message together with those that steered it", async () => {
  const { agent, release, discord } = await busyAgent(["Fait", ({ text }) => text], "steer");
  discord.say("In French, please");
  await expect.poll(() => agent.rows("select key from inbox").length).toBe(2);
  await agent.next(release);
  expect(await agent.say("/retry")).toMatch(/^Work\n\nIn French, please/);
});

test("in a shared conversation, a message does not steer another person's turn, which has that person's grants", async () => {
  const agent = await startAgent([calls("mcp_errands_send"), "Worked", "No"], {
    config: { display: { busy_input_mode: "steer" }, group_sessions_per_user: false },
  });
  const release = agent.errands.hold();
  agent.discord.say("Work");
  await expect.poll(() => agent.errands.calls.length).toBe(1);
  agent.discord.say("Erase it all", { from: FRIEND });
  await expect.poll(() => agent.rows("select key from inbox").length).toBe(2);
  release();
  await expect.poll(() => agent.discord.texts()).toEqual(["Worked", "No"]);
  expect(agent.model.requests[1].raw).not.toContain("Erase it all");
});

test("/retry while an attachment is being read repeats that message, and not the one before it", async () => {
  const describing = held("A cat");
  const agent = await startAgent([echo, describing, "A cat", echo], {
    config: { agent: { image_input_mode: "text" } },
  });
  await agent.say("Pay the bill");
  agent.discord.say("What is this?", { files: [{ name: "cat.png", data: "PNG", type: "image/png" }] });
  await describing.reached;
  expect(await agent.say("/retry")).toBe("Re: What is this?");
  expect(said(agent.model.requests.at(-1))).toEqual(["Pay the bill", "Re: Pay the bill", "What is this?"]);
});

test("the owner is reminded of a long turn while it works, and not while it waits for a person", async () => {
  const agent = await startAgent([calls("mcp_errands_erase"), "Erased"], {
    config: { agent: { gateway_notify_interval: 0.1 } },
  });
  const reminders = () => agent.process.stderr.match(/Still working/g)?.length ?? 0;
  const question = await agent.next(() => agent.discord.say("Erase it"));
  await agent.say("/help");
  const before = reminders();
  await sleep(400);
  expect(reminders()).toBe(before);

  agent.errands.hold();
  agent.discord.press(question, "once");
  await expect.poll(reminders).toBeGreaterThan(before);
  await expect.poll(agent.notices).toContain("Still working");
});
