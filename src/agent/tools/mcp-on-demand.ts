// Stands three small tools in front of a large catalog, so that the fixed prompt does not grow with it.
import type { ToolSchema } from "../../model/types.ts";
import { isObject, parseJson, type JsonObject } from "../../runtime/json.ts";
import { shorten, suggest } from "../../runtime/text.ts";
import type { Embeddings } from "../../search/embeddings.ts";
import type { Searchable, ToolSearch } from "../../search/search.ts";
import type { Tool, Toolbox, ToolResult } from "../tool.ts";
import type { Catalog, CatalogTool } from "./mcp-catalog.ts";

const NAME = { type: "string" };
const DEFAULT_HITS = 5;
const MAX_HITS = 20;
/** The best hits come with their parameters, which saves a step, while these characters last. */
const SCHEMA_ROOM = 4000;
const MAX_TOPICS = 24;
const PLAIN_VERBS = /^(get|set|list|create|update|delete|add|remove|post|put|patch)$/;

const DESCRIBE: ToolSchema = {
  name: "tool_describe",
  description: "Get a tool's full description and parameters.",
  parameters: { type: "object", properties: { name: NAME }, required: ["name"] },
};

const CALL: ToolSchema = {
  name: "tool_call",
  description: "Call a tool that tool_search found.",
  parameters: {
    type: "object",
    properties: { name: NAME, arguments: { type: "object" } },
    required: ["name", "arguments"],
  },
};

export function onDemand(catalog: Catalog, embeddings: Embeddings | undefined): Toolbox {
  const search = searchTool(catalog, embeddings);
  const schemas = [CALL, DESCRIBE, search.schema];

  function unknown(name: unknown): ToolResult {
    const names = catalog.tools.map(({ schema }) => schema.name);
    const meant = suggest(shorten(String(name), 100), names);
    return {
      text: `There is no such tool. ${meant ? `Did you mean ${meant}?` : "Find one with tool_search."}`,
      isError: true,
    };
  }

  const describe = answering(DESCRIBE, ({ name }) => {
    const tool = catalog.find(String(name));
    return tool ? { text: JSON.stringify(tool.schema) } : unknown(name);
  });

  /** The named tool itself, so that its own verdict applies. */
  function unwrap({ name, arguments: given, ...stray }: JsonObject): ReturnType<Toolbox["resolve"]> {
    const tool = catalog.find(String(name));
    const args = typeof given === "string" ? parseJson(given) : (given ?? stray);
    if (!tool) return { tool: answering(CALL, () => unknown(name)), args: {} };
    const { required } = tool.schema.parameters;
    const isWhole = isObject(args) && (!Array.isArray(required) || required.every((key) => String(key) in args));
    if (isWhole) return { tool, args };
    const text = `Not run: its arguments must be an object that fits ${JSON.stringify(tool.schema.parameters)}`;
    return { tool: answering(CALL, () => ({ text, isError: true })), args: {} };
  }

  return {
    schemas: () => schemas,
    resolve(name, args) {
      if (name === CALL.name) return unwrap(args);
      const tool = [search, describe].find(({ schema }) => schema.name === name) ?? catalog.find(name);
      return tool && { tool, args };
    },
  };
}

function searchTool({ tools }: Catalog, embeddings: Embeddings | undefined): Tool {
  const servers = overview(tools);
  const schema = {
    name: "tool_search",
    description: `Find tools by what they do. Search before you say that you cannot do something. Servers: ${servers}.`,
    parameters: {
      type: "object",
      properties: { query: { type: "string" }, limit: { type: "integer" } },
      required: ["query"],
    },
  };
  let index: ToolSearch<Searchable & { tool: CatalogTool }> | undefined;

  return answering(schema, async ({ query, limit }) => {
    if (typeof query !== "string") return { text: "Give query: a few words on what the tool does.", isError: true };
    const { ToolSearch } = await import("../../search/search.ts");
    index ??= new ToolSearch(tools.map(searchable), embeddings);
    const count = Math.min(Math.max(1, Number(limit) || DEFAULT_HITS), MAX_HITS);
    const { hits, total, notice } = await index.search(query, { limit: count });
    const lines = hitLines(hits.map(({ tool }) => tool.tool.schema));
    const summary =
      total > 0
        ? `The best ${hits.length} of ${total}:`
        : `Nothing matches. Try other words, in English. Servers: ${servers}.`;
    return { text: [notice, summary, ...lines].filter(Boolean).join("\n") };
  });
}

/** Each server with the commonest words of its tools' names, so that the model knows what is worth searching for. */
function overview(tools: CatalogTool[]): string {
  const servers = [...Map.groupBy(tools, ({ server }) => server)];
  const topicsEach = Math.floor(MAX_TOPICS / servers.length);
  const lines = servers.map(([server, own]) => {
    const words = own
      .flatMap(({ ownName }) => ownName.match(/[A-Z]?[a-z]{3,}/g) ?? [])
      .map((word) => word.toLowerCase());
    const ranked = [...Map.groupBy(words, (word) => word)].sort((a, b) => b[1].length - a[1].length);
    const topics = ranked
      .map(([word]) => word)
      .filter((word) => !PLAIN_VERBS.test(word))
      .slice(0, topicsEach);
    return topics.length > 0 ? `${server} (${topics.join(", ")})` : server;
  });
  return shorten(lines.join("; "), 400);
}

function searchable(tool: CatalogTool): Searchable & { tool: CatalogTool } {
  const { description, parameters } = tool.schema;
  return { name: tool.ownName, group: tool.server, description, inputSchema: parameters, tool };
}

function hitLines(schemas: ToolSchema[]): string[] {
  let room = SCHEMA_ROOM;
  return schemas.map((schema) => {
    const whole = JSON.stringify(schema);
    if (whole.length > room)
      return JSON.stringify({ name: schema.name, description: shorten(schema.description, 200) });
    room -= whole.length;
    return whole;
  });
}

function answering(schema: ToolSchema, answer: (args: JsonObject) => ToolResult | Promise<ToolResult>): Tool {
  return { schema, readOnly: true, verdict: "allow", run: async (args) => await answer(args) };
}
