import { TalariaError } from "../runtime/errors.ts";

/** JSON-RPC's error numbers, and MCP's. Importing this file loads no part of the MCP SDK. */
export const RPC = {
  parse: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internal: -32603,
  refused: -32000,
  /** Up to 2025-11-25. Later it is `invalidParams`. */
  resourceNotFound: -32002,
  headerMismatch: -32020,
  missingCapability: -32021,
  unsupportedVersion: -32022,
} as const;

/** A JSON-RPC error, from an upstream server or for a client. Serving sends its number and data as they are. */
export class RpcError extends TalariaError {
  readonly number: number;
  readonly data: unknown;

  constructor(number: number, message: string, data?: unknown) {
    super("mcp_error", message);
    this.number = number;
    this.data = data;
  }
}
