// JSON-RPC messages in and out. The SDK supplies the schemas and tells the eras apart; its `Server` is not used, because
// building one for each request costs more than all the rest of a call.
import {
  specTypeSchemas,
  type Implementation,
  type JSONRPCErrorResponse,
  type JSONRPCMessage,
  type JSONRPCResponse,
  type RequestId,
  type SpecTypeName,
  type SpecTypes,
} from "@modelcontextprotocol/server";
import { explain, TalariaError } from "../../runtime/errors.ts";
import { isObject, parseJson, type JsonObject } from "../../runtime/json.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { RPC, RpcError } from "../rpc-error.ts";

export const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
const MAX_DEPTH = 100;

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

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((item) => isDeeperThan(levels - 1, item));
}

/** The id of a message that is a request, however wrong the rest of it is. */
export function idOf(body: unknown): RequestId | undefined {
  const id = isObject(body) && "method" in body ? body.id : undefined;
  return typeof id === "string" || typeof id === "number" ? id : undefined;
}

/** `value` as the named type of the MCP specification, or an "invalid params" error. */
export function parseAs<Name extends SpecTypeName>(name: Name, value: unknown): SpecTypes[Name] {
  const outcome = specTypeSchemas[name]["~standard"].validate(value);
  if (!outcome.issues) return outcome.value as SpecTypes[Name];
  const { path = [], message } = outcome.issues[0] ?? {};
  const place = (path as PropertyKey[]).join(".");
  throw new RpcError(RPC.invalidParams, `Invalid ${name}${place && ` at ${place}`}: ${message}`);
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
  return { jsonrpc: "2.0", id, error: runtime.secrets.maskJson({ code: number, message, data }) };
}
