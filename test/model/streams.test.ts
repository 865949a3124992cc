import * as fc from "fast-check";
import { expect, test } from "vitest";
import { calls, callsAll, chunk, failsWith, streams } from "../fakes/model.ts";
import { chatIn, fakeModel, openModels, resultsIn, toolServer } from "./support.ts";

const F = "mcp_s_f";
const piece = (fields, args, name = F) => chunk({ tool_calls: [{ ...fields, function: { name, arguments: args } }] });
const fragment = (args, fields = {}) => piece(fields, args, null);
const words = (...pieces) => pieces.map((content) => chunk({ content }));

/** Plays each step in one turn of `chat -q`, with a server whose tool `f` needs `n`, and `g` nothing. */
async function play(steps) {
  const server = await toolServer([
    { name: "f", inputSchema: { type: "object", properties: { n: {} }, required: ["n"] } },
    { name: "g" },
  ]);
  const model = await fakeModel([...steps, "Done."]);
  const answer = await chatIn({ model: model.config, mcp_servers: { s: { url: server.url } } })();
  expect(model.refusals).toEqual([]);
  return { answer, model, server, numbers: server.calls.map(([, args]) => args.n) };
}

test("calls are told apart when the index is absent or always zero, and when there is no id", async () => {
  const { numbers } = await play([
    streams([piece({ id: "a" }, '{"n":1}'), piece({ id: "b" }, '{"n":2}')]),
    streams([
      piece({ id: "a", index: 0 }, '{"n":3}'),
      piece({ id: "b", index: 0 }, '{"n"'),
      fragment(":4}", { index: 0 }),
    ]),
    streams([piece({}, '{"n":5}'), piece({}, '{"n":'), fragment("6}")]),
    streams([piece({ id: "a", index: 0 }, '{"n":7}'), piece({ id: "a", index: 1 }, '{"n":8}')]),
    streams([piece({ index: 0 }, '{"n":9}'), fragment('{"n":10}', { index: 0 })]),
  ]);
  expect(numbers).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
});

test("a call whose pieces repeat its name or its arguments runs once", async () => {
  const a = { id: "a", index: 0 };
  const { numbers } = await play([
    streams([piece(a, ""), piece(a, '{"n"'), piece(a, ":1}")]),
    streams([piece(a, '{"n":2}'), piece(a, '{"n":2}'), piece({ index: 0 }, '{"n":2}')]),
    streams([piece(a, '{"n"'), piece(a, '{"n":3'), piece(a, '{"n":3}')]),
    streams([piece(a, '{"n"'), fragment('{"n":4', { index: 0 }), fragment('{"n":4}', { index: 0 })]),
    streams([piece(a, "{}"), fragment('{"n":5}', { index: 0 })]),
    streams([piece(a, "{}"), fragment('{"n"', { index: 0 }), fragment(":6}", { index: 0 })]),
    streams([piece(a, "", "mcp_"), piece({ index: 0 }, { n: 7 }, "s_f")]),
    streams([piece(a, '{"n":'), fragment("8}", { index: 0, id: "b" })]),
    streams([piece(a, '{"n":'), piece(a, '{"n":9}'), piece(a, "}")]),
  ]);
  expect(numbers).toEqual([1, 2, 3, 4, 5, 6, 7, 8, { n: 9 }]);
});

test("cut, misshapen or missing arguments never run, and the model is told", async () => {
  const { server, model, answer } = await play([
    callsAll([
      [F, '{"n":"a.t'],
      [F, "[1]"],
      [F, ""],
      ["mcp_s_g", ""],
    ]),
  ]);

  expect(server.calls).toEqual([["g", {}]]);
  expect(resultsIn(model.requests[1]).map((text) => text.startsWith("Not run"))).toEqual([true, true, true, false]);
  expect(answer).toBe("Done.");
});

test("the whole stream is read, whatever its finish reasons say", async () => {
  const stopped = ({ choices }) => chunk(choices[0].delta, "stop");
  const { numbers } = await play([
    streams([piece({ id: "a" }, '{"n":1}'), chunk({}, "stop")]),
    streams([...words("One moment"), piece({ id: "a" }, '{"n"'), fragment(":2}")].map(stopped)),
    streams([piece({ id: "a" }, '{"n":3}')]),
    streams([piece({ id: "a" }, '{"n":4}'), chunk({}, "tool_calls")], "close"),
  ]);
  expect(numbers).toEqual([1, 2, 3, 4]);
});

test("an empty reply after a tool is asked for again, without running the tool again", async () => {
  const empties = [streams([chunk({ content: null }, "stop")]), streams([chunk({ reasoning_content: "Hmm" }, "stop")])];
  const { numbers, answer, model } = await play([calls(F, { n: 1 }), ...empties]);

  expect({ numbers, answer }).toEqual({ numbers: [1], answer: "Done." });
  expect(model.requests[3].messages).toEqual(model.requests[1].messages);
});

test("a call that Gemini itself found malformed is asked for again", async () => {
  const ending = { choices: [{ delta: {}, finish_reason: "stop", native_finish_reason: "malformed_function_call" }] };
  const model = await fakeModel([streams([...words("Let me look."), ending]), calls("f")]);
  expect((await openModels({ model: model.config }).ask()).message.toolCalls).toHaveLength(1);
});

test("reasoning never reaches the printed answer", async () => {
  const model = await fakeModel([streams([chunk({ reasoning: "aside" }), ...words("<thi", "nk>plan</think>Hi")])]);
  expect(await chatIn({ model: model.config })()).toBe("Hi");
});

