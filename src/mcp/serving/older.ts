// Clients check what they receive against their own revision, and refuse a whole answer for one part that is newer.
import type { ContentBlock } from "@modelcontextprotocol/server";
import { isObject, type JsonObject } from "../../runtime/json.ts";
import type { CallToolResult, Tool } from "../service.ts";

/** A result as a client of `revision`, which is older than 2026-07-28, can read it. */
export function forRevision(revision: string, method: string, result: JsonObject): JsonObject {
  if (method === "tools/list") return { tools: (result.tools as Tool[]).map(withObjectOutput) };
  if (method !== "tools/call") return result;
  const { content = [], structuredContent: data } = result as Partial<CallToolResult>;
  const blocks = content.map((block) => readableBlock(revision, block));
  if (data === undefined || isObject(data)) return { ...result, content: blocks };
  if (blocks.length === 0) blocks.push({ type: "text", text: JSON.stringify(data) });
  return { ...result, content: blocks, structuredContent: { result: data } };
}

function withObjectOutput(tool: Tool): Tool {
  return !tool.outputSchema || tool.outputSchema.type === "object" ? tool : { ...tool, outputSchema: undefined };
}

function readableBlock(revision: string, block: ContentBlock): ContentBlock {
  if (block.type === "resource_link" && revision < "2025-06-18") {
    return { type: "text", text: `Resource ${block.name}: ${block.uri}` };
  }
  if (block.type === "audio" && revision < "2025-03-26") {
    return { type: "resource", resource: { uri: "audio:result", mimeType: block.mimeType, blob: block.data } };
  }
  return block;
}
