// Reads a settings file (`config.yaml`, a hub file) into a typed value, and says where each fault is.
import { isCollection, isMap, isNode, isScalar, LineCounter, parseDocument, visit, type Document } from "yaml";
import type * as z from "zod";
import { explain, TalariaError } from "../runtime/errors.ts";
import { isObject } from "../runtime/json.ts";
import type { Env } from "../runtime/runtime.ts";
import { suggest } from "../runtime/text.ts";
import { MCP_VARIABLES, VARIABLE } from "./variables.ts";

export type KeyPath = readonly PropertyKey[];

const MAX_LENGTH = 4 * 1024 * 1024;
const NAMED_UNUSED = 8;

export class YamlFile {
  readonly document: Document.Parsed;
  /** One line each, starting with the file and the line. */
  readonly warnings: string[] = [];
  /** Dotted keys that the schema does not know. */
  readonly unused: string[] = [];
  readonly #path: string;
  readonly #lines = new LineCounter();

  /** Throws `config_invalid` if the text is not YAML. */
  constructor(path: string, source: string) {
    this.#path = path;
    if (source.length > MAX_LENGTH) throw invalid([`${path}: the file is larger than 4 MiB.`]);
    this.document = parseDocument(source, {
      lineCounter: this.#lines,
      intAsBigInt: true,
      merge: true,
      prettyErrors: false,
    });
    for (const { code, pos, message } of this.document.errors) {
      const hint = source[pos[0] - 1] === "$" ? " Inside { } or [ ], put a value with ${NAME} in quotes." : "";
      if (code !== "DUPLICATE_KEY") throw invalid([`${this.#at(pos[0])}: not valid YAML: ${message}.${hint}`]);
      this.warnings.push(`${this.#at(pos[0])}: this key is given twice; the last one counts.`);
    }
  }

  /** The file's data, with `${VAR}` replaced if `env` is given. Integers too large for a number become text. */
  data(env?: Env): unknown {
    const document = this.document.clone();
    visit(document, {
      Scalar: (position, node) => {
        if (typeof node.value === "bigint") {
          node.value = Number.isSafeInteger(Number(node.value)) ? Number(node.value) : String(node.value);
        } else if (env && position !== "key" && typeof node.value === "string") {
          node.value = node.value.replace(
            VARIABLE,
            (whole, name: string) => env[name] ?? this.#unset(whole, name, node.range?.[0]),
          );
        }
      },
    });
    try {
      return document.toJS() ?? {};
    } catch (error) {
      const hint = explain(error).startsWith("Unresolved alias") ? " Put a value that starts with * in quotes." : "";
      throw invalid([`${this.#path}: not valid YAML: ${explain(error)}.${hint}`]);
    }
  }

  /** Checks `data` against a schema built from `fields.ts`. Unknown keys become warnings; other faults throw. */
  parse<Value>(schema: z.ZodType<Value>, data: unknown): Value {
    const result = schema.safeParse(data);
    if (result.success) return result.data;
    const unknown = result.error.issues.flatMap((issue) =>
      issue.code === "custom" && issue.params?.known
        ? [{ path: issue.path, known: issue.params.known as string[] }]
        : [],
    );
    // Unknown keys are removed before other faults are judged, since some checks run only on a clean mapping.
    if (unknown.filter(({ path }) => remove(data, path)).length > 0) {
      this.#warnOfUnknown(unknown);
      return this.parse(schema, data);
    }
    throw invalid(result.error.issues.map(({ path, message }) => `${this.#place(path)}${message}.`));
  }

  warn(path: KeyPath, message: string): void {
    this.warnings.push(this.#place(path) + message);
  }

  /** A likely typo gets a line of its own. All other keys share one, as a dump of Hermes's defaults has hundreds. */
  #warnOfUnknown(keys: { path: KeyPath; known: string[] }[]): void {
    const others: KeyPath[] = [];
    for (const { path, known } of keys) {
      const meant = suggest(String(path.at(-1)), known);
      if (meant) this.warn(path, `unknown key. Did you mean ${meant}?`);
      else others.push(path);
    }
    const [first] = others.sort((a, b) => a.length - b.length || this.#offsetOf(a) - this.#offsetOf(b));
    if (!first) return;
    const names = others.map((path) => path.join("."));
    this.unused.push(...names);
    const more = names.length > NAMED_UNUSED ? ` and ${names.length - NAMED_UNUSED} more (see config check --all)` : "";
    this.warnings.push(
      `${this.#at(this.#offsetOf(first))}: not used: ${names.slice(0, NAMED_UNUSED).join(", ")}${more}.`,
    );
  }

  #unset(whole: string, name: string, offset = 0): string {
    if (!MCP_VARIABLES.has(name) && !this.warnings.some((warning) => warning.includes(`: ${name} is not set.`)))
      this.warnings.push(`${this.#at(offset)}: ${name} is not set. Add it to the home's .env file.`);
    return whole;
  }

  #place(path: KeyPath): string {
    return `${this.#at(this.#offsetOf(path))}: ${path.length > 0 ? `${path.join(".")}: ` : ""}`;
  }

  /** Where the key is written, or else its nearest parent. */
  #offsetOf(path: KeyPath): number {
    let node: unknown = this.document.contents;
    let offset = 0;
    for (const key of path) {
      if (!isCollection(node)) break;
      const pair = isMap(node)
        ? node.items.findLast((item) => isScalar(item.key) && String(item.key.value) === key)
        : undefined;
      node = pair ? pair.value : node.get(key, true);
      const marker = pair?.key ?? node;
      if (isNode(marker) && marker.range) offset = marker.range[0];
    }
    return offset;
  }

  #at(offset: number): string {
    return `${this.#path}:${this.#lines.linePos(offset).line}`;
  }
}

function invalid(faults: string[]): TalariaError {
  return new TalariaError("config_invalid", faults.join("\n"));
}

function remove(data: unknown, path: KeyPath): boolean {
  const parent = path
    .slice(0, -1)
    .reduce((node, key) => (node as Record<PropertyKey, unknown> | undefined)?.[key], data);
  const key = String(path.at(-1));
  return isObject(parent) && Object.hasOwn(parent, key) && delete parent[key];
}
