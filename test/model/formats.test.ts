import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { calls, callsAll, chunk, failsWith, held, says, streams } from "../fakes/model.ts";
import { makeFolder } from "../support/talaria.ts";
import { API_MODES, fakeModel, openModels, resultsOf, user } from "./support.ts";

describe.each(API_MODES)("%s", (api_mode) => {
  test.each([true, false])("carries calls, results, reasoning and usage (streaming: %s)", async (streaming) => {
    const usage = { input: 900, cached: 800, output: 12 };
    const both = callsAll(
      [
        ["f", { city: "Nîmes" }],
        ["g", { n: 2 }],
      ],
      { text: "Looking.", reasoning: "I need both" },
    );
    const server = await fakeModel([both, says("Sunny in Nîmes.", { usage })], { apiKey: "key-of-the-model" });
    const { ask, shown } = openModels({ model: { ...server.config, api_mode, streaming } });

    const { message } = await ask("Weather?");
    expect(shown()).toMatch(/^Looking\.\s*$/);
    expect(message.toolCalls).toMatchObject([
      { name: "f", arguments: '{"city":"Nîmes"}' },
      { name: "g", arguments: '{"n":2}' },
    ]);
    const reply = await ask([user("Weather?"), message, ...resultsOf(message)]);

    expect(reply).toMatchObject({
      message: { content: "Sunny in Nîmes.", model: "fake-model" },
      usage,
      truncated: false,
    });
    expect(server.requests[1].messages.map(({ role }) => role)).toEqual([
      "system",
      "user",
      "assistant",
      "tool",
      "tool",
    ]);
    expect(server.requests[1].tools.map(({ name }) => name)).toEqual(["f", "g"]);
    expect(server.refusals).toEqual([]);
  });

  test("sends the images of messages and of tool results, and a note for one whose file is gone", async () => {
    const folder = makeFolder({ "a.png": "first", "b.png": "second" });
    const image = (name) => ({ path: join(folder, name), mediaType: "image/png" });
    const server = await fakeModel([calls("f"), "Seen."]);
    const { ask } = openModels({ model: { ...server.config, api_mode } });
    const question = user("Look", { images: [image("a.png"), image("gone.png")] });

    const { message } = await ask([question]);
    await ask([question, message, { ...resultsOf(message)[0], images: [image("b.png")] }]);

    const { messages } = server.requests[1];
    expect(messages.flatMap(({ images }) => images).map((url) => atob(url.split(",").at(-1)))).toEqual([
      "first",
      "second",
    ]);
    expect(messages[1].content).toContain("can no longer be read");
  });

  test("replays a history of broken calls, reused ids and empty or malformed text as a valid one", async () => {
    const server = await fakeModel(["Fine.", "Fine."]);
    const { ask } = openModels({ model: { ...server.config, api_mode } });
    const step = (name, args) => {
      const message = {
        role: "assistant",
        content: " ",
        model: "other",
        toolCalls: [{ id: "functions.f:0", name, arguments: args }],
      };
      return [message, { ...resultsOf(message)[0], content: "" }];
    };
    const history = [
      user("Half \ud83d"),
      user(""),
      ...step("f", '{"path":"a.t'),
      ...step("9 no.name", "[1]"),
      ...step("f", ""),
    ];

    await ask(history);
    await ask([...history, user("More")]);

    expect(server.refusals).toEqual([]);
    const [first, second] = server.requests.map(({ messages }) => messages);
    expect(second.slice(0, first.length)).toEqual(first);
  });

  test("says when the model ran out of tokens", async () => {
    const server = await fakeModel([says("Once upon", { truncated: true })]);
    expect(await openModels({ model: { ...server.config, api_mode } }).ask()).toMatchObject({ truncated: true });
  });

  test("takes back what a broken stream showed, and asks again", async () => {
    const broken = held(says("Wrong words here"), { afterEvents: 4 });
    const server = await fakeModel([broken, "Right."]);
    const { ask, shown } = openModels({ model: { ...server.config, api_mode } });

    const reply = ask();
    await expect.poll(shown).toContain("Wrong");
    server.server.closeAllConnections();

    expect((await reply).message.content).toBe("Right.");
    expect(shown().trim()).toBe("Right.");
  });

  test("a stop closes the request, and no other model is asked", async () => {
    const waiting = held("Never", { afterEvents: 1 });
    const server = await fakeModel([waiting, "Unwanted"]);
    const { ask } = openModels({
      model: { ...server.config, api_mode },
      fallback_providers: [{ ...server.config, model: "spare" }],
    });
    const stop = new AbortController();

    const reply = ask("Hello", { signal: stop.signal });
    await waiting.reached;
    stop.abort(new Error("Stopped by the person"));

    await expect(reply).rejects.toThrow("Stopped by the person");
    await expect.poll(() => server.requests.map(({ isAborted }) => isAborted)).toEqual([true]);
  });

  test("leaves room for the prompt when the output limit is as large as the window", async () => {
    const server = await fakeModel(["Hi"]);
    await openModels({ model: { ...server.config, api_mode, context_length: 8000, max_tokens: 8000 } }).ask();
    const { max_tokens, max_output_tokens } = server.requests[0].body;
    expect(max_tokens ?? max_output_tokens).toBe(4000);
  });
});

