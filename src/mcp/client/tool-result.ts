import { isObject, type JsonObject } from "../../runtime/json.ts";
import type { CallToolResult } from "../service.ts";

/** A result whose `content` is as the protocol describes it. What does not fit is kept, as text. */
export function toToolResult(result: JsonObject): CallToolResult {
  const blocks: unknown[] = [result.content ?? []].flat();
  const content = blocks.map((block) => {
    if (isObject(block) && isWhole(block)) return block;
    return { type: "text", text: typeof block === "string" ? block : JSON.stringify(block) };
  });
  return { ...result, content } as CallToolResult;
}

function isWhole(block: JsonObject): boolean {
  const { type, resource } = block;
  if (type === "text") return hasText(block, "text");
  if (type === "image" || type === "audio") return hasText(block, "data", "mimeType");
  if (type === "resource_link") return hasText(block, "uri", "name");
  return (
    type === "resource" && isObject(resource) && (hasText(resource, "uri", "text") || hasText(resource, "uri", "blob"))
  );
}

function hasText(object: JsonObject, ...fields: string[]): boolean {
  return fields.every((field) => typeof object[field] === "string");
}
