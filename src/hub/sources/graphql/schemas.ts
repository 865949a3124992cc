// GraphQL's types as JSON Schema. Each named type is written once, among the shared definitions.
import {
  isAbstractType,
  isEnumType,
  isInputObjectType,
  isListType,
  isNonNullType,
  isRequiredArgument,
  isScalarType,
  isUnionType,
  type GraphQLArgument,
  type GraphQLEnumType,
  type GraphQLField,
  type GraphQLInputField,
  type GraphQLNamedType,
  type GraphQLScalarType,
  type GraphQLSchema,
  type GraphQLType,
} from "graphql";
import type { JsonObject } from "../../../runtime/json.ts";
import { refTo, type Definitions } from "../../schema/refs.ts";

const SCALARS: Record<string, JsonObject> = {
  String: { type: "string" },
  ID: { type: ["string", "integer"] },
  Int: { type: "integer" },
  Float: { type: "number" },
  Boolean: { type: "boolean" },
};

export function definitionsOf(schema: GraphQLSchema): Definitions {
  const types = Object.values(schema.getTypeMap()).filter(({ name }) => !name.startsWith("__"));
  return Object.fromEntries(types.flatMap((type) => (isScalarType(type) ? [] : [[type.name, define(type, schema)]])));
}

function define(type: Exclude<GraphQLNamedType, GraphQLScalarType>, schema: GraphQLSchema): JsonObject {
  if (isEnumType(type)) return enumSchema(type);
  if (isInputObjectType(type)) {
    return {
      ...inputObject(Object.values(type.getFields())),
      ...(type.isOneOf && { minProperties: 1, maxProperties: 1 }),
    };
  }
  if (isUnionType(type)) return { anyOf: type.getTypes().map(({ name }) => refTo(name)) };
  const fields = Object.values(type.getFields()).filter((field) => !field.deprecationReason);
  const properties = Object.fromEntries(fields.map((field) => [field.name, fieldSchema(field)]));
  if (isAbstractType(type)) properties.__typename = { enum: schema.getPossibleTypes(type).map(({ name }) => name) };
  return { type: "object", properties };
}

function enumSchema(type: GraphQLEnumType): JsonObject {
  return { type: "string", enum: type.getValues().map(({ name }) => name) };
}

/** A model that writes a selection needs to know which arguments a nested field takes. */
function fieldSchema({ type, args }: GraphQLField): JsonObject {
  const names = args.map((argument) => argument.name + (isRequiredArgument(argument) ? "!" : ""));
  return { ...schemaOf(type, false), ...(names.length > 0 && { $comment: `(${names.join(", ")})` }) };
}

export function inputObject(
  fields: readonly (GraphQLArgument | GraphQLInputField)[],
): JsonObject & { properties: JsonObject } {
  const required = fields.filter((field) => isRequiredArgument(field as GraphQLArgument)).map(({ name }) => name);
  const properties = fields.map(({ name, type, description }) => [
    name,
    { ...schemaOf(type, true), ...(description && { description }) },
  ]);
  return {
    type: "object",
    properties: Object.fromEntries(properties) as JsonObject,
    ...(required.length > 0 && { required }),
    additionalProperties: false,
  };
}

/** An input says that it takes null, which is how a value is cleared. In a result, every field is optional anyway. */
export function schemaOf(type: GraphQLType, isInput: boolean): JsonObject {
  const inner = isNonNullType(type) ? type.ofType : type;
  const schema = isListType(inner)
    ? { type: "array", items: schemaOf(inner.ofType, isInput) }
    : isScalarType(inner)
      ? scalarSchema(inner.name, isInput)
      : refTo(inner.name);
  if (isNonNullType(type) || !isInput) return schema;
  if ("$ref" in schema) return { anyOf: [schema, { type: "null" }] };
  return schema.type ? { ...schema, type: [schema.type, "null"].flat() } : schema;
}

/** A custom scalar may be any JSON value, so only its name is given. */
function scalarSchema(name: string, isInput: boolean): JsonObject {
  if (name === "ID" && !isInput) return { type: "string" };
  return Object.hasOwn(SCALARS, name) ? { ...SCALARS[name] } : { format: name };
}
