import * as fc from "fast-check";
import { expect, test } from "vitest";
import { calls, callsAll, failsWith } from "../fakes/model.ts";
import { chatIn, fakeModel, openModels, resultsOf, tool, toolServer, user } from "./support.ts";

const GEMINI = { name: "gemini-3.8-flash-high", gemini: true };
const AWKWARD = {
  $id: "urn:awkward",
  $comment: "Every keyword that Gemini refuses",
  type: "object",
  additionalProperties: false,
  properties: {
    $ref: { type: "string", deprecated: true },
    uniqueItems: { type: "array", uniqueItems: true },
    level: { type: "integer", enum: [1, 2], exclusiveMinimum: 0 },
    labels: { type: "object", patternProperties: { "^x": {} }, propertyNames: { maxLength: 3 } },
    tree: { $ref: "#/definitions/Tree", description: "The root" },
    note: { anyOf: [{ type: "string" }, { type: "null" }] },
    mode: { const: "fast" },
    either: { type: ["string", "number", "null"] },
  },
  required: ["level", "missing"],
  definitions: {
    Tree: {
      type: "object",
      properties: { name: { type: "string" }, children: { type: "array", items: { $ref: "#/definitions/Tree" } } },
    },
  },
};
const signaturesIn = ({ messages }) =>
  messages.flatMap((message) => message.tool_calls ?? []).map((call) => call.extra_content?.google.thought_signature);

test("a signature returns unchanged after a restart and to no other model, whose own calls get the placeholder", async () => {
  const gemini = await fakeModel([callsAll([["f"], ["g"]]), "One.", failsWith(401), failsWith(401), "Three."], GEMINI);
  const other = await fakeModel([calls("f"), "Two."], { name: "gpt-5.6-luna" });
  const chat = chatIn({ model: { ...gemini.config, cooldown_seconds: 0 }, fallback_providers: [other.config] });

  expect([await chat(), await chat("Next", "-c"), await chat("Last", "-c")]).toEqual(["One.", "Two.", "Three."]);

  const [signature] = signaturesIn(gemini.requests[1]);
  expect(signature).toMatch(/^[\w+/=]{48}$/);
  expect(signaturesIn(gemini.requests.at(-1))).toEqual([signature, undefined, "skip_thought_signature_validator"]);
  expect(other.requests[1].raw).not.toContain("thought_signature");
  expect(gemini.refusals).toEqual([]);
});

test("a schema full of keywords that Gemini refuses is rewritten, and keeps its meaning", async () => {
  const server = await toolServer([{ name: "f", inputSchema: AWKWARD }]);
  const gemini = await fakeModel(["Hi"], GEMINI);

  await chatIn({ model: gemini.config, mcp_servers: { s: { url: server.url } } })();

  expect(gemini.refusals).toEqual([]);
  expect(gemini.requests[0].tools.find(({ name }) => name === "mcp_s_f").parameters).toEqual({
    type: "object",
    properties: {
      $ref: { type: "string" },
      uniqueItems: { type: "array", items: { type: "string" } },
      level: { type: "integer", description: "One of: 1, 2." },
      labels: { type: "object", properties: {} },
      tree: {
        type: "object",
        description: "The root",
        properties: {
          name: { type: "string" },
          children: { type: "array", items: { type: "object", properties: {} } },
        },
      },
      note: { type: "string" },
      mode: { type: "string", enum: ["fast"] },
      either: { anyOf: [{ type: "string" }, { type: "number" }] },
    },
    required: ["level"],
  });
});

test("Gemini under another name is recognised by its refusals, also by requests made at once", async () => {
  const gemini = await fakeModel(() => "Hi", { name: "daily", gemini: true });
  const { ask } = openModels({ model: gemini.config });
  const foreign = {
    role: "assistant",
    content: "",
    model: "other",
    toolCalls: [{ id: "a", name: "f", arguments: "{}" }],
  };
  const send = () => ask([user("Hello"), foreign, ...resultsOf(foreign)], { tools: [tool("f", AWKWARD)] });

  await Promise.all([send(), send(), send()]);
  gemini.refusals.length = 0;
  await send();

  expect(gemini.refusals).toEqual([]);
  expect(gemini.requests.at(-1).tools[0].parameters.properties.$ref).toBeDefined();
});

test("a signature that the provider no longer accepts does not end the conversation", async () => {
  const [before, after] = [await fakeModel([calls("f")], GEMINI), await fakeModel(["Hi"], GEMINI)];
  const { message } = await openModels({ model: before.config }).ask();

  const reply = await openModels({ model: after.config }).ask([user("Hello"), message, ...resultsOf(message)]);

  expect(reply.message.content).toBe("Hi");
  expect(after.refusals).toEqual(["Corrupted thought signature."]);
});

test("a property name that a provider refuses costs that property, not the turn", async () => {
  const refusal = "tools.0.custom.input_schema.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'";
  const model = await fakeModel(({ raw }) => (raw.includes('"$ref"') ? failsWith(400, refusal) : "Hi"));

  await openModels({ model: { ...model.config, api_mode: "anthropic_messages" } }).ask("Hello", {
    tools: [tool("f", AWKWARD)],
  });

  expect(Object.keys(model.requests.at(-1).tools[0].parameters.properties)).toHaveLength(7);
});

test("references that multiply at every level give a schema of bounded size", async () => {
  const level = (n) => {
    const next = { $ref: `#/$defs/${n + 1}` };
    return { type: "object", allOf: [next, next, next], properties: { a: next, b: next, c: next, d: next } };
  };
  const gemini = await fakeModel(["Hi"], GEMINI);
  const schema = { ...level(-1), $defs: Object.fromEntries(Array.from({ length: 40 }, (_, n) => [n, level(n)])) };

  await openModels({ model: gemini.config }).ask("Hello", { tools: [tool("f", schema)] });

  expect(gemini.requests[0].raw.length).toBeLessThan(60_000);
});

test("any schema, however malformed, gives a request that Gemini takes", async () => {
  const gemini = await fakeModel(() => "Hi", { ...GEMINI, record: false });
  const { ask } = openModels({ model: gemini.config });
  const junk = fc.jsonValue({ maxDepth: 1 });
  const type = fc.constantFrom("string", "object", "array", "integer", "null", "date");
  const { schema } = fc.letrec((tie) => {
    const inner = fc.oneof({ maxDepth: 3, depthIdentifier: "schema" }, junk, tie("schema"), tie("schema"));
    const list = fc.oneof(junk, fc.array(inner, { maxLength: 2 }));
    const keywords = {
      type: fc.oneof(type, fc.array(type, { maxLength: 3 }), junk),
      properties: fc.oneof(junk, fc.dictionary(fc.constantFrom("a", "type", "__proto__"), inner, { maxKeys: 2 })),
      $ref: fc.constantFrom("#", "#/properties/a", "#/%", "#/nowhere", "https://example.com/x", 7),
      required: fc.oneof(junk, fc.constant(["a", "toString"])),
      items: inner,
      anyOf: list,
      allOf: list,
      enum: junk,
      const: junk,
      minimum: junk,
      description: junk,
    };
    return { schema: fc.record(keywords, { requiredKeys: [] }) };
  });
  const property = fc.asyncProperty(schema, async (parameters) => {
    await ask("Hello", { tools: [tool("f", parameters)] });
    expect(gemini.refusals).toEqual([]);
  });
  await fc.assert(property, { seed: 20_270_102, numRuns: 300 });
});
