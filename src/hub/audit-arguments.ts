import { MASK, namesSecret, type Secrets } from "../runtime/secrets.ts";
import { shorten } from "../runtime/text.ts";

const MAX_STRING = 500;
const MAX_CHARACTERS = 4000;
const MAX_DEPTH = 12;
const CUT = "…";

/**
 * A call's arguments as the audit log keeps them: JSON of a bounded size, without secrets. Long texts are cut one by
 * one, so that a file's content does not push its path out.
 */
export function auditedArguments(args: unknown, secrets: Secrets): string {
  let room = MAX_CHARACTERS;

  function text(value: string): string {
    // Masked before it is cut, or half a secret could stay.
    const kept = shorten(secrets.mask(value), MAX_STRING);
    room -= kept.length;
    return kept;
  }

  function copy(value: unknown, name: string, depth: number): unknown {
    room -= 8;
    // A password that is given to a tool is no secret that we know, but its name tells.
    if (typeof value === "string") return name !== "key" && namesSecret(name) ? MASK : text(value);
    if (typeof value !== "object" || value === null) return value;
    if (depth > MAX_DEPTH) return CUT;
    const isList = Array.isArray(value);
    const entries: [string, unknown][] = [];
    for (const [key, item] of isList ? value.entries() : Object.entries(value)) {
      if (room < 0) {
        entries.push([CUT, CUT]);
        break;
      }
      entries.push(
        typeof key === "string" ? [text(key), copy(item, key, depth + 1)] : ["", copy(item, name, depth + 1)],
      );
    }
    return isList ? entries.map(([, item]) => item) : Object.fromEntries(entries);
  }

  return JSON.stringify(copy(args, "", 0));
}
