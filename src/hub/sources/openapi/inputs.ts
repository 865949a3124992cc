// An operation's parameters and body as one tool input: parameters at the top level, and the payload under `body`.
import type { JsonObject } from "../../../runtime/json.ts";
import { asList, asObject, asText } from "../../schema/keywords.ts";
import { fixedHeaders, HEADER_NAME, type OpenApiSettings } from "../api/settings.ts";
import { kindOfMedia, type Body, type Parameter } from "./operation.ts";
import { FILE_SCHEMA, holdsFile, type Schemas } from "./schemas.ts";

const PLACES = ["path", "query", "header", "cookie"] as const;
const BODY_ARGUMENTS = ["body", "bodyBase64", "contentType"];
const BODY_ORDER = ["json", "form", "multipart", "text", "binary"];
/** Headers that we write ourselves, and those that could send a request to another host, method or path. */
const OWN_HEADERS =
  /^(accept(-encoding)?|authorization|cookie|host|connection|upgrade|expect|te|forwarded|transfer-encoding|content-(type|length)|proxy-.*|x-forwarded-.*|x-(http-)?method(-override)?|x-(original|rewrite)-url)$/;

export class Inputs {
  readonly parameters: Parameter[] = [];
  bodies: Body[] = [];
  readonly #properties = new Map<string, JsonObject>();
  readonly #bodyProperties = new Map<string, JsonObject>();
  readonly #required: string[] = [];
  #needsOneBody = false;
  readonly #schemas: Schemas;

  constructor(schemas: Schemas) {
    this.#schemas = schemas;
  }

