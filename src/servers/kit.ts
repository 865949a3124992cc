// From tools declared with zod to a `Service`.
import * as z from "zod";
import { RPC, RpcError } from "../mcp/rpc-error.ts";
import type { CallContext, CallToolResult, Service, Tool } from "../mcp/service.ts";
import { explain, TalariaError } from "../runtime/errors.ts";
import type { JsonObject } from "../runtime/json.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { suggest } from "../runtime/text.ts";

export interface ServerTool<Shape extends z.ZodRawShape = z.ZodRawShape> {
  name: string;
  description: string;
  /** An argument that is not listed here is refused, and one that is null counts as left out. */
  input: Shape;
  /** `reads` changes nothing, `writes` only adds or starts something, and `destroys` may overwrite or delete. */
  effect: "reads" | "writes" | "destroys";
  /** Returns the `structuredContent`. A `TalariaError` becomes a failed result that carries its code. */
  run(args: z.output<z.ZodObject<Shape>>, context: CallContext): object | Promise<object>;
}

/** What a server's `open` returns. */
export interface Server {
  tools: ServerTool[];
  close?(): void | Promise<void>;
}

/** Gives `run` the types of `input`. */
export function tool<Shape extends z.ZodRawShape>(declared: ServerTool<Shape>): ServerTool {
  return declared as ServerTool;
}

export function badArguments(message: string, hint?: string): TalariaError {
  return new TalariaError("invalid_arguments", message, { hint });
}

export function serviceOf({ tools }: Server, { secrets }: Runtime): Service {
  const listed = tools.map(definitionOf);
  const byName = new Map(tools.map((one) => [one.name, { declared: one, schema: z.strictObject(one.input) }]));

  async function callTool(name: string, args: JsonObject, context: CallContext): Promise<CallToolResult> {
    const found = byName.get(name);
    if (!found) throw new RpcError(RPC.invalidParams, `There is no tool ${name}.`);
    try {
      const result = await found.declared.run(parseArguments(found.schema, args), context);
      const structuredContent = secrets.maskJson(result as JsonObject);
      return { structuredContent, content: [{ type: "text", text: JSON.stringify(structuredContent) }] };
    } catch (error) {
      if (!(error instanceof TalariaError)) throw error;
      const message = secrets.mask(explain(error));
      const structuredContent = { error: { code: error.code, message } };
      return { isError: true, structuredContent, content: [{ type: "text", text: message }] };
    }
  }

  return {
    capabilities: () => ({ tools: {} }),
    tools: () => listed,
    callTool,
    request: (method) => Promise.reject(new RpcError(RPC.methodNotFound, `This server has no method ${method}.`)),
    onNotification: () => () => {},
  };
}

function definitionOf({ name, description, input, effect }: ServerTool): Tool {
  const { $schema: _dialect, ...inputSchema } = z.toJSONSchema(z.object(input), { io: "input" });
  const annotations = { readOnlyHint: effect === "reads", destructiveHint: effect === "destroys" };
  return { name, description, inputSchema: inputSchema as Tool["inputSchema"], annotations };
}

function parseArguments(schema: z.ZodObject, args: JsonObject): JsonObject {
  const parsed = schema.safeParse(Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null)));
  if (parsed.success) return parsed.data;
  const known = Object.keys(schema.shape);
  const faults = parsed.error.issues.slice(0, 5).map((issue) => {
    if (issue.code !== "unrecognized_keys" || issue.path.length > 0)
      return `${issue.path.join(".")}: ${issue.message}.`;
    const [typed = ""] = issue.keys;
    return `There is no argument ${typed}. Use ${suggest(typed, known) ?? (known.join(", ") || "none")}.`;
  });
  throw badArguments(faults.join(" "));
}
