// Rewrites a tool's JSON Schema into what a provider accepts: one keyword that it dislikes fails the whole request.
import { follow, isObject, type JsonObject } from "../runtime/json.ts";

/** `full` suits most providers, `plain` is the subset that Gemini takes, and `bare` is the last resort. */
export type Dialect = "full" | "plain" | "bare";

const BOUNDS = ["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"];
const NUMERIC: Record<Dialect, string[]> = {
  full: [...BOUNDS, "exclusiveMinimum", "exclusiveMaximum", "multipleOf"],
  plain: BOUNDS,
  bare: [],
};
const TYPES = new Set<unknown>(["string", "number", "integer", "boolean", "array", "object", "null"]);
const PORTABLE_PROPERTY = /^[\w.-]{1,64}$/;
const MAX_DEPTH = 12;
/** References are inlined, which can multiply a schema's size at each level. */
const MAX_NODES = 1000;

interface Walk {
  root: JsonObject;
  dialect: Dialect;
  nodesLeft: number;
}

export function rewriteSchema(root: JsonObject, dialect: Dialect): JsonObject {
  const { anyOf, properties = {}, ...rest } = rewrite(root, { root, dialect, nodesLeft: MAX_NODES }, []);
  // No provider takes a union at the top, so its branches share one object.
  const branches = ((anyOf ?? []) as JsonObject[]).map((branch) => branch.properties);
  return {
    type: "object",
    properties: Object.assign({}, ...branches, properties),
    required: rest.required,
    additionalProperties: rest.additionalProperties,
  };
}

/** `above` holds the enclosing schemas, so that a recursive one ends where it would repeat. */
function rewrite(source: unknown, walk: Walk, above: unknown[]): JsonObject {
  const target = isObject(source) && typeof source.$ref === "string" ? follow(walk.root, source.$ref) : source;
  const node = flatten(source, walk, 0);
  const isCut = walk.nodesLeft-- <= 0 || above.length >= MAX_DEPTH || (isObject(target) && above.includes(target));
  const child = (inner: unknown): JsonObject => rewrite(inner, walk, [...above, target]);
  const types = typesOf(node).filter((type) => walk.dialect === "full" || type !== "null");
  const union = [node.anyOf, node.oneOf].find(Array.isArray) as unknown[] | undefined;
  const out: JsonObject = typeof node.description === "string" ? { description: node.description } : {};

  if (union?.length && !node.properties && !isCut) {
    const branches = union.map((branch) =>
      child(types.length === 1 && isObject(branch) ? { type: types[0], ...branch } : branch),
    );
    return walk.dialect === "bare" ? { ...branches[0], ...out } : { anyOf: branches, ...out };
  }
  if (types.length > 1 && walk.dialect === "plain" && !isCut) {
    return { anyOf: types.map((type) => child({ ...node, type, description: undefined })), ...out };
  }
  if (types.length > 1 && walk.dialect === "full") out.type = types;
  else if (types.length > 0 || walk.dialect !== "full") out.type = types[0] ?? "string";
  const has = (type: string): boolean => [out.type].flat().includes(type);

  if (has("array")) out.items = isCut ? { type: "string" } : child([node.items, node.prefixItems].flat()[0]);
  if (has("object")) Object.assign(out, isCut ? { properties: {} } : members(node, union ?? [], walk, child));
  addValueRules(out, node, walk.dialect);
  return out;
}

/** Follows references, joins `allOf`, and reduces "this or null" to "this". */
function flatten(source: unknown, walk: Walk, depth: number): JsonObject {
  if (!isObject(source) || depth > MAX_DEPTH) return {};
  const { $ref, allOf, ...own } = source;
  const parts: unknown[] = Array.isArray(allOf) ? [...allOf] : [];
  if (typeof $ref === "string") parts.push(follow(walk.root, $ref));
  for (const key of ["anyOf", "oneOf"]) {
    if (!Array.isArray(own[key])) continue;
    const branches: unknown[] = own[key].filter((branch) => isObject(branch) && branch.type !== "null");
    own[key] = branches.length > 1 ? branches : undefined;
    if (branches.length === 1) parts.push(branches[0]);
  }
  if (parts.length === 0 || (depth > 1 && walk.nodesLeft-- <= 0)) return own;
  const all = [...parts.map((part) => flatten(part, walk, depth + 1)), own];
  const joined = Object.fromEntries(all.flatMap(Object.entries).filter(([, value]) => value !== undefined));
  if (joined.properties) joined.properties = Object.assign({}, ...all.map((part) => part.properties));
  return { ...joined, required: all.flatMap((part) => part.required ?? []) };
}

function typesOf(node: JsonObject): unknown[] {
  const stated = [node.type].flat().filter((type) => TYPES.has(type));
  if (stated.length > 0) return [...new Set(stated)];
  if (node.properties) return ["object"];
  if (node.items) return ["array"];
  return [...new Set(allowedValues(node).map((value) => typeof value))].filter((type) => TYPES.has(type));
}

function allowedValues(node: JsonObject): unknown[] {
  return ("const" in node ? [node.const] : Array.isArray(node.enum) ? node.enum : []).filter((value) => value !== null);
}

function members(node: JsonObject, union: unknown[], walk: Walk, child: (inner: unknown) => JsonObject): JsonObject {
  const sources = [...union.map((branch) => flatten(branch, walk, 0)), node].map(({ properties }) => properties);
  const entries = Object.entries(Object.assign({}, ...sources.filter(isObject)) as JsonObject)
    .filter(([name, inner]) => inner !== false && (walk.dialect !== "bare" || PORTABLE_PROPERTY.test(name)))
    .map(([name, inner]) => [name, child(inner)] as const);
  const properties = Object.fromEntries(entries);
  const required = [...new Set([node.required].flat())].filter(
    (name) => typeof name === "string" && Object.hasOwn(properties, name),
  );
  const others = walk.dialect === "full" ? node.additionalProperties : undefined;
  return {
    properties,
    required: required.length > 0 ? required : undefined,
    additionalProperties: isObject(others) ? child(others) : typeof others === "boolean" ? others : undefined,
  };
}

/** What a dialect cannot state as a rule is told to the model in words. */
function addValueRules(out: JsonObject, node: JsonObject, dialect: Dialect): void {
  const notes: string[] = [];
  for (const key of NUMERIC[dialect]) if (typeof node[key] === "number") out[key] = node[key];
  const values = allowedValues(node);
  const areWords = out.type === "string" && values.every((value) => typeof value === "string" && value !== "");
  if (values.length > 0 && (dialect === "full" || areWords)) out.enum = [...new Set(values)];
  else if (values.length > 0) notes.push(`One of: ${values.map((value) => JSON.stringify(value)).join(", ")}.`);
  for (const key of ["format", "pattern", "default"]) {
    const value = node[key];
    if (value === undefined || value === null) continue;
    if (dialect === "full" && (key === "default" || typeof value === "string")) out[key] = value;
    else notes.push(`(${key}: ${typeof value === "string" ? value : JSON.stringify(value)})`);
  }
  if (notes.length > 0) out.description = [out.description, ...notes].filter(Boolean).join(" ");
}
