// The parts of a tool that search reads.
import { isObject } from "../runtime/json.ts";
import { shorten } from "../runtime/text.ts";
import { partsOf, wordsOf } from "./words.ts";

/** An MCP `Tool` is one as it stands. */
export interface Searchable {
  name: string;
  /** The integration or server that offers the tool. */
  group?: string;
  description?: string;
  inputSchema?: unknown;
}

export type Fields = Record<"group" | "name" | "summary" | "details" | "parameters", string>;

const MAX_SUMMARY = 300;
const MIN_GIST = 30;
const MAX_GIST = 300;
const MAX_FIELD = 2000;
const LINK = /\]\([^)\s]*\)|https?:\/\/\S+/g;

export function fieldsOf({ group = "", name, description = "", inputSchema }: Searchable): Fields {
  const summary = summaryOf(description);
  const details = description.trimStart().slice(summary.length);
  return {
    group,
    name,
    summary: prose(summary),
    details: prose(details),
    parameters: prose(parametersOf(inputSchema)),
  };
}

/** What is embedded for a tool: the start of its description, and its name where that says little. */
export function gistOf({ name, description = "" }: Searchable): string {
  const gist = shorten(prose(description).replace(/\s+/g, " ").trim(), MAX_GIST);
  return gist.length >= MIN_GIST ? gist : `${wordsOf(name).flatMap(partsOf).join(" ")}. ${gist}`.trim();
}

/** The first line or sentence of a description. */
export function summaryOf(description: string): string {
  return description
    .trimStart()
    .slice(0, MAX_SUMMARY)
    .split(/\r?\n|(?<=\p{Ll}{2}[.!?]) (?=\p{Lu})/u, 1)[0]!;
}

function prose(text: string): string {
  return text.slice(0, MAX_FIELD).replace(LINK, " ");
}

/** All that search reads of an input schema, for a caller that would rather not keep the whole. */
export function outlineOf(schema: unknown): { properties: Record<string, { description: string }> } {
  const properties = isObject(schema) && isObject(schema.properties) ? Object.entries(schema.properties) : [];
  const outlines = properties.map(([name, property]) => {
    const description = isObject(property) && typeof property.description === "string" ? property.description : "";
    return [name, { description: summaryOf(description) }] as const;
  });
  return { properties: Object.fromEntries(outlines) };
}

function parametersOf(schema: unknown): string {
  const properties = Object.entries(outlineOf(schema).properties);
  return properties.map(([name, { description }]) => `${name} ${description}`).join("\n");
}
