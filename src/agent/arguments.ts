import * as z from "zod";
import { TalariaError } from "../runtime/errors.ts";
import type { JsonObject } from "../runtime/json.ts";

/** A built-in tool's arguments. Models send `null` for what they mean to leave out. */
export function parseArguments<Value>(schema: z.ZodType<Value>, args: JsonObject): Value {
  const result = schema.safeParse(Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null)));
  if (result.success) return result.data;
  throw new TalariaError("invalid_arguments", z.prettifyError(result.error));
}
