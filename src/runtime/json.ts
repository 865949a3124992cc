export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The value that `text` spells, or undefined if it is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((item) => isDeeperThan(levels - 1, item));
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) =>
    isObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}

/** A copy of a JSON value, in which `change` has rewritten each string, given the keys that lead to it. */
export function mapStrings<T>(value: T, change: (text: string, keys: string[]) => string, keys: string[] = []): T {
  if (typeof value === "string") return change(value, keys) as T;
  if (Array.isArray(value))
    return value.map((item: unknown, index) => mapStrings(item, change, [...keys, `${index}`])) as T;
  if (!isObject(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, mapStrings(item, change, [...keys, key])]);
  return Object.fromEntries(entries) as T;
}

/** What a local reference such as `#/a/b` points at in `root`, if anything. */
export function follow(root: unknown, ref: string): unknown {
  if (ref !== "#" && !ref.startsWith("#/")) return undefined;
  let node = root;
  for (const step of ref.split("/").slice(1)) {
    const key = process.getBuiltinModule("node:querystring").unescape(step).replaceAll("~1", "/").replaceAll("~0", "~");
    if (typeof node !== "object" || node === null || !Object.hasOwn(node, key)) return undefined;
    node = (node as JsonObject)[key];
  }
  return node;
}
