// An API's answer as an MCP result. Its `_meta` holds what Executor's envelope needs beside the content.
import type { CallToolResult } from "../../../mcp/service.ts";
import { isObject, parseJson } from "../../../runtime/json.ts";
import { shorten } from "../../../runtime/text.ts";
import { asList, asObject } from "../../schema/keywords.ts";
import type { ApiResponse } from "./client.ts";

const META = "talaria/http";
const MAX_DETAILS = 8000;
const HIDDEN_HEADERS = /^(set-cookie|connection|keep-alive|transfer-encoding|content-encoding|access-control-.*)$/;
const TEXT_TYPE = /^text\/|json|xml|yaml|javascript|urlencoded/;

interface Http {
  status: number;
  headers: Record<string, string>;
}

export interface ApiError {
  code: string;
  message: string;
  status: number;
  details?: unknown;
  retryable: boolean;
}

export type ApiEnvelope = { ok: true; data: unknown; http: Http } | { ok: false; error: ApiError };

/** A result of an API's tool as a script sees it, or undefined for any other result. */
export function apiEnvelope(result: CallToolResult): ApiEnvelope | undefined {
  const meta = result._meta?.[META] as (Http & { isJson: boolean }) | undefined;
  if (!meta) return undefined;
  if (result.isError) return { ok: false, error: asObject(result.structuredContent).error as ApiError };
  const { isJson, ...http } = meta;
  return { ok: true, data: result.structuredContent ?? dataOf(result.content[0], isJson, http), http };
}

/** For a result that is not of our own making. With the mark, its server would choose the hub's error codes. */
export function withoutApiMark(result: CallToolResult): CallToolResult {
  if (isObject(result._meta)) delete result._meta[META];
  return result;
}

function dataOf(block: CallToolResult["content"][number] | undefined, isJson: boolean, http: Http): unknown {
  if (block?.type === "text") return isJson ? parseJson(block.text) : block.text;
  const { data, blob, mimeType } = asObject(block?.type === "resource" ? block.resource : block);
  const base64 = String(data ?? blob);
  const name = /filename="?([^";]+)/i.exec(http.headers["content-disposition"] ?? "")?.[1];
  const byteLength = Buffer.byteLength(base64, "base64");
  return { _tag: "ToolFile", ...(name && { name }), mimeType, encoding: "base64", data: base64, byteLength };
}

/** The body as JSON, else as text, else as the bytes that came. An empty body is null. */
export function decodeBody({ headers, body }: ApiResponse): unknown {
  if (body.length === 0) return null;
  const type = headers["content-type"]?.toLowerCase() ?? "";
  const isText = TEXT_TYPE.test(type) || (!/^(image|audio|video)\/|pdf|octet-stream/.test(type) && looksLikeText(body));
  if (!isText) return body;
  const text = decodeText(body, /charset="?([\w-]+)/.exec(type)?.[1]);
  const mayBeJson = type.includes("json") || /^\s*[[{]/.test(text);
  const data = mayBeJson ? parseExactly(text) : undefined;
  return data === undefined ? text : data;
}

function looksLikeText(body: Buffer): boolean {
  return !body.includes(0) && process.getBuiltinModule("node:buffer").isUtf8(body);
}

function decodeText(body: Buffer, charset = "utf-8"): string {
  try {
    return new TextDecoder(charset).decode(body);
  } catch {
    return body.toString();
  }
}

/** An integer that a number cannot hold, such as a 64-bit id, becomes the text of its digits. */
function parseExactly(text: string): unknown {
  if (!/(^|[:,[])\s*-?\d{16}/.test(text)) return parseJson(text);
  try {
    return JSON.parse(text, (_key, value: unknown, { source = "" }: { source?: string } = {}) =>
      typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? source : value,
    );
  } catch {
    return undefined;
  }
}

export function success(response: ApiResponse, data: unknown): CallToolResult {
  const _meta = { [META]: { ...httpOf(response), isJson: typeof data !== "string" } };
  if (Buffer.isBuffer(data)) return { content: [fileBlock(response, data.toString("base64"))], _meta };
  const content = [{ type: "text" as const, text: typeof data === "string" ? data : JSON.stringify(data) }];
  return isObject(data) ? { content, structuredContent: data, _meta } : { content, _meta };
}

function fileBlock({ url, headers }: ApiResponse, data: string): CallToolResult["content"][number] {
  const mimeType = headers["content-type"]?.split(";")[0]?.trim().toLowerCase() || "application/octet-stream";
  if (/^image\/(png|jpeg|gif|webp)$/.test(mimeType)) return { type: "image", mimeType, data };
  if (mimeType.startsWith("audio/")) return { type: "audio", mimeType, data };
  return { type: "resource", resource: { uri: url.origin + url.pathname, mimeType, blob: data } };
}

export function failure(response: ApiResponse, code: string, message: string, details: unknown): CallToolResult {
  const { status, headers } = response;
  const error: ApiError = { code, message, status, details, retryable: [408, 429, 502, 503, 504].includes(status) };
  const wait = headers["retry-after"] ? ` Retry-After: ${headers["retry-after"]}.` : "";
  const more = isObject(details) || Array.isArray(details) ? `\n${JSON.stringify(details)}` : "";
  return {
    isError: true,
    content: [{ type: "text", text: `${code} (HTTP ${status}): ${message}${wait}${more}` }],
    structuredContent: { error },
    _meta: { [META]: httpOf(response) },
  };
}

/** The failure for an error status. `mask` runs before anything is cut, as half a secret would not be found later. */
export function httpFailure(response: ApiResponse, code: string, mask: (text: string) => string): CallToolResult {
  const body = decodeBody(response);
  const text =
    Buffer.isBuffer(body) || body === null ? "" : mask(typeof body === "string" ? body : JSON.stringify(body));
  const details = text.length > MAX_DETAILS ? shorten(text, MAX_DETAILS) : (parseJson(text) ?? text);
  const said = shorten(
    messageIn(parseJson(text) ?? text)
      .replace(/\s+/g, " ")
      .trim(),
    500,
  );
  const message = said || process.getBuiltinModule("node:http").STATUS_CODES[response.status] || "The request failed";
  const isRefusal = response.status === 401 || response.status === 403;
  return failure(response, isRefusal ? "connection_rejected" : code, message, details);
}

/** The sentence in an error body, wherever the common conventions put it. */
export function messageIn(body: unknown, depth = 0): string {
  if (typeof body === "string") return /^\s*</.test(body) ? (/<title>([^<]*)/i.exec(body)?.[1] ?? "") : body;
  if (depth > 3) return "";
  const { message, detail, error_description, error, errors, title } = asObject(body);
  const places = [message, detail, error_description, error, errors, title, asList(body)[0]];
  return places.map((place) => (place ? messageIn(place, depth + 1) : "")).find(Boolean) ?? "";
}

function httpOf({ status, headers }: ApiResponse): Http {
  return {
    status,
    headers: Object.fromEntries(Object.entries(headers).filter(([name]) => !HIDDEN_HEADERS.test(name))),
  };
}
