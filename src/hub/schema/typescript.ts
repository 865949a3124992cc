// A tool's schemas as TypeScript, which a model reads in far fewer tokens than JSON Schema.
import { isObject, type JsonObject } from "../../runtime/json.ts";
import { shorten } from "../../runtime/text.ts";
import { asList, asObject, asText, choicesOf, itemsOf, typesOf } from "./keywords.ts";
import { resolveRef, type Definitions } from "./refs.ts";

export interface ToolTypes {
  inputTypeScript: string;
  outputTypeScript: string;
  /** Every named type that the two above use. */
  typeScriptDefinitions: Record<string, string>;
}

/** Characters of named types. The nearest is always written; of the others, those that do not fit are `unknown`. */
const BUDGET = { input: 24_000, output: 3000 };
const MAX_DEPTH = { input: 24, output: 10 };
const MAX_COMMENT = 200;
const NOTED = ["default", "format", "minimum", "maximum", "maxLength", "maxItems"];

type Side = "input" | "output";

export function describeTypes(
  tool: { inputSchema: unknown; outputSchema?: unknown },
  definitions: Definitions = {},
): ToolTypes {
  const types = new Map<string, string>();
  const inputTypeScript = new TypeWriter("input", tool.inputSchema, definitions, types).write();
  const outputTypeScript = new TypeWriter("output", tool.outputSchema, definitions, types).write();
  return { inputTypeScript, outputTypeScript, typeScriptDefinitions: Object.fromEntries(types) };
}

class TypeWriter {
  readonly #side: Side;
  readonly #root: unknown;
  readonly #definitions: Definitions;
  readonly #types: Map<string, string>;
  /** The name given to each schema that was referred to, nearest first. */
  readonly #names = new Map<unknown, string>();

  constructor(side: Side, root: unknown, definitions: Definitions, types: Map<string, string>) {
    this.#side = side;
    this.#root = root;
    this.#definitions = definitions;
    this.#types = types;
  }

