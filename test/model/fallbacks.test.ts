import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { expect, test } from "vitest";
import { calls, chunk, failsWith, held, streams } from "../fakes/model.ts";
import { freePort } from "../support/http.ts";
import { makeFolder } from "../support/talaria.ts";
import { chatIn, fakeModel, openModels, toolServer, user } from "./support.ts";

const halfCall = chunk({ tool_calls: [{ id: "a", function: { name: "mcp_s_f", arguments: '{"n":' } }] });
const FAULTS = {
  "a 503": failsWith(503),
  "a 529": failsWith(529, "Overloaded"),
  "an HTML 502": failsWith(502, "<html><body>Bad gateway</body></html>"),
  "a 400 for an unknown model": failsWith(400, { error: { code: "model_not_found", message: "unknown provider" } }),
  "a 401 whose error is a string": failsWith(401, { error: "Invalid API key" }),
  "a reset": streams([halfCall], "reset"),
  "an error inside a 200": streams([chunk({ content: "Half" }), { error: {} }]),
  "a cut stream": streams([chunk({ content: "Half" }), halfCall], "close"),
  "a web page with a 200": failsWith(200, "<html>Log in</html>"),
  "a chunk that is not JSON": streams(['data: {"choices":[{"del\n\n', chunk({ content: "rest" }, "stop")]),
  "an empty reply": streams([chunk({ content: null }, "stop")]),
};

/** A primary that does `step` each time, unless the test changes it, and a fallback that always answers. */
async function pair(step, { keys = {}, attempts = 3 } = {}) {
  const state = { step };
  const primary = await fakeModel(() => state.step, { name: "primary", apiKey: "key-of-the-primary" });
  const spare = await fakeModel(() => "Spare.", { name: "spare", apiKey: "key-of-the-spare" });
  const models = openModels({
    model: { ...primary.config, ...keys },
    fallback_providers: [spare.config],
    agent: { api_max_retries: attempts },
  });
  const answer = async (...given) => (await models.ask(...given)).message.content;
  return Object.assign(state, { primary, spare, models, answer });
}

/** A stream that sends `item` every 20 ms. */
function repeating(item, times = 1000, ...last) {
  return streams([...Array.from({ length: times }, () => [item, () => delay(20)]).flat(), ...last]);
}

test("one turn walks past every kind of fault, keeps its tool result, and runs no half-received call", async () => {
  const server = await toolServer([{ name: "f" }]);
  const model = await fakeModel(({ model: name, last }) => {
    if (name === "fake-model") return last.role === "user" ? calls("mcp_s_f", { n: 1 }) : failsWith(500);
    return FAULTS[name] ?? `The tool said: ${last.content}`;
  });
  const closed = { model: "closed", base_url: `http://127.0.0.1:${await freePort()}/v1` };
  const chat = chatIn({
    model: model.config,
    fallback_providers: [closed, ...[...Object.keys(FAULTS), "last"].map((name) => ({ ...model.config, model: name }))],
    agent: { api_max_retries: 1 },
    mcp_servers: { s: { url: server.url } },
  });

  const { stdout, stderr } = await chat.attempt();

  expect(stdout).toBe("The tool said: f ran\n");
  expect(stderr.match(/fake-model is not answering \(500 .*\)\. Using last/g)).toHaveLength(1);
  expect(server.calls).toEqual([["f", { n: 1 }]]);
  expect(model.requests).toHaveLength(Object.keys(FAULTS).length + 3);
});

test("when every model fails, one short message gives each cause and no secret, and the next message works", async () => {
  const apiKey = "a-very-secret-key";
  const model = await fakeModel(
    [failsWith(401, `Bad key ${apiKey}`), FAULTS["an HTML 502"], FAULTS["an empty reply"], "Back."],
    { apiKey },
  );
  const fallback_providers = ["second", "third"].map((name) => ({ ...model.config, model: name }));
  const chat = chatIn({ model: model.config, fallback_providers, agent: { api_max_retries: 1 } });

  const { code, stdout, stderr } = await chat.attempt();

  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr).toContain("fake-model: 401 Bad key [secret]. second: 502 Bad Gateway. third: its reply was empty.");
  expect(await chat("Again", "-c")).toBe("Back.");
});

test.each([
  ["a 503", 2],
  ["an empty reply", 2],
  ["a 400 for an unknown model", 1],
  ["a 401 whose error is a string", 1],
])("%s is tried %i times of two before the fallback", async (fault, times) => {
  const { answer, primary } = await pair(FAULTS[fault], { attempts: 2 });
  expect(await answer()).toBe("Spare.");
  expect(primary.requests).toHaveLength(times);
});

test("a short Retry-After is waited for", async () => {
  const times = [];
  const { answer, spare } = await pair(() =>
    times.push(performance.now()) > 1 ? "Primary." : failsWith(429, "Slow down", { "retry-after": "1" }),
  );

  expect(await answer()).toBe("Primary.");
  expect(times[1] - times[0]).toBeGreaterThan(990);
  expect(spare.requests).toEqual([]);
});

