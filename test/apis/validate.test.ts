import { Ajv2020 } from "ajv/dist/2020.js";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { checkArguments } from "../../src/hub/schema/validate.ts";

function complaint(schema, value, definitions = {}) {
  try {
    checkArguments(schema, value, definitions);
    return undefined;
  } catch (error) {
    if (error.code !== "invalid_tool_arguments") throw error;
    return error.message;
  }
}

const object = (properties, more = {}) => ({ type: "object", properties, ...more });

test("names every wrong argument and what it should be", () => {
  const body = object(
    { title: { type: "string" }, labels: { type: "array", items: { $ref: "#/$defs/label" } } },
    { required: ["title"] },
  );
  const schema = object(
    { owner: { type: "string" }, page: { type: "integer", minimum: 1 }, body },
    { additionalProperties: false },
  );
  const args = { ownr: "a", page: "2", body: { labels: ["bug", "nope"] } };
  expect(complaint(schema, args, { label: { enum: ["bug", "idea"] } })).toBe(
    'Invalid arguments: ownr is not a known key (did you mean owner?); page must be integer, not "2"; ' +
      'body.title is required (string); body.labels[1] must be one of "bug", "idea", not "nope".',
  );
});

test("tells of the alternative that was meant", () => {
  const shape = (kind, key) => object({ kind: { const: kind }, [key]: { type: "number" } }, { required: [key] });
  const schema = { oneOf: [shape("square", "side"), shape("circle", "radius"), { type: "null" }] };
  expect(complaint(schema, { kind: "circle", side: 1 })).toContain("radius is required");
  expect(complaint(schema, 3)).toContain("must be object or null, not 3");
});

test.each([
  ["nullable", { type: "string", nullable: true }, null, 1],
  ["an exclusive flag", { minimum: 1, exclusiveMinimum: true }, 2, 1],
  ["a tuple of draft 7", { items: [{ type: "string" }], additionalItems: false }, ["a"], ["a", "b"]],
  ["dependencies", { dependencies: { a: ["b"] } }, { a: 1, b: 1 }, { a: 1 }],
  ["definitions", { $ref: "#/definitions/a~1b%20c", definitions: { "a/b c": { type: "number" } } }, 1, "1"],
  ["recursion", object({ next: { $ref: "#" } }), { next: { next: {} } }, { next: { next: 1 } }],
  ["a decimal step", { multipleOf: 0.01 }, 19.99, 19.995],
  ["length in characters", { maxLength: 1 }, "😀", "ab"],
  ["a needless escape", { pattern: "^a\\-b\\_$" }, "a-b_", "ab"],
  ["a key that every object inherits", { required: ["constructor"] }, { constructor: 1 }, {}],
])("reads %s", (_, schema, good, bad) => {
  expect(complaint(schema, good)).toBeUndefined();
  expect(complaint(schema, bad)).toContain("Invalid arguments");
});

describe("an odd schema leaves its tool callable", () => {
  const closed = (name) => object({ [name]: {} }, { additionalProperties: false });
  test.each([
    ["a remote reference", { $ref: "other.json#/a" }, 1],
    ["a negated reference to nothing", { not: { $ref: "#/nothing" } }, 1],
    ["a reference to itself", { $ref: "#" }, 1],
    ["alternatives that double for ever", { anyOf: [{ allOf: [{ $ref: "#" }, { $ref: "#" }] }] }, {}],
    ["an unknown type", { type: "String" }, "a"],
    ["keywords of the wrong kind", { required: true, properties: 3, enum: [], minLength: "3", anyOf: [] }, {}],
    ["a pattern of another language", { pattern: "(?P<a>x)\\Z" }, "x"],
    ["a pattern that backtracks for ever", { pattern: "^(a+)+$" }, `${"a".repeat(60)}!`],
    [
      "thousands of such patterns",
      { allOf: Array.from({ length: 2000 }, (_, n) => ({ pattern: `^(a+)+${n}$` })) },
      "a".repeat(60),
    ],
    ["overlapping alternatives", { oneOf: [{ type: "integer" }, { type: "number" }] }, 1],
    ["closed parts of an allOf", { allOf: [closed("a"), closed("b")] }, { a: 1, b: 2 }],
    ["a required key that is read-only", object({ id: { readOnly: true } }, { required: ["id"] }), {}],
    ["choices of another type", { type: "string", enum: [1, 2] }, "1"],
  ])("%s", (_, schema, value) => expect(complaint(schema, value)).toBeUndefined());
});

test("checks the last of many items, and refuses endless nesting", () => {
  const rows = Array.from({ length: 20_000 }, (_, index) => ({ id: index < 19_999 ? index : "x" }));
  expect(complaint({ items: object({ id: { type: "integer" } }) }, rows)).toContain("[19999].id");
  expect(complaint({}, JSON.parse("[".repeat(5000) + "]".repeat(5000)))).toContain("nested more than 100");
});

describe("beside Ajv", () => {
  const key = fc.constantFrom("a", "b", "c");
  const small = fc.integer({ min: 0, max: 3 });
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(null, true, 0, 1, 2.5, 3, "", "a", "abc"),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(key, tie("value"), { noNullPrototype: true }),
    ),
  }));
  const schemas = (keywords) =>
    fc.letrec((tie) => {
      const list = fc.array(tie("schema"), { minLength: 1, maxLength: 2 });
      const one = (name, arbitrary) => arbitrary.map((item) => ({ [name]: item }));
      const leaf = fc.oneof(
        one("type", fc.constantFrom("string", "integer", "number", "object", "array", "null")),
        one("required", fc.uniqueArray(key)),
        one("enum", fc.constantFrom([1, "a"], [null], [[]])),
        fc.constantFrom({ uniqueItems: true }, { pattern: "^a" }, { multipleOf: 2 }),
        ...["minimum", "exclusiveMaximum", "minLength", "maxItems", "minProperties"].map((name) => one(name, small)),
      );
      const nested = fc.oneof(
        one("properties", fc.dictionary(key, tie("schema"))),
        ...["items", "not", "additionalProperties", "propertyNames"].map((name) => one(name, tie("schema"))),
        fc.record({ if: tie("schema"), else: tie("schema") }),
        ...keywords.map((name) => one(name, list)),
      );
      return {
        schema: fc.oneof(
          { maxDepth: 3 },
          leaf,
          fc.tuple(nested, nested).map(([a, b]) => ({ ...a, ...b })),
        ),
      };
    }).schema;
  const ajv = new Ajv2020({ strict: false, validateSchema: false });
  const compare = (keywords, check) =>
    fc.assert(
      fc.property(schemas(keywords), fc.array(value, { minLength: 10 }), (schema, values) => {
        const isValid = ajv.compile(schema);
        return values.every((item) => check(isValid(item), complaint(schema, item) === undefined));
      }),
      { seed: 7, numRuns: 300 },
    );

  test("gives the same verdict", () =>
    expect(() => compare(["allOf", "anyOf"], (theirs, ours) => theirs === ours)).not.toThrow());
  test("never refuses a valid value where it is lenient", () =>
    expect(() => compare(["anyOf", "oneOf"], (theirs, ours) => ours || !theirs)).not.toThrow());
});
