// Checks a tool's arguments against its schema: JSON Schema from draft 4 to 2020-12, and OpenAPI 3.0's dialect.
// The schema is walked, not compiled, so a first call costs no more than a later one and the work can be capped.
// Only what is surely wrong is refused: whatever a schema leaves in doubt is for the upstream to judge.
import { TalariaError } from "../../runtime/errors.ts";
import { isObject, type JsonObject } from "../../runtime/json.ts";
import { shorten } from "../../runtime/text.ts";
import { countFault, lengthFault, listFault, numberFault } from "./bounds.ts";
import { child, distance, faultAt, kindFault, mismatch, shown, unknownKey, type Fault } from "./faults.ts";
import { asList, asObject, itemsOf, typesOf } from "./keywords.ts";
import { matchesPattern } from "./pattern.ts";
import { resolveRef, type Definitions } from "./refs.ts";

const MAX_FAULTS = 8;
const MAX_NESTING = 100;
const MAX_SCHEMA_DEPTH = 400;
const BASE_STEPS = 20_000;
const STEPS_PER_VALUE = 30;
const MAX_MS = 1000;

/** Throws `invalid_tool_arguments`, naming each argument that is wrong and what it should be. */
export function checkArguments(schema: unknown, args: unknown, definitions: Definitions = {}): void {
  const steps = BASE_STEPS + STEPS_PER_VALUE * countValues(args, 0);
  const faults = new Validation(schema, definitions, steps).faultsOf(schema, args, "");
  if (faults.length === 0) return;
  const lines = new Set(faults.slice(0, MAX_FAULTS).map(({ path, problem }) => `${path || "the input"} ${problem}`));
  throw invalidArguments([...lines].join("; "));
}

export function invalidArguments(problem: string): TalariaError {
  return new TalariaError("invalid_tool_arguments", `Invalid arguments: ${problem}.`, { hint: "Nothing was sent." });
}

function countValues(value: unknown, depth: number): number {
  if (typeof value !== "object" || value === null) return 1;
  if (depth > MAX_NESTING) throw invalidArguments(`they are nested more than ${MAX_NESTING} levels deep`);
  return Object.values(value).reduce((count: number, item) => count + countValues(item, depth + 1), 1);
}

class Validation {
  readonly #root: unknown;
  readonly #definitions: Definitions;
  readonly #deadline = performance.now() + MAX_MS;
  #steps: number;
  #depth = 0;
  /** Counts the times that a value got the benefit of the doubt. Such a pass must never be turned into a refusal. */
  #doubts = 0;

  constructor(root: unknown, definitions: Definitions, steps: number) {
    this.#root = root;
    this.#definitions = definitions;
    this.#steps = steps;
  }

  /** `whole` is the outermost schema that applies to this same value. */
  faultsOf(schema: unknown, value: unknown, path: string, whole: unknown = schema): Fault[] {
    if (schema === false) return [{ path, problem: "is not allowed" }];
    if (schema === true || schema === undefined) return [];
    if (this.#steps % 256 === 0) this.#checkTime();
    if (!isObject(schema) || --this.#steps < 0 || this.#depth > MAX_SCHEMA_DEPTH) return this.#doubt();
    if (value === null && schema.nullable === true) return [];
    const wrongKind = kindFault(schema, value, path);
    if (wrongKind) return [wrongKind];
    this.#depth++;
    const faults = [...this.#ofValue(schema, value, path, whole), ...this.#ofParts(schema, value, path, whole)];
    this.#depth--;
    return faults.slice(0, MAX_FAULTS * 4);
  }

  #checkTime(): void {
    if (performance.now() > this.#deadline) this.#steps = 0;
  }

  #doubt(): Fault[] {
    this.#doubts++;
    return [];
  }

  /** Undefined if the value passed only by the benefit of the doubt. */
  #fits(schema: unknown, value: unknown): boolean | undefined {
    const before = this.#doubts;
    if (this.faultsOf(schema, value, "").length > 0) return false;
    return this.#doubts === before ? true : undefined;
  }

  #target({ $ref }: JsonObject): unknown {
    return typeof $ref === "string" ? resolveRef($ref, this.#root, this.#definitions) : undefined;
  }

  #ofValue(schema: JsonObject, value: unknown, path: string, whole: unknown): Fault[] {
    if (schema.unevaluatedProperties !== undefined || schema.unevaluatedItems !== undefined) this.#doubt();
    if (Array.isArray(value)) return this.#ofArray(schema, value, path);
    if (isObject(value))
      return [...this.#ofMissing(schema, value, path, whole), ...this.#ofKeys(schema, value, path, whole)];
    if (typeof value === "number") return faultAt(path, numberFault(schema, value));
    if (typeof value !== "string") return [];
    if (schema.format !== undefined) this.#doubt();
    if (typeof schema.pattern === "string" && this.#matches(schema.pattern, value) === false) {
      return faultAt(path, `must match the pattern ${shorten(schema.pattern, 200)}`);
    }
    return faultAt(path, lengthFault(schema, value));
  }

  #matches(pattern: string, text: string): boolean | undefined {
    this.#checkTime();
    const matches = this.#steps > 0 ? matchesPattern(pattern, text) : undefined;
    if (matches === undefined) this.#doubt();
    return matches;
  }

  #ofArray(schema: JsonObject, value: unknown[], path: string): Fault[] {
    const { first, rest } = itemsOf(schema);
    const faults = faultAt(path, listFault(schema, value));
    for (let index = 0; index < value.length && faults.length < MAX_FAULTS; index++) {
      faults.push(...this.faultsOf(first[index] ?? rest, value[index], `${path}[${index}]`));
    }
    if (schema.contains !== undefined) {
      const fits = value.map((item) => this.#fits(schema.contains, item));
      const most = fits.includes(undefined) ? undefined : schema.maxContains;
      const count = fits.filter((fit) => fit !== false).length;
      faults.push(...faultAt(path, countFault(count, schema.minContains ?? 1, most, 'items that fit "contains"')));
    }
    return faults;
  }

