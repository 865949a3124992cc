// A GraphQL schema as tools: `query.<field>` and `mutation.<field>`.
import {
  buildClientSchema,
  buildSchema,
  getIntrospectionQuery,
  getNamedType,
  isAbstractType,
  isInterfaceType,
  isLeafType,
  isObjectType,
  isRequiredArgument,
  type GraphQLField,
  type GraphQLNamedType,
  type GraphQLSchema,
  type IntrospectionQuery,
} from "graphql";
import { explain } from "../../../runtime/errors.ts";
import { asObject } from "../../schema/keywords.ts";
import { invalidSpec, MAX_DOCUMENT_MIB, readDocument, type Reading } from "../api/document.ts";
import { decodeBody, messageIn } from "../api/result.ts";
import type { GraphQlSettings } from "../api/settings.ts";
import { annotationsOf, publicPart, type ApiSpec, type ApiTool } from "../api/spec.ts";
import { post, type GraphQlField } from "./request.ts";
import { definitionsOf, inputObject, schemaOf } from "./schemas.ts";

/** Fields that hold a page's items. */
const PAGE_FIELDS = ["nodes", "edges", "node", "pageInfo"];

export async function importGraphQl(settings: GraphQlSettings, endpoint: string, reading: Reading): Promise<ApiSpec> {
  const location = settings.schema ?? settings.graphql;
  const schema = location === endpoint ? await introspect(endpoint, reading) : await readSchema(location, reading);
  const roots = [
    ["query", schema.getQueryType()],
    ["mutation", schema.getMutationType()],
  ] as const;
  const tools = roots.flatMap(([operation, root]) =>
    Object.values(root?.getFields() ?? {})
      .filter((field) => settings.deprecated || !field.deprecationReason)
      .map((field) => toolOf(operation, field)),
  );
  if (tools.length === 0) throw invalidSpec(location, "has no queries or mutations.");
  return {
    title: new URL(endpoint).host,
    description: schema.description ?? "",
    baseUrl: publicPart(endpoint),
    tools,
    definitions: definitionsOf(schema),
    warnings: schema.getSubscriptionType() ? ["Subscriptions are left out."] : [],
  };
}

async function introspect(endpoint: string, { client, signal }: Reading): Promise<GraphQLSchema> {
  const response = await client.send(post(endpoint, getIntrospectionQuery()), signal, MAX_DOCUMENT_MIB);
  const answer = decodeBody(response);
  const { data } = asObject(answer);
  if (asObject(data).__schema)
    return build(endpoint, () => buildClientSchema(data as IntrospectionQuery, { assumeValid: true }));
  const said = messageIn(answer).split("\n")[0];
  throw invalidSpec(
    endpoint,
    `did not give its schema (HTTP ${response.status}${said ? `: ${said}` : ""}).`,
    "Check the credentials. If introspection is off, give the schema as a file and the endpoint as base_url.",
  );
}

async function readSchema(location: string, reading: Reading): Promise<GraphQLSchema> {
  const text = await readDocument(location, reading);
  return build(location, () => {
    if (!/^\s*\{/.test(text)) return buildSchema(text, { assumeValid: true, noLocation: true });
    const saved = asObject(JSON.parse(text));
    return buildClientSchema((saved.data ?? saved) as IntrospectionQuery, { assumeValid: true });
  });
}

function build(location: string, make: () => GraphQLSchema): GraphQLSchema {
  try {
    return make();
  } catch (error) {
    throw invalidSpec(location, `is not a valid GraphQL schema: ${explain(error).slice(0, 300)}`);
  }
}

function toolOf(operation: GraphQlField["operation"], field: GraphQLField): ApiTool {
  const input = inputObject(field.args);
  const variables = Object.fromEntries(field.args.map(({ name, type }) => [name, String(type)]));
  const request: GraphQlField = { operation, field: field.name, variables };
  const result = getNamedType(field.type);
  if (!isLeafType(result)) {
    const argument = "select" in variables ? "_select" : "select";
    request.selection = { argument, fields: defaultFields(result, operation === "mutation") };
    input.properties[argument] = {
      type: "string",
      description: `The fields of ${result.name} to return, in GraphQL: "a b { c }". The default is its scalar fields.`,
    };
  }
  const deprecation = field.deprecationReason ? `Deprecated: ${field.deprecationReason}` : "";
  return {
    name: `${operation}.${field.name}`,
    description: [field.description, deprecation].filter(Boolean).join("\n\n") || `GraphQL ${operation} ${field.name}`,
    inputSchema: input as unknown as ApiTool["inputSchema"],
    annotations: annotationsOf(operation === "query"),
    returns: { type: "object", properties: { [field.name]: schemaOf(field.type, false) } },
    request,
  };
}

/** The scalars of a type. As those alone would say nothing, a page adds its items, and a mutation the ids it touched. */
function defaultFields(type: GraphQLNamedType, withIds: boolean, depth = 0): string {
  const fields = plainFields(type);
  const isPage = fields.some(({ name }) => name === "pageInfo") || (depth > 0 && type.name.endsWith("Edge"));
  const skipsEdges = fields.some(({ name }) => name === "nodes");
  const chosen = fields.flatMap(({ name, type: fieldType }) => {
    const inner = getNamedType(fieldType);
    if (isLeafType(inner)) return [name];
    if (isPage && depth < 2 && PAGE_FIELDS.includes(name) && !(skipsEdges && name === "edges")) {
      return [`${name} { ${defaultFields(inner, false, depth + 1)} }`];
    }
    if (!withIds) return [];
    // Many APIs report a refused mutation in a field such as `userErrors`.
    if (/errors?$/i.test(name)) return [`${name} { ${defaultFields(inner, false, 2)} }`];
    return plainFields(inner).some((field) => field.name === "id" && isLeafType(getNamedType(field.type)))
      ? [`${name} { id }`]
      : [];
  });
  return (isAbstractType(type) || chosen.length === 0 ? ["__typename", ...chosen] : chosen).join(" ");
}

/** The fields that can be selected with no argument. */
function plainFields(type: GraphQLNamedType): GraphQLField[] {
  const fields = isObjectType(type) || isInterfaceType(type) ? Object.values(type.getFields()) : [];
  return fields.filter((field) => !field.deprecationReason && !field.args.some(isRequiredArgument));
}