  write(): string {
    const top = this.#type(this.#root, 0);
    let spent = 0;
    for (const [schema, name] of this.#names) {
      const known = this.#names.size;
      if (spent >= BUDGET[this.#side]) break;
      const text = this.#type(schema, 0);
      if (spent > 0 && spent + text.length > BUDGET[this.#side]) {
        this.#forgetNamesFrom(known);
        continue;
      }
      this.#types.set(name, text);
      // The nearest type may be large, and must leave room for those that it names.
      spent += Math.min(text.length, BUDGET[this.#side] / 2);
    }
    return top;
  }

  #forgetNamesFrom(position: number): void {
    for (const [schema, name] of [...this.#names].slice(position)) {
      this.#names.delete(schema);
      this.#types.delete(name);
    }
  }

  #type(schema: unknown, depth: number): string {
    if (schema === false) return "never";
    if (!isObject(schema) || depth > MAX_DEPTH[this.#side]) return "unknown";
    const inner = (part: unknown): string => this.#type(part, depth + 1);
    const choices = choicesOf(schema);
    const parts =
      choices.length > 0
        ? [union(choices.map((choice) => JSON.stringify(choice)))]
        : [
            typeof schema.$ref === "string" ? this.#named(schema.$ref) : "unknown",
            ...asList(schema.allOf).map(inner),
            union(asList(schema.anyOf).map(inner)),
            union(asList(schema.oneOf).map(inner)),
          ].filter((part) => part !== "unknown");
    // A bare `type` beside those keywords only repeats them.
    if (parts.length === 0 || schema.properties || (schema.items && choices.length === 0))
      parts.unshift(this.#own(schema, depth));
    const text = parts.length === 1 ? parts.join("") : parts.map(bracketed).join(" & ");
    return schema.nullable === true ? union([text, "null"]) : text;
  }

  #own(schema: JsonObject, depth: number): string {
    const types = typesOf(schema);
    if (types.length === 0 && schema.properties) return this.#object(schema, depth);
    if (types.length === 0 && schema.items) return this.#array(schema, depth);
    return union(
      types.map((type) => {
        if (type === "object") return this.#object(schema, depth);
        if (type === "array") return this.#array(schema, depth);
        return type === "integer" ? "number" : type;
      }),
    );
  }

  #array(schema: JsonObject, depth: number): string {
    const { first, rest } = itemsOf(schema);
    if (first.length > 0) return `[${first.map((item) => this.#type(item, depth + 1)).join(", ")}]`;
    return `${bracketed(this.#type(rest, depth + 1))}[]`;
  }

  #object(schema: JsonObject, depth: number): string {
    const required = new Set(asList(schema.required));
    const hiddenBy = this.#side === "input" ? "readOnly" : "writeOnly";
    const members = Object.entries(asObject(schema.properties))
      .filter(([, property]) => asObject(property)[hiddenBy] !== true)
      .map(([name, property]) => {
        const key = /^[A-Za-z_$][\w$]*$/.test(name) ? name : JSON.stringify(name);
        return `${this.#comment(asObject(property))}${key}${required.has(name) ? "" : "?"}: ${this.#type(property, depth + 1)}`;
      });
    const others = schema.additionalProperties ?? Object.values(asObject(schema.patternProperties))[0];
    if (members.length === 0) return others === false ? "{}" : `Record<string, ${this.#type(others, depth + 1)}>`;
    if (isObject(others)) members.push("[key: string]: unknown");
    return `{ ${members.join("; ")} }`;
  }

  /** Only inputs are explained, as a result can be looked at. A field of a GraphQL result names its arguments. */
  #comment(property: JsonObject): string {
    if (this.#side === "output") return comment(shorten(asText(property.$comment), MAX_COMMENT));
    const description = asText(property.description ?? asObject(this.#target(asText(property.$ref))).description);
    const words = description
      .slice(0, MAX_COMMENT * 5)
      .replace(/\[([^[\]]*)\]\([^()]*\)/g, "$1")
      .replace(/\s+/g, " ");
    const notes = NOTED.filter((key) => property[key] !== undefined && property[key] !== null).map(
      (key) => `@${key} ${shorten(JSON.stringify(property[key]), 60)}`,
    );
    if (property.deprecated === true) notes.push("@deprecated");
    return comment([shorten(words.trim(), MAX_COMMENT), ...notes].join(" ").trim());
  }

  #target(ref: string): unknown {
    return resolveRef(ref, this.#root, this.#definitions);
  }

  #named(ref: string): string {
    const schema = this.#target(ref);
    if (!isObject(schema)) return "unknown";
    const known = this.#names.get(schema);
    if (known) return known;
    if (isPlain(schema)) return this.#type(schema, 0);
    const words = ref.slice(ref.lastIndexOf("/") + 1).match(/[A-Za-z0-9]+/g) ?? ["Root"];
    const stem = words
      .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
      .join("")
      .replace(/^(?=\d|Record$)/, "_");
    let name = stem;
    for (let count = 2; this.#types.has(name); count++) name = `${stem}${count}`;
    this.#names.set(schema, name);
    this.#types.set(name, "unknown");
    return name;
  }
}

function comment(text: string): string {
  return text && `/** ${text.replaceAll("*/", "* /")} */ `;
}

/** A string, number or boolean, which is shorter than any name for it. */
function isPlain(schema: JsonObject): boolean {
  const hasParts = ["$ref", "enum", "allOf", "anyOf", "oneOf", "properties", "items"].some((key) => key in schema);
  return !hasParts && !typesOf(schema).some((type) => type === "object" || type === "array");
}

function union(types: string[]): string {
  return types.length === 0 || types.includes("unknown") ? "unknown" : [...new Set(types)].join(" | ");
}

/** In brackets if it is a union or an intersection. */
function bracketed(type: string): string {
  let depth = 0;
  for (const [token] of type.matchAll(/\/\*\*.*?\*\/|"(?:\\.|[^"\\])*"|[{}[\]()<>|&]/g)) {
    if ("{[(<".includes(token)) depth++;
    else if ("}])>".includes(token)) depth--;
    else if (depth === 0 && "|&".includes(token)) return `(${type})`;
  }
  return type;
}
