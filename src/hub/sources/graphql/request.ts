// One root field of a GraphQL API as a request. Arguments travel as variables, never as text of the query.
import type { CallToolResult } from "../../../mcp/service.ts";
import { explain, TalariaError } from "../../../runtime/errors.ts";
import { isObject, type JsonObject } from "../../../runtime/json.ts";
import { asList, asObject, asText } from "../../schema/keywords.ts";
import type { ApiResponse } from "../api/client.ts";
import { decodeBody, failure, httpFailure, messageIn, success } from "../api/result.ts";
import type { ApiRequest } from "../api/spec.ts";

const MAX_TOKENS = 10_000;

export interface GraphQlField {
  operation: "query" | "mutation";
  field: string;
  /** The GraphQL type of each argument. */
  variables: Record<string, string>;
  /** The tool's argument that chooses the fields of the result, and its default. Absent if the result is a scalar. */
  selection?: { argument: string; fields: string };
}

export async function graphQlRequest(spec: GraphQlField, args: JsonObject, endpoint: string): Promise<ApiRequest> {
  const names = Object.keys(spec.variables).filter((name) => Object.hasOwn(args, name) && args[name] !== undefined);
  const list = (items: string[]): string => (items.length > 0 ? `(${items.join(", ")})` : "");
  const declared = list(names.map((name) => `$${name}: ${spec.variables[name]}`));
  const passed = list(names.map((name) => `${name}: $${name}`));
  const chosen = spec.selection && asText(args[spec.selection.argument]).trim();
  const fields = chosen ? await selectionSet(chosen) : spec.selection ? `{ ${spec.selection.fields} }` : "";
  const variables = Object.fromEntries(names.map((name) => [name, args[name]]));
  return post(endpoint, `${spec.operation}${declared} { ${spec.field}${passed} ${fields} }`, variables);
}

export function post(endpoint: string, query: string, variables: JsonObject = {}): ApiRequest {
  const headers = { "content-type": "application/json", accept: "application/graphql-response+json, application/json" };
  return { method: "POST", url: new URL(endpoint), headers, body: JSON.stringify({ query, variables }) };
}

/** What is sent is printed from one parsed selection, so no text can close its braces and reach another field. */
async function selectionSet(text: string): Promise<string> {
  const { Kind, parse, print } = await import("graphql/language");
  try {
    const source = text.startsWith("{") ? text : `{ ${text}\n}`;
    const [first, ...others] = parse(source, { noLocation: true, maxTokens: MAX_TOKENS }).definitions;
    if (first?.kind !== Kind.OPERATION_DEFINITION || others.length > 0) throw new Error("It closes its own braces.");
    return print(first.selectionSet);
  } catch (error) {
    throw new TalariaError("graphql_invalid_selection", `The selection is not a list of fields. ${explain(error)}`, {
      hint: 'Write it like "id name owner { login }". Nothing was sent.',
    });
  }
}

export function graphQlResult(response: ApiResponse, mask: (text: string) => string): CallToolResult {
  const { data, errors } = asObject(decodeBody(response));
  if (asList(errors).length > 0 && response.status !== 401 && response.status !== 403) {
    // Part of the work may have been done, so what data came is kept.
    const details = { errors: asList(errors).slice(0, 20), ...(isObject(data) && { data }) };
    return failure(response, "graphql_errors", messageIn(errors) || "The API answered with errors.", details);
  }
  if (response.status >= 300) return httpFailure(response, "graphql_http_error", mask);
  if (isObject(data)) return success(response, data);
  return failure(response, "graphql_http_error", "The answer is not a GraphQL result. Check the endpoint.", undefined);
}
