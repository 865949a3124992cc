// From the bytes that a client sent to its messages, within limits.
import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/server";
import { isDeeperThan, isObject, parseJson } from "../../runtime/json.ts";
import { RPC, RpcError } from "../rpc-error.ts";

export const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
const MAX_DEPTH = 100;
const MAX_BATCH = 100;

export function tooLarge(): RpcError {
  return new RpcError(RPC.invalidRequest, `A message may be at most ${MAX_MESSAGE_BYTES / 1024 / 1024} MiB.`);
}

export function parseBody(bytes: Buffer): unknown {
  const body = parseJson(bytes.toString().replace(/^\uFEFF/, ""));
  if (body === undefined) throw new RpcError(RPC.parse, "The message is not valid JSON.");
  if (isDeeperThan(MAX_DEPTH, body)) {
    throw new RpcError(RPC.invalidRequest, `A message may be nested at most ${MAX_DEPTH} levels deep.`);
  }
  return body;
}

/** The id of a message that is a request, however wrong the rest of it is. */
export function idOf(body: unknown): RequestId | undefined {
  const id = isObject(body) && "method" in body ? body.id : undefined;
  return typeof id === "string" || typeof id === "number" ? id : undefined;
}

/** The messages of a body, which up to 2025-03-26 may be a batch. */
export function messagesOf(body: unknown): JSONRPCMessage[] {
  const messages: unknown[] = Array.isArray(body) ? body : [body];
  if (messages.length > MAX_BATCH)
    throw new RpcError(RPC.invalidRequest, `A batch may hold at most ${MAX_BATCH} messages.`);
  if (messages.length > 0 && messages.every(isMessage)) return messages;
  throw new RpcError(RPC.invalidRequest, "This is not a valid JSON-RPC 2.0 message.");
}

function isMessage(value: unknown): value is JSONRPCMessage {
  if (!isObject(value) || value.jsonrpc !== "2.0") return false;
  if (value.method === undefined) return isObject(value.result) || isObject(value.error);
  const hasFitId = value.id === undefined || idOf(value) !== undefined;
  return typeof value.method === "string" && hasFitId && isObject(value.params ?? {});
}
