// Readers for schemas written by others, in which any keyword may hold a value of the wrong kind.
import { isObject, type JsonObject } from "../../runtime/json.ts";

const TYPES = new Set(["string", "number", "integer", "boolean", "object", "array", "null"]);
const NO_ITEMS: readonly unknown[] = [];
const NO_KEYS: Readonly<JsonObject> = {};

export function asList(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : NO_ITEMS;
}

export function asObject(value: unknown): Readonly<JsonObject> {
  return isObject(value) ? value : NO_KEYS;
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value : "";
}

/** The types that a schema names. Empty if it names none, or one that JSON does not have. */
export function typesOf(schema: JsonObject): string[] {
  const types: unknown[] = Array.isArray(schema.type) ? schema.type : [schema.type];
  return types.every((type) => TYPES.has(type as string)) ? (types as string[]) : [];
}

/** The only values that a schema takes. Empty if it lists none. */
export function choicesOf(schema: JsonObject): readonly unknown[] {
  return schema.const === undefined ? asList(schema.enum) : [schema.const];
}

/** An array's schemas by position, and the schema of the items after them, in any draft's spelling. */
export function itemsOf(schema: JsonObject): { first: readonly unknown[]; rest: unknown } {
  return Array.isArray(schema.items)
    ? { first: schema.items, rest: schema.additionalItems }
    : { first: asList(schema.prefixItems), rest: schema.items };
}
