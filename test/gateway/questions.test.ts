import { expect, onTestFinished, test } from "vitest";
import { FRIEND } from "../fakes/discord/index.ts";
import { startErrands } from "../fakes/errands.ts";
import { calls } from "../fakes/model.ts";
import { startAgent } from "../support/agent.ts";
import { makeFolder, run, serve, writeFiles } from "../support/talaria.ts";

/** Asks for one call for each message, then repeats its result. */
const relay = (name, args) => (request) =>
  request.last.role === "tool" ? `Result: ${request.text}` : calls(name, args);

const inHub = {
  command: ["up"],
  config: { mcp_servers: {} },
  async before({ home, errands }) {
    writeFiles(home, { "hub.yaml": { integrations: { errands: { url: errands.url } } } });
    expect((await run(home, ["hub", "apply", "hub.yaml"])).code).toBe(0);
  },
};

const PLACES = [
  ["a server of the gateway", "mcp_errands_erase", {}],
  ["the hub", "mcp_hub_errands_erase", inHub],
];

async function lastAnswer(agent, act) {
  const results = () => agent.discord.texts().filter((text) => text.startsWith("Result: "));
  const count = results().length;
  await act();
  await expect.poll(() => results().length).toBe(count + 1);
  return results().at(-1);
}

test.each(PLACES)(
  "a destructive tool of %s shows its exact action, and is allowed once, always for one person, or not at all",
  async (_, tool, options) => {
    const agent = await startAgent(relay(tool, { text: "/srv/old" }), options);
    const { discord, errands } = agent;
    const ask = () => agent.next(() => discord.say("Erase it"));

    const first = await ask();
    expect(first.content).toMatch(/erase[^]*"text": "\/srv\/old"/);
    expect(await lastAnswer(agent, () => discord.press(first, "deny"))).toMatch(/refused|denied|declined/i);
    expect(errands.calls).toHaveLength(0);

    const second = await ask();
    expect(await lastAnswer(agent, () => discord.press(second, "once"))).toBe("Result: erase done: /srv/old");
    const third = await ask();
    await lastAnswer(agent, () => discord.press(third, "always"));
    expect((await ask()).content).toBe("Result: erase done: /srv/old");
    expect(errands.calls).toHaveLength(3);

    await agent.ask("Erase it");
    expect((await agent.next(() => discord.say("Erase it", { from: FRIEND }))).content).toContain("May I");
    expect(errands.calls).toHaveLength(3);
  },
);

test.each(PLACES.flatMap((place) => ["SIGKILL", "SIGTERM"].map((signal) => [place[0], signal, ...place.slice(1)])))(
  "an approval for %s survives %s, with the same buttons",
  async (_, signal, tool, options) => {
    const agent = await startAgent(relay(tool, { text: "x" }), options);
    const question = await agent.next(() => agent.discord.say("Erase it"));
    await agent.restart(signal);
    expect(await lastAnswer(agent, () => agent.discord.press(question, "once"))).toBe("Result: erase done: x");
    expect(agent.discord.messages()).toHaveLength(2);
    expect(agent.errands.calls).toHaveLength(1);
  },
);

test("approvals can be typed, a grant can be taken back, and other words decide nothing", async () => {
  const agent = await startAgent(relay("mcp_errands_erase", { text: "x" }));
  expect(await agent.say("/approve")).toBe("Nothing is waiting for approval.");
  await agent.say("Erase it");
  await lastAnswer(agent, () => agent.discord.say("/approve always"));
  await expect.poll(() => agent.discord.texts()).toContain("Approved, now and from now on.");
  expect(await agent.say("/revoke")).toContain("mcp_errands_erase");
  await agent.say("/revoke all");

  expect(await agent.say("Erase it")).toContain("May I");
  agent.discord.say("yes, but wait");
  expect(await lastAnswer(agent, () => agent.discord.say("No"))).toContain("refused");
  expect(agent.errands.calls).toHaveLength(1);
});

test("a typed yes approves nothing that Discord has not shown yet", async () => {
  const agent = await startAgent([calls("mcp_errands_erase"), "Refused", "Yes to what?"]);
  const outage = agent.discord.fail(/POST .*messages$/, { status: 502, times: Infinity });
  agent.discord.say("Erase it");
  await agent.process.waitFor(/could not be sent yet/);
  agent.discord.say("yes");
  await expect.poll(() => agent.rows("select key from inbox").length).toBe(2);
  const question = await agent.next(() => (outage.times = 0));
  agent.discord.press(question, "deny");
  await expect.poll(() => agent.discord.texts().slice(1)).toEqual(["Refused", "Yes to what?"]);
  expect(agent.errands.calls).toEqual([]);
});