  get schema(): JsonObject {
    return {
      type: "object",
      properties: Object.fromEntries([...this.#properties, ...this.#bodyProperties]),
      ...(this.#required.length > 0 && { required: this.#required }),
      ...(this.#needsOneBody && { if: { required: ["bodyBase64"] }, else: { required: ["body"] } }),
      additionalProperties: false,
    };
  }

  /** Of two with one name and place, the later counts. What the settings fix is no argument. Call `addBody` first. */
  addParameters(path: string, declared: unknown[], settings: OpenApiSettings): void {
    const inPath = new Map([...path.matchAll(/\{(\+?)([^{}]+)\}/g)].map(([, plus, name = ""]) => [name, plus === "+"]));
    const implied: JsonObject[] = [...inPath.keys()].map((name) => ({ name, in: "path" }));
    const all = [...implied, ...declared.map((node) => this.#schemas.resolve(node))];
    const unique = new Map(all.map((node) => [`${asText(node.in)} ${asText(node.name)}`, node]));
    const headers = fixedHeaders(settings);
    for (const node of unique.values()) {
      const name = asText(node.name);
      const place = PLACES.find((known) => known === node.in);
      const lower = name.toLowerCase();
      if (!name || !place || (place === "path" && !inPath.has(name))) continue;
      if (place === "header" && (!HEADER_NAME.test(name) || OWN_HEADERS.test(lower) || lower in headers)) continue;
      if (place === "query" && Object.hasOwn(settings.query, name)) continue;
      if (place === "cookie" && headers.cookie?.split(/; */).some((pair) => pair.startsWith(`${name}=`))) continue;
      this.#addParameter(
        name,
        place,
        node,
        node.allowReserved === true || (place === "path" && inPath.get(name) === true),
      );
    }
  }

  #addParameter(name: string, place: Parameter["in"], node: JsonObject, allowReserved: boolean): void {
    const [mediaType, media] = Object.entries(asObject(node.content))[0] ?? [];
    const usual = place === "query" || place === "cookie" ? "form" : "simple";
    const style = mediaType && kindOfMedia(mediaType) === "json" ? "json" : asText(node.style) || usual;
    const explode = typeof node.explode === "boolean" ? node.explode : style === "form";
    const isTaken = this.#properties.has(name) || (this.bodies.length > 0 && BODY_ARGUMENTS.includes(name));
    const argument = isTaken ? `${place}_${name}` : name;
    this.parameters.push({
      name,
      in: place,
      style,
      explode,
      ...(allowReserved && { allowReserved }),
      ...(isTaken && { argument }),
    });

    const schema = this.#schemas.convert(node.schema ?? asObject(media).schema ?? { type: ["string", "number"] }, true);
    // A 64-bit id does not fit a JSON number, and results give it as text.
    if (schema.type === "integer" && schema.format === "int64")
      Object.assign(schema, { type: ["integer", "string"], pattern: "^-?\\d+$" });
    if (asText(node.description)) schema.description = asText(node.description).trim();
    if (node.deprecated === true) schema.deprecated = true;
    this.#properties.set(argument, schema);
    if (place === "path" || node.required === true) this.#required.push(argument);
  }

  addBody(method: string, declared: unknown): void {
    const { content, required, description } = this.#schemas.resolve(declared);
    const offered = Object.entries(asObject(content))
      .map(([type, media]) => this.#readMedia(type, asObject(media)))
      .sort((a, b) => BODY_ORDER.indexOf(a.kind) - BODY_ORDER.indexOf(b.kind));
    const isBlank = offered.every(({ schema }) => Object.keys(schema).length === 0);
    // Generators give many reads a body that says nothing.
    if (offered.length === 0 || (isBlank && (method === "GET" || method === "HEAD"))) return;
    this.bodies = offered.map(({ body }) => body);

    const forms = offered.map(({ schema }) => JSON.stringify(schema)).filter((form) => form !== "{}");
    const alternatives = [...new Set(forms)].map((form) => JSON.parse(form) as JsonObject);
    const schema = alternatives.length > 1 ? { anyOf: alternatives } : alternatives[0];
    this.#bodyProperties.set("body", { ...schema, ...(asText(description) && { description }) });
    const takesBytes = offered.some(({ kind }) => kind === "binary");
    if (takesBytes)
      this.#bodyProperties.set("bodyBase64", {
        type: "string",
        description: "The body's bytes in base64, instead of `body`.",
      });
    if (offered.length > 1)
      this.#bodyProperties.set("contentType", { type: "string", enum: this.bodies.map(({ type }) => type) });
    if (required !== true || isBlank || method === "GET") return;
    if (takesBytes) this.#needsOneBody = true;
    else this.#required.push("body");
  }

  #readMedia(declaredType: string, media: JsonObject): { kind: string; schema: JsonObject; body: Body } {
    // Generators write `*/*` or `application/*+json` for what is plain JSON.
    const isJson =
      declaredType.includes("*") &&
      /json$|^\*\/\*$/.test(declaredType) &&
      !holdsFile(this.#schemas.resolve(media.schema));
    const type = isJson ? "application/json" : declaredType;
    const kind = kindOfMedia(type);
    if (kind === "text") return { kind, schema: { type: "string" }, body: { type } };
    if (kind === "binary") return { kind, schema: FILE_SCHEMA, body: { type } };
    const body: Body = { type };
    if (kind === "multipart") body.files = this.#fileFields(media.schema);
    if (kind !== "json" && media.encoding) body.fields = asObject(media.encoding) as Body["fields"];
    return { kind, schema: this.#schemas.convert(media.schema, true), body };
  }

  #fileFields(schema: unknown, depth = 0): string[] {
    const { properties, allOf, anyOf, oneOf } = this.#schemas.resolve(schema);
    const own = Object.entries(asObject(properties)).flatMap(([name, node]) => {
      const field = this.#schemas.resolve(node);
      return holdsFile(field) || holdsFile(this.#schemas.resolve(field.items)) ? [name] : [];
    });
    const parts = depth < 4 ? [allOf, anyOf, oneOf].flatMap(asList) : [];
    return [...new Set([...own, ...parts.flatMap((part) => this.#fileFields(part, depth + 1))])];
  }
}
