import { expect, test } from "vitest";
import { describeTypes } from "../../src/hub/schema/typescript.ts";

const ref = (name) => ({ $ref: `#/$defs/${name}` });
const input = (inputSchema, definitions) => describeTypes({ inputSchema }, definitions).inputTypeScript;

test("writes inputs with their notes, results without, and each named type once", () => {
  const definitions = {
    "simple-user": {
      type: "object",
      properties: { login: { type: "string", description: "Unseen" }, boss: ref("simple-user") },
    },
    id: { type: "integer" },
  };
  const properties = {
    id: ref("id"),
    "per-page": { type: "integer", description: "See [paging](https://example.com).\nEnds */ here", default: 30 },
    created: { type: "string", readOnly: true },
  };
  const tool = {
    inputSchema: { type: "object", properties, required: ["id"] },
    outputSchema: { type: "array", items: ref("simple-user") },
  };
  expect(describeTypes(tool, definitions)).toEqual({
    inputTypeScript: '{ id: number; /** See paging. Ends * / here @default 30 */ "per-page"?: number }',
    outputTypeScript: "SimpleUser[]",
    typeScriptDefinitions: { SimpleUser: "{ login?: string; boss?: SimpleUser }" },
  });
});

test.each([
  [{ type: "array", items: { enum: ["a|b", 1] } }, '("a|b" | 1)[]'],
  [{ type: "array", items: { const: "a|b" } }, '"a|b"[]'],
  [{ type: "string", nullable: true }, "string | null"],
  [{ prefixItems: [{ type: "string" }, { type: "number" }], type: "array" }, "[string, number]"],
  [{ type: "object", additionalProperties: { type: "boolean" } }, "Record<string, boolean>"],
  [
    { allOf: [{ properties: { a: {} } }, { oneOf: [{ properties: { b: {} } }, { type: "null" }] }] },
    "{ a?: unknown } & ({ b?: unknown } | null)",
  ],
  [{ type: "object", anyOf: [{ required: ["a"] }], properties: { a: { type: "string" } } }, "{ a?: string }"],
  [{ $ref: "elsewhere.json" }, "unknown"],
])("writes %j", (schema, type) => expect(input(schema)).toBe(type));

test("stays small however many types a result reaches", () => {
  const chain = Array.from({ length: 2000 }, (_, index) => [
    `T${index}`,
    { properties: { next: ref(`T${index + 1}`) } },
  ]);
  const { typeScriptDefinitions } = describeTypes(
    { inputSchema: {}, outputSchema: ref("T0") },
    Object.fromEntries(chain),
  );
  expect(JSON.stringify(typeScriptDefinitions).length).toBeLessThan(8000);
  expect(Object.values(typeScriptDefinitions).at(-1)).toBe("unknown");
});
