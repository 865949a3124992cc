// In 2026-07-28 a client repeats parts of its request in headers, for proxies to route and filter by. A server must
// refuse a request whose headers say one thing and whose body another.
import type { IncomingHttpHeaders } from "node:http";
import type { JSONRPCRequest } from "@modelcontextprotocol/server";
import { isObject } from "../../runtime/json.ts";
import { RPC, RpcError } from "../rpc-error.ts";
import type { Service, Tool } from "../service.ts";
import { revisionOf } from "./messages.ts";

const ENCODED = /^=\?base64\?(.*)\?=$/;
const NAMED_BY: Record<string, string> = { "tools/call": "name", "prompts/get": "name", "resources/read": "uri" };

/** An argument that a tool's schema marks with `x-mcp-header`. */
interface Mirrored {
  header: string;
  path: string[];
}

const mirroredByList = new WeakMap<readonly Tool[], Map<string, Mirrored[]>>();

export function checkRoutingHeaders(headers: IncomingHttpHeaders, request: JSONRPCRequest, service: Service): void {
  const { method, params } = request;
  compare(headers, "MCP-Protocol-Version", revisionOf(request));
  compare(headers, "Mcp-Method", method);
  if (Object.hasOwn(NAMED_BY, method)) compare(headers, "Mcp-Name", params?.[NAMED_BY[method] as string]);
  if (method !== "tools/call") return;
  for (const { header, path } of mirroredArguments(service.tools()).get(params?.name as string) ?? []) {
    const value = path.reduce((parent, key) => (isObject(parent) ? parent[key] : undefined), params?.arguments);
    compare(headers, `Mcp-Param-${header}`, value);
  }
}

function compare(headers: IncomingHttpHeaders, name: string, value: unknown): void {
  if (value === undefined || value === null) return;
  const sent = headers[name.toLowerCase()] as string | undefined;
  const text = sent === undefined ? undefined : decode(sent);
  const agrees =
    typeof value === "number"
      ? Number(text) === value
      : text === (typeof value === "string" ? value : JSON.stringify(value));
  if (!agrees) throw new RpcError(RPC.headerMismatch, `The ${name} header is missing, or disagrees with the body.`);
}

function decode(sent: string): string | undefined {
  const encoded = ENCODED.exec(sent)?.[1];
  if (encoded === undefined) return sent;
  const bytes = Buffer.from(encoded, "base64");
  return bytes.toString("base64") === encoded ? bytes.toString() : undefined;
}

function mirroredArguments(tools: readonly Tool[]): Map<string, Mirrored[]> {
  let byTool = mirroredByList.get(tools);
  if (!byTool) {
    byTool = new Map(tools.map((tool) => [tool.name, mirroredIn(tool.inputSchema, [])]));
    mirroredByList.set(tools, byTool);
  }
  return byTool;
}

function mirroredIn(schema: unknown, path: string[]): Mirrored[] {
  if (!isObject(schema)) return [];
  const header = schema["x-mcp-header"];
  if (typeof header === "string") return [{ header, path }];
  const properties = isObject(schema.properties) ? Object.entries(schema.properties) : [];
  return properties.flatMap(([key, property]) => mirroredIn(property, [...path, key]));
}
