// Revision 2026-07-28 repeats parts of a request in its HTTP headers, so that proxies can route without reading bodies.
import type { IncomingHttpHeaders } from "node:http";
import { isObject, type JsonObject } from "../runtime/json.ts";
import { RPC, RpcError } from "./rpc-error.ts";
import type { Tool } from "./service.ts";

const MARK = "x-mcp-header";
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const ENCODED = /^=\?base64\?(.*)\?=$/;
const NAMED_BY = new Map([
  ["tools/call", "name"],
  ["prompts/get", "name"],
  ["resources/read", "uri"],
]);
const HEADER_TYPES = new Set<unknown>(["string", "integer", "boolean"]);
/** Keywords that hold data, in which the mark means nothing. */
const DATA = new Set(["const", "default", "enum", "examples"]);

/** A request, with the definition of the tool that it calls, if it calls one. */
export interface Routed {
  revision: unknown;
  method: string;
  params: JsonObject;
  tool: Tool | undefined;
}

type Repeated = [header: string, value: string | number | boolean];

interface Mirror {
  header: unknown;
  type: unknown;
  /** Absent if the argument is not reached through `properties` alone. */
  path: string[] | undefined;
}

const mirrorsByTool = new WeakMap<Tool, Mirror[]>();

export function requestHeaders(request: Routed): Record<string, string> {
  return Object.fromEntries(repeatedIn(request).map(([name, value]) => [name.toLowerCase(), encode(String(value))]));
}

/** A server must refuse a request whose headers say one thing and whose body another. */
export function checkHeaders(headers: IncomingHttpHeaders, request: Routed): void {
  for (const [name, value] of repeatedIn(request)) {
    const sent = headers[name.toLowerCase()];
    const text = typeof sent === "string" ? decode(sent) : undefined;
    const agrees = typeof value === "number" ? Number(text) === value : text === String(value);
    if (!agrees) throw new RpcError(RPC.headerMismatch, `The ${name} header is missing, or disagrees with the body.`);
  }
}

/** The specification has a client leave out a tool that marks its arguments wrongly. */
export function hasValidHeaders(tool: Tool): boolean {
  const mirrors = mirrorsOf(tool);
  const names = new Set(mirrors.map(({ header }) => String(header).toLowerCase()));
  const isValid = ({ header, type, path }: Mirror): boolean =>
    typeof header === "string" && HEADER_NAME.test(header) && HEADER_TYPES.has(type) && Boolean(path?.length);
  return names.size === mirrors.length && mirrors.every(isValid);
}

function repeatedIn({ revision, method, params, tool }: Routed): Repeated[] {
  const nameField = NAMED_BY.get(method);
  const values: [string, unknown][] = [
    ["MCP-Protocol-Version", revision],
    ["Mcp-Method", method],
    ["Mcp-Name", nameField && params[nameField]],
  ];
  for (const { header, path } of tool ? mirrorsOf(tool) : []) {
    const value = path?.reduce((node, key) => (isObject(node) ? node[key] : undefined), params.arguments);
    values.push([`Mcp-Param-${String(header)}`, value]);
  }
  return values.filter((entry): entry is Repeated => ["string", "number", "boolean"].includes(typeof entry[1]));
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
  const isSafe = /^[\t -~]+$/.test(value) && value === value.trim() && !ENCODED.test(value);
  return isSafe ? value : `=?base64?${Buffer.from(value).toString("base64")}?=`;
}

function decode(sent: string): string | undefined {
  const encoded = ENCODED.exec(sent)?.[1];
  if (encoded === undefined) return sent;
  const bytes = Buffer.from(encoded, "base64");
  return bytes.toString("base64") === encoded ? bytes.toString() : undefined;
}