test.each([
  ["<think>plan</think>\n\nHi", "Hi"],
  ["<think>plan<final>Hi</final>", "Hi"],
  ["<THINKING>a < b</THINKING>Hi. <thought>more</thought>Bye", "Hi. Bye"],
  ["plan\n</think>\n\nHi", "Hi"],
  ["Hi\n<think>never closed", "Hi"],
  ["Use a <think> tag, and end it with </think> as usual", undefined],
  ["Wrap it like <think>this</think> and go on", undefined],
  ["`<think>` or\n```xml\n<think>x</think>\n```", undefined],
  ["1 < 2, <b>bold</b> and <thi", undefined],
])("%j shows the same wherever the stream cuts it", async (text, expected = text) => {
  const model = await fakeModel();
  const { ask, shown, events } = openModels({ model: model.config });
  for (const pieces of [[text], text.split(""), text.match(/.{1,5}/gs)]) {
    events.length = 0;
    model.steps.push(streams(words(...pieces)));
    expect((await ask()).message.content).toBe(expected);
    expect(shown().trim()).toBe(expected);
  }
});

test("reasoning goes back only to a model that asks for it, also after a restart", async () => {
  const needsIt = ({ messages }) =>
    messages.some((message) => message.tool_calls && message.reasoning_content !== "secret plan")
      ? failsWith(400, "The `reasoning_content` in the thinking mode must be passed back to the API.")
      : "Done.";
  const model = await fakeModel([
    calls("nothing", {}, { reasoning: "secret plan" }),
    needsIt,
    needsIt,
    needsIt,
    needsIt,
    "Other.",
  ]);
  const chat = chatIn({ model: model.config });

  expect([await chat(), await chat("More", "-c"), await chat("And you?", "-c", "-m", "other")]).toEqual([
    "Done.",
    "Done.",
    "Other.",
  ]);
  expect(model.requests.at(-1).raw).not.toContain("secret plan");
});

test.each([
  ["a whole reply to a streamed request", [JSON.stringify({ choices: [{ message: { content: "Hé" } }] })]],
  [
    "a byte order mark, CRLF and no last blank line",
    [
      `\uFEFFdata:${JSON.stringify(chunk({ content: "H" }))}\r\n\r\ndata: ${JSON.stringify(chunk({ content: "é" }, "stop"))}`,
    ],
  ],
  [
    "keep-alives and chunks without choices",
    [": ping\n\n", "data: keep-alive\n\n", { choices: null }, chunk({ content: "Hé", tool_calls: null }, "stop")],
  ],
  [
    "content as parts",
    [
      chunk(
        {
          content: [
            { type: "thinking", thinking: [{ type: "text", text: "x" }] },
            { type: "text", text: "Hé" },
          ],
        },
        "stop",
      ),
    ],
  ],
])("reads %s, and estimates the usage that is left out", async (_, items) => {
  const model = await fakeModel([streams(items, "close")]);
  const { message, usage } = await openModels({ model: model.config }).ask("word ".repeat(800));
  expect(message.content).toBe("Hé");
  expect(usage.input).toBeGreaterThan(1000);
});

test("text and calls arrive intact however a provider labels and cuts them", async () => {
  const model = await fakeModel([], { record: false });
  const { ask } = openModels({ model: model.config, agent: { api_max_retries: 1 } });
  const reply = fc.record({
    text: fc.string({ unit: "grapheme", maxLength: 30 }).map((text) => `a${text}z`),
    made: fc.array(fc.tuple(fc.constantFrom("f", "g"), fc.jsonValue({ maxDepth: 2 })), { maxLength: 4 }),
    index: fc.constantFrom("own", "zero", "none"),
    id: fc.constantFrom("first", "every", "none"),
    repeatsName: fc.boolean(),
    grows: fc.boolean(),
    interleaves: fc.boolean(),
    size: fc.integer({ min: 1, max: 40 }),
    packet: fc.integer({ min: 50, max: 900 }),
  });
  const property = fc.asyncProperty(
    reply,
    async ({ text, made, index, id, repeatsName, grows, interleaves, size, packet }) => {
      const cut = (whole) => whole.match(new RegExp(`.{1,${size}}`, "gs"));
      const expected = made.map(([name, value], n) => ({ name, arguments: JSON.stringify({ n, value }) }));
      const deltas = expected.flatMap(({ name, arguments: args }, n) =>
        cut(args).map((part, position, parts) => {
          const fields = {
            index: { own: n, zero: 0 }[index],
            id: id === "every" || (id === "first" && position === 0) ? `id${n}` : undefined,
          };
          const sent = grows ? parts.slice(0, position + 1).join("") : part;
          return { position, event: piece(fields, sent, repeatsName || position === 0 ? name : null) };
        }),
      );
      if (interleaves && (index === "own" || id === "every")) deltas.sort((a, b) => a.position - b.position);
      const events = [...words(...cut(text)), ...deltas.map(({ event }) => event)];
      const bytes = Buffer.from(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
      const packets = Array.from({ length: Math.ceil(bytes.length / packet) }, (_, n) =>
        bytes.subarray(n * packet, (n + 1) * packet),
      );
      model.steps = [streams(packets.flatMap((each) => [each, () => new Promise(setImmediate)]))];

      const { content, toolCalls = [] } = (await ask()).message;

      expect(content).toBe(text);
      expect(toolCalls).toMatchObject(expected);
      expect(new Set(toolCalls.map((call) => call.id)).size).toBe(expected.length);
    },
  );
  await fc.assert(property, { seed: 20_270_102, numRuns: 300 });
});
