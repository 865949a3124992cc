// Writes values in OpenAPI's parameter styles. Each piece of a value is escaped, so it cannot act as a delimiter.
import { isObject } from "../../../runtime/json.ts";
import type { Serialization } from "./operation.ts";

type Escape = (text: string) => string;

const DELIMITERS: Record<string, string> = { spaceDelimited: "%20", pipeDelimited: "%7C", tabDelimited: "%09" };

export function percentEncode(text: string): string {
  return encodeURIComponent(text.toWellFormed());
}

export function scalarText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

function entriesOf(value: object): [string, unknown][] {
  return Object.entries(value).filter(([, item]) => item !== undefined && item !== null);
}

/** An array's items, or an object's keys and values: in turn, or exploded as `key=value`. */
function pieces(value: unknown, explode: boolean, escape: Escape): string[] {
  if (!isObject(value)) return [value].flat().map((item) => escape(scalarText(item)));
  const pairs = entriesOf(value).map(([key, item]) => [escape(key), escape(scalarText(item))]);
  return explode ? pairs.map((pair) => pair.join("=")) : pairs.flat();
}

/** The styles of a path or a header: `simple`, `label` and `matrix`. */
export function inlineValue(name: string, value: unknown, { style, explode }: Serialization, escape: Escape): string {
  if (style === "json") return escape(JSON.stringify(value));
  const parts = pieces(value, explode, escape);
  if (style === "label") return `.${parts.join(explode ? "." : ",")}`;
  if (style !== "matrix") return parts.join(",");
  if (!explode) return `;${escape(name)}=${parts.join(",")}`;
  return parts.map((part) => (isObject(value) ? `;${part}` : `;${escape(name)}=${part}`)).join("");
}

/** The styles of a query, a cookie or a form, as `name=value` pairs. */
export function formPairs(name: string, value: unknown, { style, explode, allowReserved }: Serialization): string[] {
  const key = percentEncode(name);
  // Even where reserved characters are allowed, those that would start another parameter are not.
  const escape: Escape = allowReserved
    ? (text) => percentEncode(text).replace(/%(2F|3A|3F|40|24|2C)/g, decodeURIComponent)
    : percentEncode;
  if (style === "json") return [`${key}=${percentEncode(JSON.stringify(value))}`];
  if (style === "deepObject") return bracketedPairs(key, value, escape);
  const parts = pieces(value, explode, escape);
  if (explode) return isObject(value) ? parts : parts.map((part) => `${key}=${part}`);
  return parts.length > 0 ? [`${key}=${parts.join(DELIMITERS[style] ?? ",")}`] : [];
}

function bracketedPairs(key: string, value: unknown, escape: Escape): string[] {
  if (typeof value !== "object" || value === null) return [`${key}=${escape(scalarText(value))}`];
  return entriesOf(value).flatMap(([name, item]) => bracketedPairs(`${key}%5B${percentEncode(name)}%5D`, item, escape));
}
