// Revision 2026-07-28 repeats parts of a request in its HTTP headers, so that proxies can route without reading bodies.
import { isObject, type JsonObject } from "../../runtime/json.ts";
import type { Tool } from "../service.ts";

const MARK = "x-mcp-header";
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_TYPES = new Set<unknown>(["string", "integer", "boolean"]);
/** Keywords that hold data, in which the mark means nothing. */
const DATA = new Set(["const", "default", "enum", "examples"]);

interface Mirror {
  header: unknown;
  type: unknown;
  /** Absent if the argument is not reached through `properties` alone. */
  path: string[] | undefined;
}

const mirrorsByTool = new WeakMap<Tool, Mirror[]>();

export function requestHeaders(
  version: string,
  method: string,
  params: JsonObject,
  tool?: Tool,
): Record<string, string> {
  const headers: Record<string, string> = { "mcp-protocol-version": version, "mcp-method": method };
  const name = method === "resources/read" ? params.uri : params.name;
  if (typeof name === "string") headers["mcp-name"] = encode(name);
  for (const { header, path = [] } of tool ? mirrorsOf(tool) : []) {
    const value = path.reduce((node, key) => (isObject(node) ? node[key] : undefined), params.arguments);
    const isPlain = typeof value === "string" || typeof value === "number" || typeof value === "boolean";
    if (isPlain) headers[`mcp-param-${String(header)}`] = encode(String(value));
  }
  return headers;
}

/** The specification has a client leave out a tool that marks its arguments wrongly. */
export function hasValidHeaders(tool: Tool): boolean {
  const mirrors = mirrorsOf(tool);
  const names = new Set(mirrors.map(({ header }) => String(header).toLowerCase()));
  const isValid = ({ header, type, path }: Mirror): boolean =>
    typeof header === "string" && HEADER_NAME.test(header) && HEADER_TYPES.has(type) && Boolean(path?.length);
  return names.size === mirrors.length && mirrors.every(isValid);
}

function mirrorsOf(tool: Tool): Mirror[] {
  const mirrors = mirrorsByTool.get(tool) ?? [...findMirrors(tool.inputSchema, [])];
  mirrorsByTool.set(tool, mirrors);
  return mirrors;
}

function* findMirrors(schema: unknown, path: string[] | undefined): Generator<Mirror> {
  if (typeof schema !== "object" || schema === null) return;
  for (const [keyword, value] of Object.entries(schema)) {
    if (keyword === MARK) yield { header: value, type: (schema as JsonObject).type, path };
    else if (keyword === "properties" && isObject(value)) {
      for (const [name, property] of Object.entries(value)) yield* findMirrors(property, path && [...path, name]);
    } else if (!DATA.has(keyword)) yield* findMirrors(value, undefined);
  }
}

function encode(value: string): string {
  const isSafe = /^[\t -~]+$/.test(value) && value === value.trim() && !/^=\?base64\?.*\?=$/.test(value);
  return isSafe ? value : `=?base64?${Buffer.from(value).toString("base64")}?=`;
}
