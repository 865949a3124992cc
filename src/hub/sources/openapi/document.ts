// Reads a spec as one OpenAPI 3 document, whether it is Swagger 2 or is split over several files.
import { dirname, resolve, sep } from "node:path";
import { explain } from "../../../runtime/errors.ts";
import { expandTilde } from "../../../runtime/files.ts";
import { isObject, type JsonObject } from "../../../runtime/json.ts";
import { asList, asObject } from "../../schema/keywords.ts";
import { invalidSpec, parseDocument, readDocument, type Reading } from "../api/document.ts";
import { isWebAddress } from "../api/spec.ts";

const MAX_PARTS = 2000;
const PARTS = "x-talaria-parts";
const OUTSIDE_REF = /\$ref["']?\s*:\s*["']?[\w./]/;

export async function readSpec(location: string, reading: Reading): Promise<JsonObject> {
  const text = await readDocument(location, reading);
  const spec = asObject(await parseDocument(location, text));
  const isSwagger = String(spec.swagger).startsWith("2");
  if (!isSwagger && !String(spec.openapi).startsWith("3")) {
    throw invalidSpec(
      location,
      "is not an OpenAPI 3 or Swagger 2 spec.",
      'It needs a top-level "openapi" or "swagger" version.',
    );
  }
  if (OUTSIDE_REF.test(text)) await gatherParts(spec, location, reading);
  return isSwagger ? await upgrade(spec, location) : spec;
}

/** Every object in a document, once, but for what lies in examples and extensions. */
function objectsIn(document: unknown): JsonObject[] {
  const nodes = new Set([document]);
  for (const node of nodes) {
    for (const [key, child] of Object.entries(node ?? {})) {
      if (typeof child === "object" && !/^(x-|examples?$)/.test(key)) nodes.add(child);
    }
  }
  return [...nodes].filter(isObject);
}

/**
 * Copies the files that `spec` refers to into it, and makes those references local. Only its own origin or folder is
 * read, so that a spec cannot have the hub fetch anything else. Any other reference stays as it is.
 */
async function gatherParts(spec: JsonObject, location: string, reading: Reading): Promise<void> {
  const isUrl = isWebAddress(location);
  const root = isUrl ? new URL(location).href : resolve(reading.folder, expandTilde(location));
  const scope = isUrl ? `${new URL(root).origin}/` : dirname(root) + sep;
  const parts: unknown[] = [];
  const documents = new Map<string, { content: unknown; pointer: string }>([[root, { content: spec, pointer: "#" }]]);
  for (const [address, { content }] of documents) {
    for (const node of objectsIn(content)) {
      if (typeof node.$ref !== "string") continue;
      const [file = "", fragment = ""] = node.$ref.split("#");
      const target = !file ? address : isUrl ? (URL.parse(file, address)?.href ?? "") : resolve(dirname(address), file);
      if (!documents.has(target) && target.startsWith(scope) && parts.length < MAX_PARTS) {
        const part = await readDocument(target, reading)
          .then((text) => parseDocument(target, text))
          .catch(() => reading.signal?.throwIfAborted());
        documents.set(target, { content: part, pointer: `#/${PARTS}/${parts.push(part) - 1}` });
      }
      const found = documents.get(target);
      if (found?.content !== undefined) node.$ref = found.pointer + fragment;
    }
  }
  spec[PARTS] = parts;
}

async function upgrade(spec: JsonObject, location: string): Promise<JsonObject> {
  const { upgradeFromTwoToThree } = await import("@scalar/openapi-upgrader/2.0-to-3.0");
  // The upgrader loses tabs as a separator, and does not know that commas are the default in a form too.
  for (const parameter of objectsIn(spec).filter((node) => node.type === "array")) {
    if (parameter.in === "formData") parameter.collectionFormat ??= "csv";
    if (parameter.in === "query" && parameter.collectionFormat === "tsv") parameter.style = "tabDelimited";
  }
  // Swagger's default scheme is the one that the spec came by, and of several the safe one is meant.
  const schemes =
    asList(spec.schemes).length > 0 ? asList(spec.schemes) : [/^http:/i.test(location) ? "http" : "https"];
  try {
    return upgradeFromTwoToThree({
      ...spec,
      swagger: "2.0",
      schemes: schemes.includes("https") ? ["https"] : schemes,
    }) as JsonObject;
  } catch (error) {
    throw invalidSpec(location, `is not a valid Swagger 2 spec: ${explain(error)}.`);
  }
}
