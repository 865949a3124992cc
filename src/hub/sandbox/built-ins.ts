// What `tools` offers a script beside the toolkit's tools. These give bare values, and throw on bad arguments.
import type { JsonObject } from "../../runtime/json.ts";
import { describeTool } from "../describe.ts";
import { searchArguments, textArgument, pageArguments } from "../modes/arguments.ts";
import { pageOf } from "../finder.ts";
import type { Scope } from "./calls.ts";

const USUAL_LIMIT = 12;
const TOOL_ERROR = "{ code: string; message: string; status?: number; details?: unknown; retryable?: boolean }";
const MCP_CONTENT = "{ type: string; text?: string; data?: string; mimeType?: string }[]";

type BuiltIn = (scope: Scope, args: JsonObject) => Promise<unknown>;

const search: BuiltIn = ({ hub, toolkit }, args) => hub.finder.search(toolkit, searchArguments(args, USUAL_LIMIT));

const describe: BuiltIn = async ({ toolkit }, args) => {
  const path = textArgument(args, "path");
  const tool = toolkit.find(path);
  if (!tool) {
    const { code, message, details } = toolkit.notFound(path).error;
    return { path, name: path, error: { code, message, ...(details as JsonObject | undefined) } };
  }
  const described = await describeTool(toolkit, tool);
  const own = described.outputTypeScript;
  const data = tool.source.kind === "mcp" ? `{ content: ${MCP_CONTENT}; structuredContent?: ${own} }` : own;
  return {
    ...described,
    outputTypeScript: `{ ok: true; data: ${data} } | { ok: false; error: ToolError }`,
    typeScriptDefinitions: { ...described.typeScriptDefinitions, ToolError: TOOL_ERROR },
  };
};

const listIntegrations: BuiltIn = async ({ toolkit }, args) => {
  const query = textArgument(args, "query", "").toLowerCase();
  const { limit, offset } = pageArguments(args, USUAL_LIMIT);
  const tools = Map.groupBy(toolkit.tools(), (tool) => tool.integration);
  const items = toolkit
    .integrations()
    .filter(({ name, kind }) => `${name} ${kind}`.toLowerCase().includes(query))
    .map(({ name, kind }) => {
      return { id: name, name, kind, toolCount: tools.get(name)?.length ?? 0, canRemove: false, canRefresh: false };
    });
  return pageOf(items.slice(offset, offset + limit), offset, items.length);
};

export const BUILT_INS = new Map([
  ["search", search],
  ["describe.tool", describe],
  ["executor.integrations.list", listIntegrations],
  ["executor.sources.list", listIntegrations],
]);
