// `$ref` in a tool's schema. It points into that schema, or at the definitions that the tools of one API share.
import { follow, isObject, type JsonObject } from "../../runtime/json.ts";

/** Shared schemas by name. `#/$defs/NAME` refers to one. */
export type Definitions = Readonly<Record<string, unknown>>;

const PREFIX = "#/$defs/";

/** `name` must need no escaping in a JSON pointer. */
export function refTo(name: string): { $ref: string } {
  return { $ref: PREFIX + name };
}

function sharedName(ref: string, definitions: Definitions): string | undefined {
  const name = ref.slice(PREFIX.length);
  return ref.startsWith(PREFIX) && Object.hasOwn(definitions, name) ? name : undefined;
}

/** The schema that `ref` names, or undefined. Nothing is ever fetched. */
export function resolveRef(ref: string, root: unknown, definitions: Definitions): unknown {
  const name = sharedName(ref, definitions);
  return name === undefined ? follow(root, ref) : definitions[name];
}

/** A schema that stands alone: it carries, under `$defs`, the shared definitions that it needs. */
export function withDefinitions<Schema extends JsonObject>(schema: Schema, definitions: Definitions): Schema {
  const needed = new Map<string, unknown>();
  const pending: unknown[] = [schema];
  for (const node of pending) {
    if (typeof node !== "object" || node === null) continue;
    for (const child of Object.values(node)) pending.push(child);
    const name = isObject(node) && typeof node.$ref === "string" ? sharedName(node.$ref, definitions) : undefined;
    if (name === undefined || needed.has(name)) continue;
    needed.set(name, definitions[name]);
    pending.push(definitions[name]);
  }
  return needed.size === 0 ? schema : { ...schema, $defs: Object.fromEntries(needed) };
}
