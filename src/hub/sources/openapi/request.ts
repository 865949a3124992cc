// Builds an operation's request. No argument can change its host, leave its path or add a header.
import type { JsonObject } from "../../../runtime/json.ts";
import { invalidArguments } from "../../schema/validate.ts";
import { HEADER_VALUE } from "../api/settings.ts";
import type { ApiRequest } from "../api/spec.ts";
import { encodeBody } from "./body.ts";
import type { Operation, Parameter } from "./operation.ts";
import { formPairs, inlineValue, percentEncode } from "./styles.ts";

/** `.` or `..` between slashes, also as a server may read it after decoding or dropping a `;` parameter. */
const DOT_SEGMENT = /(^|[/\\]|%(25)*(2f|5c))(\.|%(25)*2e){1,2}($|[/\\;]|%(25)*(2f|5c|3b))/i;

export function openApiRequest(operation: Operation, args: JsonObject, baseUrl: string): ApiRequest {
  const url = new URL(operation.server ?? baseUrl);
  // Some specs tell operations of one path apart by a fixed query, or by a fragment that is not sent.
  const [template = "", fixedQuery] = operation.path.replace(/#.*/, "").split("?");
  const query = [url.search.slice(1), fixedQuery].filter(Boolean);
  const headers: Record<string, string> = { accept: operation.accept };
  const cookies: string[] = [];
  const segments = new Map<string, string>();

  for (const parameter of operation.parameters) {
    const { name, argument = name } = parameter;
    const value = Object.hasOwn(args, argument) ? args[argument] : undefined;
    if (parameter.in === "path") segments.set(name, pathValue(parameter, value));
    else if (value === undefined || value === null) continue;
    else if (parameter.in === "header") headers[name.toLowerCase()] = headerValue(parameter, value);
    else
      (parameter.in === "query" ? query : cookies).push(
        formPairs(name, value, parameter).join(parameter.in === "query" ? "&" : "; "),
      );
  }

  const path = template.replace(/\{\+?([^{}]+)\}/g, (whole, name: string) => segments.get(name) ?? whole);
  if (DOT_SEGMENT.test(path)) throw invalidArguments('a path argument must not be, or contain, a "." or ".." segment');
  url.pathname = url.pathname.replace(/\/$/, "") + path;
  url.search = query.filter(Boolean).join("&");
  if (cookies.length > 0) headers.cookie = cookies.join("; ");
  const body = encodeBody(operation.bodies, args);
  if (body) headers["content-type"] = body.type;
  return { method: operation.method, url, headers, body: body?.content };
}

function pathValue(parameter: Parameter, value: unknown): string {
  const escape = (text: string): string =>
    parameter.allowReserved ? text.split("/").map(percentEncode).join("/") : percentEncode(text);
  const text = inlineValue(parameter.name, value ?? "", parameter, (piece) =>
    escape(piece).replace(/%3A|%40/g, decodeURIComponent),
  );
  // Without its segment, the path would be that of another operation: the collection instead of one item.
  if (/^\/*$/.test(text)) throw invalidArguments(`${parameter.argument ?? parameter.name} must not be empty`);
  return text;
}

function headerValue(parameter: Parameter, value: unknown): string {
  const text = inlineValue(parameter.name, value, parameter, (piece) => piece);
  if (HEADER_VALUE.test(text)) return text;
  throw invalidArguments(
    `${parameter.argument ?? parameter.name} goes in a header, so it must be one line of Latin-1 text`,
  );
}
