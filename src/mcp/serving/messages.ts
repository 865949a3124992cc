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
import type { JsonObject } from "../../runtime/json.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { RPC, RpcError } from "../rpc-error.ts";
import { VERSION_KEY } from "./shapes.ts";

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

export function unknownMethod(method: string): RpcError {
  return new RpcError(RPC.methodNotFound, `This server has no method ${method}.`);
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
