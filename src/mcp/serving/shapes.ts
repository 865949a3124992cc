// The parts of a client's messages that serving reads or passes on.
import * as z from "zod";
import { isObject, type JsonObject } from "../../runtime/json.ts";
import { META } from "../revisions.ts";
import { RPC, RpcError } from "../rpc-error.ts";

/** From the least severe to the most. */
export const LOG_LEVELS = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"] as const;
export const VERSION_KEY = `${META}protocolVersion`;
export const CAPABILITIES_KEY = `${META}clientCapabilities`;
export const LOG_LEVEL_KEY = `${META}logLevel`;

/** Taken as it is, without a copy. */
const object = z.custom<JsonObject>(isObject, "expected an object");
const texts = z.record(z.string(), z.string());
const flag = z.boolean().optional();

export const Envelope = z.object({
  [VERSION_KEY]: z.string(),
  [CAPABILITIES_KEY]: object,
  [LOG_LEVEL_KEY]: z.enum(LOG_LEVELS).optional(),
});
export const Initialize = z.object({ protocolVersion: z.string(), capabilities: object });
export const SetLevel = z.object({ level: z.enum(LOG_LEVELS) });
export const CallTool = z.object({ name: z.string(), arguments: object.nullish() });
export const GetPrompt = z.object({ name: z.string(), arguments: texts.optional() });
export const OneResource = z.object({ uri: z.string() });
export const Complete = z.object({
  ref: z.discriminatedUnion("type", [
    z.object({ type: z.literal("ref/prompt"), name: z.string() }),
    z.object({ type: z.literal("ref/resource"), uri: z.string() }),
  ]),
  argument: z.object({ name: z.string(), value: z.string() }),
  context: z.object({ arguments: texts.optional() }).optional(),
});
export const Listen = z.object({
  notifications: z.object({
    toolsListChanged: flag,
    promptsListChanged: flag,
    resourcesListChanged: flag,
    resourceSubscriptions: z.array(z.string()).optional(),
  }),
});

export const Elicited = z.object({
  action: z.enum(["accept", "decline", "cancel"]),
  content: z
    .record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.array(z.string())]))
    .nullish()
    .transform((content) => content ?? undefined),
});
export const Sampled = z.object({
  role: z.enum(["user", "assistant"]),
  model: z.string(),
  content: z.union([object, z.array(object)]),
  stopReason: z.string().optional(),
});
export const Roots = z.object({ roots: z.array(z.object({ uri: z.string(), name: z.string().optional() })) });

/** `value` in the given shape, without any other keys, or an "invalid params" error. */
export function parseAs<Shape extends z.ZodType>(shape: Shape, value: unknown): z.output<Shape> {
  const parsed = shape.safeParse(value ?? {});
  if (parsed.success) return parsed.data;
  const causes = parsed.error.issues.slice(0, 3).map(({ path, message }) => `${path.join(".")}: ${message}`);
  throw new RpcError(RPC.invalidParams, causes.join("; "));
}
