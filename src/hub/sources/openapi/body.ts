// Encodes a request's body: JSON, a form, multipart, text or bytes.
import { randomUUID } from "node:crypto";
import { isObject, type JsonObject } from "../../../runtime/json.ts";
import { asObject, asText } from "../../schema/keywords.ts";
import { invalidArguments } from "../../schema/validate.ts";
import { kindOfMedia, type Body } from "./operation.ts";
import { formPairs, scalarText } from "./styles.ts";

const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+(; ?[\w-]+=[\w.-]+)*$/;
const BYTES = "application/octet-stream";

export interface EncodedBody {
  type: string;
  content: string | Uint8Array;
}

export function encodeBody(bodies: Body[], args: JsonObject): EncodedBody | undefined {
  const { body: value, bodyBase64 } = args;
  if (bodies.length === 0 || (value === undefined && bodyBase64 === undefined)) return undefined;
  if (value !== undefined && bodyBase64 !== undefined) throw invalidArguments("give body or bodyBase64, not both");
  const body = chooseBody(bodies, args);
  const type = body.type.includes("*") ? safeType(asObject(value).mimeType, BYTES) : body.type;
  if (bodyBase64 !== undefined) return { type, content: decodeBase64(asText(bodyBase64), "bodyBase64") };
  const kind = kindOfMedia(type);
  if (kind === "json") return { type, content: JSON.stringify(value) };
  if (kind !== "multipart" && isFile(value)) return { type, content: decodeBase64(value.data, "body.data") };
  if (kind !== "multipart" && typeof value === "string") return { type, content: value };
  if (kind === "text" || kind === "binary" || !isObject(value)) {
    throw invalidArguments(
      `body must be ${kind === "form" || kind === "multipart" ? "an object" : "a string"} to be sent as ${type}`,
    );
  }
  const fields = Object.entries(value).filter(([, item]) => item !== undefined && item !== null);
  return kind === "form" ? { type, content: encodeForm(body, fields) } : encodeMultipart(body, fields);
}

/** The media type that was asked for, else the first that can carry what was given. */
function chooseBody(bodies: Body[], { body: value, bodyBase64, contentType }: JsonObject): Body {
  const ofKind = (kind: string): Body | undefined => bodies.find(({ type }) => kindOfMedia(type) === kind);
  const asked = bodies.find(({ type }) => type === contentType);
  if (asked) return asked;
  const form = ofKind("multipart");
  const hasFile = Object.entries(asObject(value)).some(
    ([name, item]) => [item].flat().some(isFile) || form?.files?.includes(name),
  );
  let fitting: Body | undefined;
  if (bodyBase64 !== undefined || isFile(value)) fitting = ofKind("binary");
  else if (typeof value === "string") fitting = ofKind("text") ?? ofKind("binary");
  else if (hasFile) fitting = form;
  return fitting ?? (bodies[0] as Body);
}

function encodeForm(body: Body, fields: [string, unknown][]): string {
  const pairs = fields.flatMap(([name, value]) => {
    const { style, explode, allowReserved } = body.fields?.[name] ?? {};
    // With no style given, an object is sent as JSON.
    const chosen = style ?? (isObject(value) && explode === undefined ? "json" : "form");
    return formPairs(name, value, { style: chosen, explode: explode ?? chosen === "form", allowReserved });
  });
  return pairs.join("&");
}

/** Written by hand, as `FormData` cannot give a JSON part its type without making a file of it. */
function encodeMultipart(body: Body, fields: [string, unknown][]): EncodedBody {
  const boundary = `talaria-${randomUUID()}`;
  const chunks = fields.flatMap(([name, value]) => {
    const { contentType, explode } = body.fields?.[name] ?? {};
    const isJsonList = Array.isArray(value) && contentType !== undefined && kindOfMedia(contentType) === "json";
    const items = isJsonList
      ? [value]
      : explode === false
        ? [[value].flat().map(scalarText).join(",")]
        : [value].flat();
    return items.flatMap((item) => [`--${boundary}\r\n`, ...encodePart(body, name, item), "\r\n"]);
  });
  return {
    type: `${body.type.split(";")[0]}; boundary=${boundary}`,
    content: Buffer.concat([...chunks, `--${boundary}--\r\n`].map((chunk) => Buffer.from(chunk))),
  };
}

function encodePart(body: Body, name: string, value: unknown): [head: string, content: string | Uint8Array] {
  const quoted = (text: string): string => `"${text.replace(/["\\\r\n]/g, encodeURIComponent)}"`;
  const declared = body.fields?.[name]?.contentType?.split(",")[0];
  const disposition = `Content-Disposition: form-data; name=${quoted(name)}`;
  if (isFile(value) || body.files?.includes(name)) {
    const { name: filename, mimeType } = asObject(value);
    const type = safeType(mimeType, safeType(declared, BYTES));
    const head = `${disposition}; filename=${quoted(asText(filename) || name)}\r\nContent-Type: ${type}\r\n\r\n`;
    return [head, isFile(value) ? decodeBase64(value.data, `body.${name}.data`) : scalarText(value)];
  }
  const type = safeType(declared, typeof value === "object" ? "application/json" : "");
  return [`${disposition}${type && `\r\nContent-Type: ${type}`}\r\n\r\n`, scalarText(value)];
}

/** The shape in which results give files, so that a script can pass one on. */
function isFile(value: unknown): value is JsonObject & { data: string } {
  return isObject(value) && value.encoding === "base64" && typeof value.data === "string";
}

function safeType(type: unknown, otherwise: string): string {
  return MEDIA_TYPE.test(asText(type)) ? asText(type) : otherwise;
}

/** Node would skip what is not base64, and send other bytes than were meant. */
function decodeBase64(text: string, argument: string): Buffer {
  if (/[^\w+/=\s-]|=\s*[^=\s]/.test(text)) throw invalidArguments(`${argument} must be base64`);
  return Buffer.from(text, "base64");
}