test("no answer in time is a refusal, and a late press does nothing", async () => {
  const agent = await startAgent(relay("mcp_errands_erase"), { config: { approvals: { timeout: 0.3 } } });
  expect(await lastAnswer(agent, () => agent.discord.say("Erase it"))).toContain("nobody approved it in time");
  expect(await agent.say("/approve")).toBe("Nothing is waiting for approval.");
  expect(agent.errands.calls).toHaveLength(0);
});

test.each(PLACES)(
  "with nobody to ask, a destructive tool of %s is refused and the model is told why",
  async (_, tool, options) => {
    const agent = await startAgent(relay(tool), { ...options, withDiscord: false });
    expect(await agent.ask("Erase it")).toMatch(/approval/);
    expect((await run(agent.home, ["chat", "-q", "Erase it"])).stdout).toMatch(/approval/);
    expect(agent.errands.calls).toHaveLength(0);
  },
);

test("the agent's own question takes a button, a number or free text, also after a restart", async () => {
  const agent = await startAgent(
    relay("clarify", { question: "Which bus?", choices: ["The early one", "The late one"] }),
  );
  const { discord } = agent;
  const question = await agent.next(() => discord.say("Plan"));
  expect(await lastAnswer(agent, () => discord.press(question, "late"))).toBe("Result: They answered: The late one");
  await agent.say("Plan");
  expect(await lastAnswer(agent, () => discord.say("1"))).toBe("Result: They answered: The early one");
  await agent.say("Plan");
  await agent.process.stop("SIGKILL");
  discord.say("I will walk");
  expect(await lastAnswer(agent, () => agent.start())).toBe("Result: They answered: I will walk");
});

test("a question's buttons give way to a record when it is answered in words, is stopped or expires", async () => {
  const agent = await startAgent(relay("mcp_errands_erase"));
  const ask = () => agent.next(() => agent.discord.say("Erase it"));
  const shownOn = (question) => expect.poll(() => question.components[0].components);

  const typed = await ask();
  await agent.restart();
  await lastAnswer(agent, () => agent.discord.say("yes"));
  await shownOn(typed).toMatchObject([{ label: "Ada: Allow once", disabled: true }]);

  const stopped = await ask();
  await agent.say("/stop");
  await shownOn(stopped).toMatchObject([{ label: "No longer open", disabled: true }]);

  agent.reconfigure({ approvals: { timeout: 0.3 } });
  await agent.say("/reload-mcp");
  await shownOn(await ask()).toMatchObject([{ label: "No longer open", disabled: true }]);
});

test("a question that a restarted turn does not ask again is closed with that turn, and takes no later answer", async () => {
  const agent = await startAgent([calls("mcp_errands_erase"), "Gone", calls("clarify", { question: "Sure?" }), "Good"]);
  const question = await agent.next(() => agent.discord.say("Erase it"));
  await agent.process.stop("SIGKILL");
  agent.reconfigure({ mcp_servers: {} });
  await agent.next(() => agent.start());
  await expect.poll(() => agent.discord.buttons(question)).toEqual([]);
  await agent.say("Ask me");
  expect(await agent.say("yes")).toBe("Good");
});

test("an untrusted hub's action is put to the person once, with or without a grant of the gateway's", async () => {
  const errands = await startErrands();
  onTestFinished(errands.close);
  const home = makeFolder({ "hub.yaml": { integrations: { errands: { url: errands.url } } } });
  const hub = await serve(home, ["hub", "serve", "--port", "0", "--apply", "hub.yaml"]);
  const token = (await run(home, ["hub", "token", "create", "--toolkit", "default"])).stdout.trim();
  const settings = { url: `${hub.url}/mcp`, headers: { Authorization: `Bearer ${token}` }, trust: "untrusted" };
  const agent = await startAgent(relay("mcp_hub_errands_erase", { text: "x" }), {
    config: { mcp_servers: { hub: settings } },
  });
  for (const decision of ["once", "always", "once"]) {
    const question = await agent.next(() => agent.discord.say("Erase it"));
    expect((await agent.next(() => agent.discord.press(question, decision))).content).toBe("Result: erase done: x");
  }
  expect(errands.calls).toHaveLength(3);
});
