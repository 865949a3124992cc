import { expect, test } from "vitest";
import { calls, failsWith, says } from "../fakes/model.ts";
import { said, startAgent } from "../support/agent.ts";

const isSummary = (request) => request.messages[0].content.startsWith("Summarise");
const small = { withDiscord: false, config: { model: { context_length: 8000 } } };
const PAGE = "word ".repeat(800);

test("each request begins with the one before it", async () => {
  const agent = await startAgent([calls("mcp_errands_look", { text: "a" }), "One", "Two", "Three"], {
    withDiscord: false,
    config: ({ errands }) => ({ mcp_servers: { zeta: { url: errands.url }, errands: { url: errands.url } } }),
  });
  await agent.ask("First");
  await agent.ask("Second");
  await agent.process.stop();
  agent.reconfigure({ mcp_servers: { errands: { url: agent.errands.url }, zeta: { url: agent.errands.url } } });
  await agent.start();
  await agent.ask("Third");
  const bodies = agent.model.requests.map(({ body }) => body);
  for (const [index, { messages, tools }] of bodies.slice(0, -1).entries()) {
    expect(JSON.stringify(bodies[index + 1].messages.slice(0, messages.length))).toBe(JSON.stringify(messages));
    expect(JSON.stringify(bodies[index + 1].tools)).toBe(JSON.stringify(tools));
  }
  expect(agent.model.requests[0].text).toMatch(/\[Sent \w+day \d{4}-\d\d-\d\d \d\d:\d\d GMT/);
});

test("a long turn is compacted ahead of the limit, keeps its task and its pairs, and stays whole in storage", async () => {
  let steps = 0;
  const agent = await startAgent((request) => {
    if (isSummary(request)) return "Pages were read.";
    return ++steps <= 14 ? calls("mcp_errands_look", { text: String(steps) }) : "Finished";
  }, small);
  agent.errands.during = ({ text }) => `${text} ${PAGE}`;
  expect(await agent.ask("Read all fourteen pages")).toBe("Finished");
  const requests = agent.model.requests.filter((request) => !isSummary(request));
  expect(Math.max(...requests.map(({ raw }) => raw.length))).toBeLessThan(8000 * 4);
  expect(requests.every(({ raw }) => raw.includes("Read all fourteen pages"))).toBe(true);
  expect(requests.at(-1).raw).toContain("Pages were read.");
  expect(agent.rows("select count(*) as n from messages")).toEqual([{ n: 30 }]);
});

test("when the provider refuses the size, the history shrinks and the request is sent again", async () => {
  const agent = await startAgent(
    (request) => {
      if (request.raw.length > 15_000) return failsWith(400, "This model's maximum context length is 4096 tokens");
      return isSummary(request) ? "Earlier pages." : "Noted";
    },
    { withDiscord: false },
  );
  for (let page = 0; page < 6; page++) expect(await agent.ask(`Page ${page} ${PAGE}`)).toBe("Noted");
  expect(agent.model.requests.at(-1).raw).toMatch(/Earlier pages[^]*Page 5/);
  expect(await agent.ask(`Huge ${PAGE.repeat(20)} end`)).toBe("Noted");
  expect(await agent.ask("And the next one works")).toBe("Noted");
});

test("a message too large for a tiny context does not break the messages after it", async () => {
  const agent = await startAgent(
    (request) => {
      const size = request.messages.slice(1).reduce((total, { content }) => total + content.length, 0);
      return size > 900 ? failsWith(400, "prompt too long") : "[Sent Saturday 2027-01-02 14:00 GMT+01:00]\nNoted";
    },
    { withDiscord: false },
  );
  await agent.ask(PAGE.repeat(5)).catch(() => {});
  expect(await agent.ask("Short")).toBe("Noted");
});

test("a request that cannot be made to fit ends with a clear message, after a bounded number of tries", async () => {
  const agent = await startAgent(() => failsWith(400, "prompt too long"), { withDiscord: false });
  await expect(agent.ask("Hello")).rejects.toThrow(/does not fit the model's context/);
  expect(agent.model.requests.length).toBeLessThan(30);
});

test("when no summary can be had, the history is kept, and trimmed only once it no longer fits", async () => {
  const agent = await startAgent(
    (request) => {
      if (isSummary(request)) return failsWith(401, "No summaries today");
      return JSON.stringify(request.body.messages.slice(1)).length > 32_000
        ? failsWith(400, "exceed context limit")
        : "Noted";
    },
    { config: small.config },
  );
  for (let page = 0; page < 7; page++) await agent.ask(`Page ${page} ${PAGE}`);
  await expect.poll(agent.notices).toContain("keeps its whole history");
  expect(agent.model.requests.at(-1).raw).toContain("Page 0");
  for (let page = 7; page < 10; page++) expect(await agent.ask(`Page ${page} ${PAGE}`)).toBe("Noted");
  await expect.poll(agent.notices).toContain("no longer sees its older messages");
  expect(agent.rows("select count(*) as n from messages")).toEqual([{ n: 20 }]);
});

test("/compress summarises on request, and /undo of a summarised turn brings the rest back", async () => {
  const agent = await startAgent((request) => (isSummary(request) ? "Two pages." : PAGE), { withDiscord: false });
  await agent.ask("First");
  await agent.ask("Second");
  expect(await agent.ask("/compress the pages")).toMatch(/from about \d{4} tokens to about \d\d\./);
  await agent.ask("/undo");
  await agent.ask("Third");
  expect(said(agent.model.requests.at(-1)).filter((_, index) => index % 2 === 0)).toEqual(["First", "Third"]);
});

test("a call repeated with the same result earns a warning, then ends the turn", async () => {
  const agent = await startAgent(() => calls("no_such_tool", { a: 1 }));
  expect(await agent.say("Go")).toMatch(/^I stopped: I called no_such_tool 6 times/);
  expect(agent.model.requests.map(({ text }) => text.includes("same call"))).toEqual([
    false,
    false,
    false,
    true,
    true,
    true,
  ]);
});

test.each([
  [{ max_turns: 8 }, /after 8 steps/, 8],
  [{ turn_token_budget: 2500 }, /past agent.turn_token_budget/, 3],
  [{ daily_token_budget: 3500 }, /budget of 3500 tokens is used up/, 4],
])("a turn whose results keep changing stops at %j", async (limits, message, requests) => {
  const usage = { input: 1000, output: 10 };
  const agent = await startAgent(() => calls("mcp_errands_look", {}, { usage }), {
    withDiscord: false,
    config: { agent: limits },
  });
  agent.errands.during = () => `Reading ${agent.errands.calls.length}`;
  await expect(agent.ask("Go")).rejects.toThrow(message);
  expect(agent.model.requests).toHaveLength(requests);
});

test("toolset lists narrow what a platform is offered, and what it can call", async () => {
  const agent = await startAgent([calls("mcp_errands_send"), ({ text }) => says(text)], {
    withDiscord: false,
    config: ({ errands }) => ({
      mcp_servers: { errands: { url: errands.url }, other: { url: errands.url } },
      platform_toolsets: { api_server: ["mcp-other"] },
    }),
  });
  expect(await agent.ask("Go")).toMatch(/^There is no tool/);
  expect(agent.model.requests[0].tools.map(({ name }) => name).filter((name) => name !== "read_result")).toEqual([
    "mcp_other_erase",
    "mcp_other_look",
    "mcp_other_send",
  ]);
});
