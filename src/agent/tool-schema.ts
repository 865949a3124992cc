// Short ways to write the schema of a built-in tool.
import type { ToolSchema } from "../model/types.ts";
import type { JsonObject } from "../runtime/json.ts";

export type Properties = Record<string, JsonObject>;

export const string = { type: "string" };
export const integer = { type: "integer" };
export const boolean = { type: "boolean" };

export function oneOf(...words: string[]): JsonObject {
  return { type: "string", enum: words };
}

export function arrayOf(items: JsonObject): JsonObject {
  return { type: "array", items };
}

export function objectOf(required: Properties, optional: Properties = {}): JsonObject {
  const names = Object.keys(required);
  return { type: "object", properties: { ...required, ...optional }, ...(names.length > 0 && { required: names }) };
}

export function schemaOf(name: string, description: string, required: Properties, optional?: Properties): ToolSchema {
  return { name, description, parameters: objectOf(required, optional) };
}
