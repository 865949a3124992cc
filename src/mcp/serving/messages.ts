// JSON-RPC messages in and out. Only the SDK's types are used: its server is built anew for each stateless request, and
// with its checks of each message costs more than all the rest of a call.
import type {
  Implementation,
  JSONRPCErrorResponse,
  JSONRPCMessage,
  JSONRPCRequest,
  JSONRPCResponse,
  RequestId,
} from "@modelcontextprotocol/server";
import { explain, TalariaError } from "../../runtime/errors.ts";
import { isDeeperThan, isObject, parseJson, type JsonObject } from "../../runtime/json.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { RPC, RpcError } from "../rpc-error.ts";
import { VERSION_KEY } from "./shapes.ts";

export const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
const MAX_DEPTH = 100;
const MAX_BATCH = 100;

/** What is the same for every client of one server. */
export interface Publisher {
  info: Implementation;
  runtime: Pick<Runtime, "log" | "secrets">;
}

export type Send = (message: JSONRPCMessage) => void;

/** The way back for one request. */
export interface Exchange {
  /** Aborts when the client can no longer receive the answer. */
  signal: AbortSignal;
  /** Absent when the client takes nothing but the answer. */
  send?: Send;
}

export function tooLarge(): RpcError {
  return new RpcError(RPC.invalidRequest, `A message may be at most ${MAX_MESSAGE_BYTES / 1024 / 1024} MiB.`);
}

export function unknownMethod(method: string): RpcError {
  return new RpcError(RPC.methodNotFound, `This server has no method ${method}.`);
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

export function isRequest(message: JSONRPCMessage): message is JSONRPCRequest {
  return "method" in message && "id" in message;
}

/** The revision that a request names in itself, as only stateless ones do. */
export function revisionOf(request: JSONRPCRequest): unknown {
  return request.params?._meta?.[VERSION_KEY];
}

/** Runs the work of a request, and answers with its result or its failure. A cancelled request gets no answer. */
export async function respond(
  publisher: Publisher,
  id: RequestId,
  signal: AbortSignal,
  work: () => JsonObject | Promise<JsonObject>,
): Promise<JSONRPCResponse | undefined> {
  try {
    const result = await work();
    return signal.aborted ? undefined : { jsonrpc: "2.0", id, result };
  } catch (error) {
    return signal.aborted ? undefined : failure(publisher, id, error);
  }
}

/** The cause of an unexpected error goes to the log alone. */
export function failure({ runtime }: Publisher, id: RequestId | undefined, error: unknown): JSONRPCErrorResponse {
  const isExpected = error instanceof TalariaError;
  if (!isExpected) runtime.log.error({ error }, "An MCP request failed.");
  const message = isExpected ? explain(error) : "The request failed. The server's log has the cause.";
  const { number, data } = error instanceof RpcError ? error : { number: RPC.internal, data: undefined };
  const code = number === RPC.resourceNotFound ? RPC.invalidParams : number;
  return { jsonrpc: "2.0", id, error: runtime.secrets.maskJson({ code, message, data }) };
}