test.each([
  ["codex_responses", '"encrypted_content":"cGxhbg=="'],
  ["anthropic_messages", '"signature":"cGxhbg=="'],
])("%s gives sealed reasoning back to the model that wrote it, and to no other", async (api_mode, seal) => {
  const server = await fakeModel([calls("f", {}, { reasoning: "plan" }), "Done.", "Done."]);
  const { ask } = openModels({ model: { ...server.config, api_mode }, agent: { reasoning_effort: "high" } });
  const { message } = await ask();
  const history = [user("Hello"), structuredClone(message), ...resultsOf(message)];

  await ask(history);
  await ask(history, { choice: { model: "another" } });

  expect(server.requests.map(({ raw }) => raw.includes(seal))).toEqual([false, true, false]);
  expect(server.requests[0].raw).toContain('"effort":"high"');
});

test("a request to Anthropic marks the system prompt and its last two user turns for caching", async () => {
  const server = await fakeModel(["Hi"]);
  const said = { role: "assistant", content: "Yes" };
  await openModels({ model: { ...server.config, api_mode: "anthropic_messages" } }).ask([
    user("1"),
    said,
    user("2"),
    said,
    user("3"),
  ]);

  const { system, messages } = server.requests[0].body;
  const marked = [...system, ...messages.flatMap(({ content }) => content)].filter((block) => block.cache_control);
  expect(marked.map(({ text }) => text)).toEqual(["Be brief.", "2", "3"]);
});

test.each([
  ["anthropic_messages", { type: "error", error: { type: "overloaded_error", message: "Overloaded" } }],
  ["codex_responses", { type: "response.failed", response: { status: "failed", error: { message: "Overloaded" } } }],
  ["codex_responses", { type: "error", code: "server_error", message: "Overloaded" }],
])("%s reports an error that comes inside a stream", async (api_mode, event) => {
  const server = await fakeModel([streams([event], "close")]);
  const { ask } = openModels({ model: { ...server.config, api_mode }, agent: { api_max_retries: 1 } });
  await expect(ask()).rejects.toThrow("fake-model: Overloaded.");
});

test("requests share one connection, and a stream left open after its end marker holds nothing up", async () => {
  const server = await fakeModel(["One", "Two", streams([chunk({ content: "Three" }), "data: [DONE]\n\n"], "hang")]);
  let connections = 0;
  server.server.on("connection", () => connections++);
  const { ask } = openModels({ model: server.config });

  for (const text of ["One", "Two", "Three"]) {
    expect((await ask()).message.content).toBe(text);
    await new Promise(setImmediate);
  }

  expect(connections).toBe(1);
  await expect.poll(() => server.requests[2].isAborted).toBe(true);
});

test.each([
  [
    "max_tokens",
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
  ],
  ["stream_options", "Unrecognized request argument supplied: stream_options"],
  ["reasoning_effort", "Unrecognized request argument supplied: reasoning_effort"],
  ["stream", "Your organization must be verified to stream this model."],
  ["tools", "registry.ollama.ai/library/gemma3:latest does not support tools"],
])("a server that refuses %s is asked without it from then on", async (field, refusal) => {
  const server = await fakeModel(({ body }) => (body[field] ? failsWith(400, refusal) : "Hi"));
  const { ask, notices } = openModels({ model: { ...server.config, max_tokens: 500, reasoning_effort: "low" } });

  await ask();
  await ask();

  expect(server.requests.map(({ body }) => Boolean(body[field]))).toEqual([true, false, false]);
  expect(notices).toEqual(field === "tools" ? ["fake-model cannot use tools, so it answers without them."] : []);
});

test("a change that did not mend a refusal is not kept", async () => {
  const refusal = failsWith(400, "Bad request near stream_options");
  const server = await fakeModel([refusal, refusal, "Hi"]);
  const { ask } = openModels({ model: server.config });

  await expect(ask()).rejects.toThrow("Bad request");
  await ask();

  expect(server.requests[2].body.stream_options).toEqual({ include_usage: true });
});

test("Mistral gets its nine-character ids, and a reply between a tool result and the next user message", async () => {
  const server = await fakeModel(["Hi"], { name: "mistral-medium-latest" });
  const message = {
    role: "assistant",
    content: "",
    toolCalls: [{ id: "call_from_openai", name: "f", arguments: "{}" }],
  };
  await openModels({ model: server.config }).ask([user("1"), user("2"), message, ...resultsOf(message), user("3")]);

  const { messages } = server.requests[0];
  expect(messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "tool", "assistant", "user"]);
  expect(messages[3].tool_call_id).toMatch(/^[a-z0-9]{9}$/i);
});

test("OpenRouter's reasoning details go back joined", async () => {
  const detail = (more) => chunk({ reasoning_details: [{ type: "reasoning.text", index: 0, ...more }] });
  const server = await fakeModel([
    streams([detail({ text: "a" }), detail({ text: "b" }), detail({ signature: "s" }), chunk({ content: "Hi" })]),
    "Bye",
  ]);
  const { ask } = openModels({ model: server.config });

  await ask([user("1"), (await ask()).message, user("2")]);

  expect(server.requests[1].messages[2].reasoning_details).toEqual([
    { type: "reasoning.text", index: 0, text: "ab", signature: "s" },
  ]);
});
