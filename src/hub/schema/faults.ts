// What is wrong with a value, in words that a model can act on.
import { canonicalJson, isObject, type JsonObject } from "../../runtime/json.ts";
import { shorten, suggest } from "../../runtime/text.ts";
import { choicesOf, typesOf } from "./keywords.ts";

export interface Fault {
  path: string;
  problem: string;
  /** What was wanted, if the value is of the wrong kind altogether. */
  expected?: string;
}

/** A wrong constant usually means that another alternative was meant, so it weighs more than other faults. */
export function distance(faults: Fault[]): number {
  return faults.reduce((sum, { expected }) => sum + (expected && /^["\d]/.test(expected) ? 10 : 1), 0);
}

export function kindFault(schema: JsonObject, value: unknown, path: string): Fault | undefined {
  const choices = choicesOf(schema);
  if (choices.length > 0) {
    // A listed value passes whatever `type` says, and so does its text where `type` asks for a string.
    const isListed = (choice: unknown): boolean =>
      typeof choice === "object"
        ? canonicalJson(choice) === canonicalJson(value)
        : choice === value || (schema.type === "string" && JSON.stringify(choice) === value);
    if (choices.some(isListed)) return undefined;
    // Some specs list the choices of an array's items on the array itself.
    if (schema.type === "array" && Array.isArray(value) && !choices.some(Array.isArray)) return undefined;
    return mismatch(path, (choices.length > 1 ? "one of " : "") + listed(choices.map(shown)), value);
  }
  const types = typesOf(schema);
  const type = value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
  const fits = types.length === 0 || types.includes(type) || (types.includes("integer") && Number.isInteger(value));
  return fits ? undefined : mismatch(path, types.join(" or "), value);
}

export function mismatch(path: string, expected: string, value: unknown): Fault {
  const given = Array.isArray(value) ? "an array" : isObject(value) ? "an object" : shown(value);
  return { path, expected, problem: `must be ${shorten(expected, 600)}, not ${given}` };
}

export function unknownKey(name: string, known: string[]): string {
  const meant = suggest(name, known);
  if (meant) return `is not a known key (did you mean ${meant}?)`;
  return known.length > 0 ? `is not a known key (known: ${listed(known)})` : "is not a known key (there are none)";
}

export function faultAt(path: string, problem: string | undefined): Fault[] {
  return problem ? [{ path, problem }] : [];
}

export function child(path: string, name: string): string {
  return path ? `${path}.${shorten(name, 80)}` : shorten(name, 80);
}

/** A long text is not quoted: it may be a secret, which could not be masked once it was cut. */
export function shown(value: unknown): string {
  if (typeof value === "string" && value.length > 80) return `a text of ${value.length} characters`;
  return typeof value === "string" ? JSON.stringify(value) : shorten(JSON.stringify(value) ?? "nothing", 120);
}

function listed(items: string[]): string {
  return items.length > 20 ? `${items.slice(0, 20).join(", ")} and ${items.length - 20} more` : items.join(", ");
}