  #ofMissing(schema: JsonObject, value: JsonObject, path: string, whole: unknown): Fault[] {
    const faults: Fault[] = [];
    let required = asList(schema.required);
    for (const rules of [schema.dependencies, schema.dependentRequired, schema.dependentSchemas]) {
      for (const [name, rule] of Object.entries(asObject(rules))) {
        if (!isGiven(value, name)) continue;
        if (Array.isArray(rule)) required = required.concat(rule);
        else faults.push(...this.faultsOf(rule, value, path, whole));
      }
    }
    for (const name of required) {
      if (typeof name !== "string" || isGiven(value, name)) continue;
      // OpenAPI requires a read-only property in responses alone.
      const declared = this.#declarations(whole, name);
      if (declared.some((property) => (property.readOnly ?? asObject(this.#target(property)).readOnly) === true))
        continue;
      const types = declared.flatMap(typesOf)[0];
      faults.push({ path: child(path, name), problem: types ? `is required (${types})` : "is required" });
    }
    return faults;
  }

  #ofKeys(schema: JsonObject, value: JsonObject, path: string, whole: unknown): Fault[] {
    const properties = asObject(schema.properties);
    const names = Object.keys(value).filter((name) => value[name] !== undefined);
    const faults = faultAt(path, countFault(names.length, schema.minProperties, schema.maxProperties, "keys"));
    for (const name of names) {
      if (faults.length >= MAX_FAULTS) break;
      const here = child(path, name);
      const rules = Object.hasOwn(properties, name) ? [properties[name]] : [];
      for (const [pattern, rule] of Object.entries(asObject(schema.patternProperties))) {
        const matches = this.#matches(pattern, name);
        if (matches !== false) rules.push(matches ? rule : true);
      }
      if (rules.length === 0 && schema.additionalProperties === false) {
        // Specs often close one part of an `allOf`, or require a key they never declare. No value could fit those.
        const isMeant = asList(schema.required).includes(name) || this.#declarations(whole, name).length > 0;
        faults.push(...(isMeant ? this.#doubt() : faultAt(here, unknownKey(name, Object.keys(properties)))));
      } else if (rules.length === 0) rules.push(schema.additionalProperties);
      for (const rule of rules) faults.push(...this.faultsOf(rule, value[name], here));
      faults.push(...this.faultsOf(schema.propertyNames, name, `the name of ${here}`));
    }
    return faults;
  }

  /** The schemas that `whole`, and the parts it is made of, give for one property. */
  #declarations(whole: unknown, name: string): JsonObject[] {
    const parts = new Set([asObject(whole)]);
    const found: JsonObject[] = [];
    for (const part of parts) {
      this.#steps--;
      if (Object.hasOwn(asObject(part.properties), name)) found.push(asObject(asObject(part.properties)[name]));
      for (const inner of [this.#target(part), ...asList(part.allOf)]) if (isObject(inner)) parts.add(inner);
    }
    return found;
  }

  /** The keywords that apply further schemas to the same value. */
  #ofParts(schema: JsonObject, value: unknown, path: string, whole: unknown): Fault[] {
    const faults: Fault[] = [];
    if (schema.$ref !== undefined || schema.$dynamicRef !== undefined || schema.$recursiveRef !== undefined) {
      faults.push(...this.faultsOf(this.#target(schema) ?? null, value, path, whole));
    }
    for (const part of asList(schema.allOf)) faults.push(...this.faultsOf(part, value, path, whole));
    faults.push(...this.#ofAlternatives(asList(schema.anyOf), value, path, whole));
    if (schema.oneOf !== undefined) {
      // The alternatives of real schemas overlap, so a value may fit more than one.
      this.#doubt();
      faults.push(...this.#ofAlternatives(asList(schema.oneOf), value, path, whole));
    }
    if (schema.not !== undefined && this.#fits(schema.not, value) === true) {
      faults.push({ path, problem: `must not fit ${shown(schema.not)}` });
    }
    const condition = schema.if === undefined ? undefined : this.#fits(schema.if, value);
    if (condition !== undefined)
      faults.push(...this.faultsOf(condition ? schema.then : schema.else, value, path, whole));
    return faults;
  }

  /** When none fits, tells of the alternative that came closest. */
  #ofAlternatives(alternatives: readonly unknown[], value: unknown, path: string, whole: unknown): Fault[] {
    const failures: Fault[][] = [];
    for (const alternative of alternatives) {
      const faults = this.faultsOf(alternative, value, path, { allOf: [whole, alternative] });
      if (faults.length === 0) return [];
      failures.push(faults);
    }
    if (failures.length === 0) return [];
    const near = failures.filter(([fault]) => fault?.path !== path || !fault.expected);
    if (near.length === 0) {
      return [mismatch(path, [...new Set(failures.map(([fault]) => fault?.expected))].join(" or "), value)];
    }
    const [closest = []] = near.toSorted((a, b) => distance(a) - distance(b));
    const note = near.length > 1 ? ` (in the closest of ${near.length} allowed forms)` : "";
    return closest.map((fault) => ({ ...fault, problem: fault.problem.replace(/ \(in the closest.*/, "") + note }));
  }
}

function isGiven(value: JsonObject, name: string): boolean {
  return Object.hasOwn(value, name) && value[name] !== undefined;
}
