import { once } from "node:events";
import { Agent, request } from "node:http";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { calls, failsWith, held, says } from "../fakes/model.ts";
import { API_KEY, said, startAgent } from "../support/agent.ts";
import { makeFolder, serve } from "../support/talaria.ts";

const options = { withDiscord: false };
const hello = { model: "talaria", messages: [{ role: "user", content: "Hello" }] };

test("the openai SDK lists the model and streams a turn that uses a tool, with its usage", async () => {
  const usage = { input: 50, output: 5 };
  const script = [
    calls("mcp_errands_look", {}, { text: "Looking.", usage }),
    says("It is sunny today.", { reasoning: "Hidden", usage }),
  ];
  const { openai } = await startAgent(script, options);
  expect((await openai.models.list()).data.map(({ id }) => id)).toEqual(["talaria"]);
  const stream = openai.chat.completions.stream({ ...hello, stream_options: { include_usage: true } });
  const reply = await stream.finalChatCompletion();
  expect(reply.choices[0]).toMatchObject({
    finish_reason: "stop",
    message: { content: "Looking.\n\nIt is sunny today." },
  });
  expect(reply.usage).toMatchObject({ prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 });
  expect(JSON.stringify(reply)).not.toContain("Hidden");
});

test("user names a stored conversation; without it the request's messages are the history", async () => {
  const agent = await startAgent((request) => said(request).join(" | "), options);
  const messages = [
    { role: "system", content: "Answer in verse." },
    { role: "user", content: "a" },
    { role: "assistant", content: "b" },
    { role: "user", content: [{ type: "text", text: "c" }] },
  ];
  const ask = async (user) =>
    (await agent.openai.chat.completions.create({ model: "x", messages, user })).choices[0].message.content;
  expect([await ask(), await ask(), await ask("ada"), await ask("ada"), await ask("bob")]).toEqual([
    "a | b | c",
    "a | b | c",
    "c",
    "c | c | c",
    "c",
  ]);
  expect(agent.model.requests[0].messages[0].content).toContain("Answer in verse.");
});

test("a failed turn is an error that the SDK does not repeat", async () => {
  const agent = await startAgent(() => failsWith(401, "Bad key"), options);
  await expect(agent.openai.chat.completions.create(hello)).rejects.toMatchObject({
    status: 502,
    message: expect.stringContaining("Bad key"),
  });
  expect(agent.rows("select outcome from inbox")).toEqual([{ outcome: "failed" }]);
});

test("one connection serves request after request", async () => {
  const agent = await startAgent(() => "Hello", options);
  const pool = new Agent({ keepAlive: true, maxSockets: 1 });
  const headers = { authorization: `Bearer ${API_KEY}` };
  const reused = [];
  for (const stream of [true, false, true]) {
    const sent = request(`${agent.process.url}/v1/chat/completions`, { method: "POST", headers, agent: pool });
    const [response] = await once(sent.end(JSON.stringify({ ...hello, stream })), "response");
    expect(await text(response)).toContain("Hello");
    reused.push(sent.reusedSocket);
  }
  pool.destroy();
  expect(reused).toEqual([false, true, true]);
});

test("a client that leaves stops its turn", async () => {
  const slow = held("Too late");
  const agent = await startAgent([slow], options);
  const leaving = new AbortController();
  const request = agent.openai.chat.completions.create(hello, { signal: leaving.signal }).catch(() => {});
  await slow.reached;
  leaving.abort();
  await request;
  await expect.poll(() => agent.model.requests[0].isAborted).toBe(true);
});

test("a wrong key, another site and a bad or oversized body are refused with their cause", async () => {
  const agent = await startAgent([], options);
  async function post(body, headers) {
    const response = await fetch(`${agent.process.url}/v1/chat/completions`, {
      method: "POST",
      body,
      headers: { authorization: `Bearer ${API_KEY}`, ...headers },
    });
    return `${response.status} ${await response.text()}`;
  }
  expect(await post("{}", { authorization: "Bearer wrong" })).toMatch(/^401 .*missing or wrong/);
  expect(await post("{}", { origin: "https://elsewhere.example" })).toMatch(/^403/);
  expect(await post("{")).toMatch(/^400 .*not JSON/);
  expect(await post('{"messages":[]}')).toMatch(/^400 .*messages/);
  expect(await post('{"messages":[{"role":"assistant","content":"a"}]}')).toMatch(/^400 .*must be the user's/);
  expect(await post(" ".repeat(33 * 1024 * 1024))).toMatch(/^413 .*32 MiB/);
  expect(agent.model.requests).toEqual([]);
});

test("up serves on an empty home, with /v1 shut, and says how to get a model", async () => {
  const up = await serve(makeFolder(), ["up", "--port", "0"]);
  expect((await fetch(`${up.url}/healthz`)).status).toBe(200);
  expect((await fetch(`${up.url}/mcp`, { method: "POST" })).status).toBe(401);
  expect(await (await fetch(`${up.url}/v1/models`, { headers: { authorization: "Bearer " } })).text()).toContain(
    "Set API_SERVER_KEY",
  );
  await up.waitFor(/There is no model yet/);
  expect(await up.stop()).toBe(0);
});
