// The arguments of the hub's own tools. A bad one throws `invalid_tool_arguments`.
import { TalariaError } from "../../runtime/errors.ts";
import { isObject, parseJson, type JsonObject } from "../../runtime/json.ts";
import type { SearchRequest } from "../finder.ts";

const MAX_LIMIT = 200;

export function badArgument(name: string, expected: string): TalariaError {
  return new TalariaError("invalid_tool_arguments", `${name} must be ${expected}.`);
}

/** It is required unless there is a `usual` value. */
export function textArgument(args: JsonObject, name: string, usual?: string): string {
  const value = args[name] ?? usual;
  if (typeof value !== "string") throw badArgument(name, "a string");
  return value;
}

/** Models often write a nested object as a string of JSON. */
export function objectArgument(args: JsonObject, name: string): JsonObject {
  const given = args[name] || {};
  const value = typeof given === "string" ? parseJson(given) : given;
  if (!isObject(value)) throw badArgument(name, "a JSON object");
  return value;
}

export function pageArguments(args: JsonObject, usualLimit: number): { limit: number; offset: number } {
  const [limit, offset] = [Number(args.limit ?? usualLimit), Number(args.offset ?? 0)];
  if (!(limit >= 1)) throw badArgument("limit", "a number from 1");
  if (!(offset >= 0)) throw badArgument("offset", "a number from 0");
  return { limit: Math.floor(Math.min(limit, MAX_LIMIT)), offset: Math.floor(offset) };
}

export function searchArguments(args: JsonObject, usualLimit: number): SearchRequest {
  const [query, namespace] = [textArgument(args, "query", ""), textArgument(args, "namespace", "")];
  return { query, namespace, ...pageArguments(args, usualLimit) };
}
