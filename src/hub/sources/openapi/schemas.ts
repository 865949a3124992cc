// A spec's schemas as JSON Schema 2020-12, without examples and extensions. What is referred to is converted once.
import { follow, isObject, type JsonObject } from "../../../runtime/json.ts";
import { asList, asObject, asText } from "../../schema/keywords.ts";
import { refTo, type Definitions } from "../../schema/refs.ts";

const MAX_DEPTH = 64;
const MAX_HOPS = 16;

const words = (list: string): Set<string> => new Set(list.split(" "));
const MAPS = words("properties patternProperties dependentSchemas");
const NESTED = words(
  "items prefixItems additionalProperties propertyNames contains allOf anyOf oneOf not if then else",
);
const SHAPE = words("type enum const required readOnly writeOnly");
const DETAILS = words(
  "description default deprecated format pattern minimum maximum exclusiveMinimum exclusiveMaximum multipleOf " +
    "minLength maxLength minItems maxItems uniqueItems minProperties maxProperties dependentRequired",
);

/** How a file is given: as its text, or in the shape in which results give files. */
export const FILE_SCHEMA = {
  anyOf: [
    { type: "string" },
    {
      type: "object",
      properties: {
        encoding: { const: "base64" },
        data: { type: "string" },
        name: { type: "string" },
        mimeType: { type: "string" },
      },
      required: ["encoding", "data"],
    },
  ],
};

export function holdsFile({ type, format, contentEncoding, contentMediaType }: JsonObject): boolean {
  const isBytes = contentEncoding === "binary" || (contentMediaType === "application/octet-stream" && !contentEncoding);
  return type === "file" || ((format === "binary" || isBytes) && type !== "array" && type !== "object");
}

export class Schemas {
  /** References that lead nowhere, or out of the spec. */
  readonly unresolved = new Set<string>();
  readonly #spec: JsonObject;
  readonly #names = new Map<string, string>();
  readonly #targets = new Map<string, { schema: unknown; isInput: boolean }>();
  /** The schemas being converted. YAML anchors can make one contain itself. */
  readonly #open = new Set<unknown>();

  constructor(spec: JsonObject) {
    this.#spec = spec;
  }

  /** A parameter, body, response or schema with its `$ref` followed. Empty if that leads nowhere. */
  resolve(node: unknown): JsonObject {
    let current = asObject(node);
    for (let hops = 0; typeof current.$ref === "string"; hops++) {
      const { $ref, ...siblings } = current;
      const target = hops < MAX_HOPS ? follow(this.#spec, $ref) : undefined;
      if (target === undefined) this.unresolved.add($ref);
      current = { ...asObject(target), ...siblings };
    }
    return current;
  }

  /** A result is described but never checked, so only its shape is kept. */
  convert(schema: unknown, isInput: boolean): JsonObject {
    if (!isObject(schema) || this.#open.has(schema) || this.#open.size > MAX_DEPTH) return {};
    const inner = (part: unknown): unknown => (typeof part === "boolean" ? part : this.convert(part, isInput));
    const result: JsonObject = typeof schema.$ref === "string" ? this.#refer(schema.$ref, isInput) : {};
    this.#open.add(schema);
    for (const [key, value] of Object.entries(schema)) {
      if (NESTED.has(key)) result[key] = Array.isArray(value) ? value.map(inner) : inner(value);
      else if (MAPS.has(key))
        result[key] = Object.fromEntries(Object.entries(asObject(value)).map(([name, part]) => [name, inner(part)]));
      else if (SHAPE.has(key) || (isInput && DETAILS.has(key))) result[key] = value;
    }
    this.#open.delete(schema);
    if (isInput && holdsFile(schema)) return { ...FILE_SCHEMA, description: result.description ?? "A file." };
    return modernize(result, schema.nullable === true || schema["x-nullable"] === true);
  }

  #refer(ref: string, isInput: boolean): JsonObject {
    let name = this.#names.get(ref);
    if (name === undefined) {
      const schema = follow(this.#spec, ref);
      if (schema === undefined) this.unresolved.add(ref);
      const stem = ref.slice(ref.lastIndexOf("/") + 1).replace(/[^\w.-]|^_+/g, "") || "Schema";
      name = stem;
      for (let count = 2; this.#targets.has(name); count++) name = `${stem}${count}`;
      this.#names.set(ref, name);
      this.#targets.set(name, { schema, isInput });
    }
    const target = this.#targets.get(name);
    if (target && isInput && !target.isInput) {
      // Queued anew, so that `definitions` converts it again, this time in full.
      this.#targets.delete(name);
      this.#targets.set(name, { ...target, isInput });
    }
    return refTo(name);
  }

  /** All that the converted schemas refer to, directly or not. */
  definitions(): Definitions {
    const definitions: JsonObject = {};
    for (const [name, { schema, isInput }] of this.#targets) definitions[name] = this.convert(schema, isInput);
    return definitions;
  }
}

/** Rewrites OpenAPI 3.0's own keywords, and drops common slips that would make a client refuse the schema. */
function modernize(schema: JsonObject, isNullable: boolean): JsonObject {
  for (const [flag, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    if (typeof schema[flag] !== "boolean") continue;
    if (schema[flag] && bound in schema) schema[flag] = schema[bound];
    else delete schema[flag];
  }
  if ("required" in schema && !Array.isArray(schema.required)) delete schema.required;
  if (schema.type === "file" || schema.type === "any") delete schema.type;
  if (!isNullable) return schema;
  if (schema.$ref || schema.allOf || schema.anyOf || schema.oneOf) {
    const { description, readOnly, ...rest } = schema;
    return {
      anyOf: [rest, { type: "null" }],
      ...(asText(description) && { description }),
      ...(readOnly === true && { readOnly }),
    };
  }
  if (typeof schema.type === "string") schema.type = [schema.type, "null"];
  if (schema.enum && !asList(schema.enum).includes(null)) schema.enum = [...asList(schema.enum), null];
  return schema;
}
