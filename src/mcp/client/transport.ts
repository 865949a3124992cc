// What carries JSON-RPC messages to one server and back.
//
// The code of a failure tells whether the request may have run. It has not after `unavailable`, `session_expired` and
// `login_required`. It may have after `outcome_unknown` and `timeout`.
import { TalariaError } from "../../runtime/errors.ts";
import { isObject, type JsonObject } from "../../runtime/json.ts";
import { RPC, RpcError } from "../rpc-error.ts";

export const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;

export interface Outgoing {
  jsonrpc: "2.0";
  id?: unknown;
  method?: string;
  params?: JsonObject;
  result?: unknown;
  error?: { code: number; message: string };
}

export interface Receiver {
  /** `during` is the id of the request on whose own stream the message came. */
  receive(message: JsonObject, during?: unknown): void;
  /** Nothing more can be sent or received. */
  lost(problem: TalariaError): void;
}

export interface Transport {
  /** Whether each request is answered on a stream of its own, and carries headers. */
  readonly hasStreams: boolean;
  open(receiver: Receiver, signal: AbortSignal): Promise<void>;
  /** Rejects if the message cannot be delivered, or if its answer can no longer come. */
  send(message: Outgoing, signal: AbortSignal, headers?: Record<string, string>): Promise<void>;
  /** Receives what the server sends unasked, until that stream ends. Absent where there is only one stream. */
  listen?(signal: AbortSignal): Promise<void>;
  /** What the server last printed, as lines to append to a hint. */
  lastOutput?(): string;
  close(): Promise<void>;
}

/** The messages in a parsed line or body. Revision 2025-03-26 allows batches. */
export function messagesIn(value: unknown): JsonObject[] {
  return (Array.isArray(value) ? value : [value]).filter(isObject);
}

export function toRpcError(error: JsonObject): RpcError {
  const message = typeof error.message === "string" ? error.message : "The server gave no reason.";
  return new RpcError(typeof error.code === "number" ? error.code : RPC.internal, message, error.data);
}

export function unavailable(message: string, hint?: string, cause?: unknown): TalariaError {
  return new TalariaError("unavailable", message, { hint, cause });
}

export function outcomeUnknown(message: string, hint?: string, cause?: unknown): TalariaError {
  return new TalariaError("outcome_unknown", message, { hint, cause });
}

export function tooLarge(server: string): TalariaError {
  const limit = MAX_MESSAGE_BYTES / 1024 / 1024;
  return outcomeUnknown(`The server ${server} sent a message larger than ${limit} MiB.`, "Ask it for less at a time.");
}
