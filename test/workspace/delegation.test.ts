import { expect, test } from "vitest";
import { calls } from "../fakes/model.ts";
import { startAgent } from "../support/agent.ts";

const goalOf = ({ messages }) => /^\[You are a helper.*\n\n(.*)/.exec(messages[1].content)?.[1];
const stepOf = ({ messages }) => messages.filter(({ role }) => role === "assistant").length;
const tasksOf = (...goals) => ({ tasks: goals.map((goal) => ({ goal })) });

/** The parent delegates and repeats the result; `child(goal, step, request)` scripts the helpers. */
const family = (args, child) => (request) => {
  if (goalOf(request)) return child(goalOf(request), stepOf(request), request);
  return request.last.role === "tool" ? `Result: ${request.text}` : calls("delegate_task", args);
};
const resultIn = async ({ discord }) => {
  const find = () => discord.texts().find((text) => text.startsWith("Result: "));
  await expect.poll(find).toBeDefined();
  return find();
};

test("helpers run side by side up to the limit, start without history, and their tokens are counted", async () => {
  const child = (goal, step, { text }) => (step === 0 ? calls("mcp_errands_look", { text: goal }) : text);
  const agent = await startAgent(family(tasksOf("a", "b", "c"), child), {
    withDiscord: false,
    config: { delegation: { max_concurrent_children: 2, model: "small" } },
  });
  const release = agent.errands.hold();
  const answer = agent.ask("My own words");
  await expect.poll(() => agent.errands.calls.length).toBe(2);
  expect(new Set(agent.model.requests.map(goalOf))).toEqual(new Set([undefined, "a", "b"]));
  release();
  expect(await answer).toMatch(/\[Task 1\]\nlook done: a\n\n\[Task 2\]\nlook done: b\n\n\[Task 3\]\nlook done: c/);
  const ofChildren = agent.model.requests.filter(goalOf);
  expect(ofChildren.map(({ model }) => model)).toEqual(Array(6).fill("small"));
  expect(ofChildren.map(({ raw }) => raw).join()).not.toContain("My own words");
  expect(agent.rows("select * from usage")).toHaveLength(8);
});

test("a helper has no tool that its parent lacks, none that outlasts it, and no approval of its own", async () => {
  const names = ["terminal", "memory", "todo_list", "delegate_task", "cronjob", "mcp_errands_erase"];
  const child = (goal, step, { text }) => (step === 0 ? calls(goal, {}) : text);
  const agent = await startAgent(family(tasksOf(...names), child), {
    withDiscord: false,
    config: { agent: { disabled_toolsets: ["terminal"] } },
  });
  const answer = await agent.ask("Go");
  for (const name of names.slice(0, -1)) expect(answer).toContain(`There is no tool ${name}`);
  expect(answer).toContain("nobody to ask");
  expect(agent.errands.calls).toHaveLength(0);
  const [parent, helper] = agent.model.requests.map(({ tools }) => tools.map(({ name }) => name));
  expect(parent).toEqual(expect.arrayContaining([...helper, "delegate_task"]));
});

test("helpers are bounded in depth, count, steps, tokens and time", async () => {
  let script = family({ goal: "deep" }, (_, step, { text }) =>
    step === 0 ? calls("delegate_task", { goal: "deep" }) : `>${text}`,
  );
  const agent = await startAgent((request) => script(request), {
    withDiscord: false,
    config: { delegation: { max_spawn_depth: 2, max_iterations: 3 }, agent: { turn_token_budget: 500_000 } },
  });
  expect(await agent.ask("Go", "depth")).toMatch(/^Result: >>There is no tool delegate_task/);
  script = family(tasksOf(...Array(11).fill("a")), () => "Never");
  expect(await agent.ask("Go", "count")).toContain("10");

  const looking = (extra) => (_, step) => calls("mcp_errands_look", { text: `page ${step}` }, extra);
  script = family({ goal: "loop", max_iterations: 99 }, looking());
  expect(await agent.ask("Go", "steps")).toMatch(/all of its 3 steps[^]*page 2/);
  expect(agent.errands.calls).toHaveLength(3);
  script = family({ goal: "spend" }, looking({ usage: { input: 600_000, cached: 0, output: 1 } }));
  expect(await agent.ask("Go", "tokens").catch(String)).toContain("turn_token_budget");
  expect(agent.errands.calls).toHaveLength(4);

  agent.reconfigure({ delegation: { child_timeout_seconds: 0.2 } });
  await agent.restart();
  script = family({ goal: "wait" }, () => new Promise(() => {}));
  expect(await agent.ask("Go", "time")).toContain("0.2 s were up");
});

test("helpers ask the same person one at a time, and a question survives a crash", async () => {
  const child = (goal, step, { text }) => (step === 0 ? calls("mcp_errands_erase", { text: goal }) : text);
  const agent = await startAgent(family(tasksOf("a", "b"), child));
  const { discord, errands } = agent;
  const first = await agent.next(() => discord.say("Go"));
  await expect.poll(() => agent.rows("select * from child_steps")).toHaveLength(4);
  expect(discord.messages()).toHaveLength(1);
  const second = await agent.next(() => discord.press(first, "deny"));
  await expect.poll(() => agent.rows("select * from child_steps")).toHaveLength(6);
  await agent.restart();
  discord.press(second, "once");
  expect(await resultIn(agent)).toMatch(/refused[^]*erase done|erase done[^]*refused/);
  expect(errands.calls.map(({ text }) => text)).toEqual([/"text": "(.)"/.exec(second.content)[1]]);
  expect(discord.messages()).toHaveLength(3);
});

test("after a crash helpers go on from their last step, and no effect happens twice", async () => {
  const child = (goal, step, { text }) => (step < 2 ? calls("mcp_errands_send", { text: `${goal}${step}` }) : text);
  const agent = await startAgent(family(tasksOf("a", "b", "c"), child), {
    config: { delegation: { max_concurrent_children: 1 } },
  });
  agent.errands.during = ({ text }) => (text === "b1" ? new Promise(() => {}) : undefined);
  agent.discord.say("Go");
  await expect.poll(() => agent.errands.calls.length).toBe(4);
  await agent.restart();
  expect(await resultIn(agent)).toMatch(/send done: a1[^]*Outcome unknown[^]*send done: c1/);
  expect(agent.errands.calls.map(({ text }) => text)).toEqual(["a0", "a1", "b0", "b1", "c0", "c1"]);
});

test("/stop reaches the helpers", async () => {
  const agent = await startAgent(family(tasksOf("a", "b"), () => new Promise(() => {})));
  agent.discord.say("Go");
  await expect.poll(() => agent.model.requests.length).toBe(3);
  agent.discord.say("/stop");
  await expect.poll(() => agent.model.requests.slice(1).map(({ isAborted }) => isAborted)).toEqual([true, true]);
});
