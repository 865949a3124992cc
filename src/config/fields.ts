// The kinds of value in a settings file, each as forgiving as people write it.
import * as z from "zod";
import { TalariaError } from "../runtime/errors.ts";
import { isObject } from "../runtime/json.ts";
import type { Env } from "../runtime/runtime.ts";

const YES = new Set(["true", "yes", "on", "1"]);
const NO = new Set(["false", "no", "off", "0"]);

function isScalar(value: unknown): value is string | number | boolean {
  return ["string", "number", "boolean"].includes(typeof value);
}

function asBoolean(value: unknown): unknown {
  const word = isScalar(value) ? String(value).trim().toLowerCase() : "";
  return YES.has(word) ? true : NO.has(word) ? false : value;
}

/** Text. A bare number is taken as its digits, so this suits Discord ids too. */
export const text = z.preprocess((value) => (isScalar(value) ? String(value) : value), z.string("expected text"));

export const flag = z.preprocess(asBoolean, z.boolean("expected true or false"));

/** A number that is not negative, quoted or not. */
export const amount = z.preprocess(
  (value) => (typeof value === "string" && value.trim() !== "" ? Number(value) : value),
  z.number("expected a number").min(0, "expected a number that is not negative"),
);

/** A YAML list, a single value, or one comma-separated string. */
export const textList = z.preprocess(
  (value) => (isScalar(value) ? String(value).split(",") : value),
  z
    .array(text.nullable(), "expected a list")
    .transform((items) => items.map((item) => item?.trim() ?? "").filter((item) => item !== "")),
);

/** One of some words, in any letter case. `false` and `no` mean `off`; `true` and `yes` mean `whenTrue`. */
export function choice<const Words extends readonly [string, ...string[]]>(
  words: Words,
  whenTrue?: Words[number],
): z.ZodType<Words[number]> {
  return z.preprocess(
    (value) => {
      if (asBoolean(value) === false) return "off";
      if (asBoolean(value) === true && whenTrue) return whenTrue;
      return typeof value === "string" ? value.trim().toLowerCase() : value;
    },
    z.enum(words, `expected one of ${words.join(", ")}`),
  );
}

/** An absent mapping is an empty one, and a key left empty (`null` or `''`) is unset. */
function withoutUnset(value: unknown): unknown {
  if (value === undefined || value === null || value === "") return {};
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).filter(([, item]) => item !== null && item !== ""));
}

/** A mapping with known keys. Any other key is reported as a warning and left out. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const unknownKey = z.custom(() => false, { params: { known: Object.keys(shape) } });
  const object = z.object(shape, "expected keys and values").catchall(unknownKey);
  return z.preprocess(withoutUnset, object).prefault({}) as z.ZodType<z.output<z.ZodObject<Shape>>>;
}

/** A mapping whose keys the user chooses. */
export function mapOf<Value>(value: z.ZodType<Value>): z.ZodType<Record<string, Value>> {
  return z.preprocess(withoutUnset, z.record(z.string(), value, "expected keys and values")).prefault({});
}

/** Reads keys from the environment, given the variable of each. Throws `config_invalid`, naming the variable. */
export function fromVariables<Value>(schema: z.ZodType<Value>, env: Env, variables: Record<string, string>): Value {
  const given = Object.entries(variables).flatMap(([key, name]) => (env[name]?.trim() ? [[key, env[name]]] : []));
  const result = schema.safeParse(Object.fromEntries(given));
  if (result.success) return result.data;
  const faults = result.error.issues.map(({ path, message }) => `${variables[String(path[0])]}: ${message}.`);
  throw new TalariaError("config_invalid", faults.join("\n"));
}

export const webAddress = text.refine(
  (value) => /^https?:\/\//i.test(value) && URL.canParse(value),
  "expected an http or https URL",
);