test("a Retry-After of days goes to the fallback at once, and the primary is tried again within minutes", async () => {
  const setup = await pair(failsWith(429, { error: { code: "model_cooldown" } }, { "retry-after": "500000" }));
  const { answer, models, primary } = setup;

  expect(await answer()).toBe("Spare.");
  setup.step = "Primary.";
  models.time += 200_000;
  expect(await answer()).toBe("Spare.");
  expect(primary.requests).toHaveLength(1);
  models.time += 101_000;
  expect(await answer()).toBe("Primary.");
});

test("a failed primary rests ever longer, with one notice on leaving it and one on returning", async () => {
  const setup = await pair(failsWith(503, "Busy"), { attempts: 2 });
  const { answer, models, primary } = setup;
  const triesAfter = async (seconds) => ((models.time += seconds * 1000), await answer(), primary.requests.length);

  expect([
    await triesAfter(0),
    await triesAfter(14),
    await triesAfter(2),
    await triesAfter(29),
    await triesAfter(2),
  ]).toEqual([2, 2, 3, 3, 4]);
  expect((await models.models.facts()).name).toBe("spare");
  setup.step = "Primary.";
  await triesAfter(61);
  await answer();

  expect(models.notices).toEqual([
    "primary is not answering (503 Busy). Using spare until it is back.",
    "primary is answering again.",
  ]);
});

test("models at one URL rest apart, and a resting one is still asked when no other answers", async () => {
  let down = "fake-model";
  const model = await fakeModel(({ model: name }) => (name === down ? failsWith(403) : name));
  const { ask } = openModels({ model: model.config, fallback_providers: [{ provider: "custom", model: "spare" }] });

  await ask();
  await ask();
  down = "spare";
  await ask();

  expect(model.requests.map(({ model: name }) => name)).toEqual([
    "fake-model",
    "spare",
    "spare",
    "spare",
    "fake-model",
  ]);
});

test.each([
  ["no headers", () => held("Never"), { first_byte_timeout_seconds: 0.2 }, "produced nothing for 0.2 s"],
  ["headers and then silence", () => streams([], "hang"), { stale_timeout_seconds: 0.2 }, "went silent for 0.2 s"],
  ["only comments", () => repeating(": ping\n\n"), { first_byte_timeout_seconds: 0.2 }, "produced nothing for 0.2 s"],
  [
    "endless reasoning",
    () => repeating(chunk({ reasoning: "." })),
    { request_timeout_seconds: 0.3 },
    "did not finish in 0.3 s",
  ],
])("%s ends at its deadline, and the fallback answers", async (_, step, keys, cause) => {
  const { answer, models } = await pair(step(), { keys });
  expect(await answer()).toBe("Spare.");
  expect(models.notices[0]).toContain(cause);
});

test.each([
  ["reasoning", chunk({ reasoning_content: "." }), { first_byte_timeout_seconds: 1, stale_timeout_seconds: 1 }],
  ["comments", ": keep-alive\n\n", { stale_timeout_seconds: 1 }],
])("a stream of %s is not taken for a stall", async (_, item, keys) => {
  const { answer } = await pair(repeating(item, 70, chunk({ content: "Primary." })), { keys });
  expect(await answer()).toBe("Primary.");
});

test.each([
  [400, "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens.", 8192],
  [400, "prompt is too long: 210000 tokens > 100000 maximum", 100_000],
  [400, "Prompt too long"],
  [400, "input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000"],
  [400, "request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it", 4096],
  [500, "Context size has been exceeded."],
  [400, "The input token count (1200000) exceeds the maximum number of tokens allowed (65536).", 65_536],
  [400, "输入内容超出模型上下文长度限制"],
  [413, "<html>Request Entity Too Large</html>"],
  [400, "Zu viele Wörter"],
])("%i %s is an overflow, which is the caller's to mend", async (status, message, window = 128_000) => {
  const { answer, models, spare } = await pair(failsWith(status, message), {
    keys: { overflow_patterns: ["zu viele wörter"] },
  });

  await expect(answer()).rejects.toMatchObject({ code: "context_overflow" });

  expect(spare.requests).toEqual([]);
  expect(await models.models.facts()).toMatchObject({ name: "primary", contextLength: window });
});

test.each([
  [400, "messages.0.content.1.image.source.base64: image exceeds 5 MB maximum", "image_refused"],
  [400, "Unable to process input image. Please retry", "image_refused"],
  [500, "image input is not supported - hint: you may need to provide the mmproj", "image_refused"],
  [400, "The maximum context length is 9000 tokens. You sent 9100 (800 of image input).", "context_overflow"],
  [413, "Too large", "image_refused"],
  [429, "Rate limit reached for images per minute", "Spare."],
  [503, "Overloaded", "Spare."],
])("with an image in the history, %i %s gives %s", async (status, message, outcome) => {
  const { answer } = await pair(failsWith(status, message), { attempts: 1 });
  const images = [{ path: join(makeFolder({ "a.png": "bytes" }), "a.png"), mediaType: "image/png" }];
  expect(await answer([user("Look", { images })]).catch((error) => error.code)).toBe(outcome);
});
