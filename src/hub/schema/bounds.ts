// The keywords that limit one value's size or range. Each function gives what is wrong, or undefined.
import { canonicalJson, type JsonObject } from "../../runtime/json.ts";

export function numberFault(schema: JsonObject, value: number): string | undefined {
  const { minimum, maximum, multipleOf } = schema;
  // Draft 4 and OpenAPI 3.0 make a bound exclusive with a flag; later drafts give the bound itself.
  const above = schema.exclusiveMinimum === true ? minimum : schema.exclusiveMinimum;
  const below = schema.exclusiveMaximum === true ? maximum : schema.exclusiveMaximum;
  if (typeof above === "number" && value <= above) return `must be greater than ${above}`;
  if (typeof below === "number" && value >= below) return `must be less than ${below}`;
  if (typeof minimum === "number" && value < minimum) return `must be at least ${minimum}`;
  if (typeof maximum === "number" && value > maximum) return `must be at most ${maximum}`;
  if (typeof multipleOf === "number" && multipleOf > 0) {
    const times = value / multipleOf;
    const rounding = Math.abs(times) * Number.EPSILON * 4;
    if (Math.abs(times - Math.round(times)) > rounding) return `must be a multiple of ${multipleOf}`;
  }
  return undefined;
}

export function lengthFault({ minLength, maxLength }: JsonObject, value: string): string | undefined {
  if (minLength === undefined && maxLength === undefined) return undefined;
  const codePoints = value.replace(/[\uD800-\uDBFF][\uDC00-\uDFFF]/g, "x").length;
  return countFault(codePoints, minLength, maxLength, "characters");
}

export function listFault(schema: JsonObject, value: unknown[]): string | undefined {
  if (schema.uniqueItems === true && new Set(value.map(canonicalJson)).size < value.length) {
    return "must not hold the same item twice";
  }
  return countFault(value.length, schema.minItems, schema.maxItems, "items");
}

export function countFault(count: number, least: unknown, most: unknown, things: string): string | undefined {
  if (typeof least === "number" && count < least) return `must have at least ${least} ${things}, but has ${count}`;
  if (typeof most === "number" && count > most) return `must have at most ${most} ${things}, but has ${count}`;
  return undefined;
}
