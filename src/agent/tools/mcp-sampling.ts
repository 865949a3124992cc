// Lends the model to a server. The MCP client has already applied the caps on rate, size and time.
import type { CreateMessageRequestParams, SamplingMessage } from "@modelcontextprotocol/client";
import { RPC, RpcError } from "../../mcp/rpc-error.ts";
import type { CallContext } from "../../mcp/service.ts";
import type { Message } from "../../model/types.ts";
import type { ToolContext } from "../tool.ts";
import type { McpServer, Parts } from "./mcp-catalog.ts";
import { readBlocks } from "./mcp-results.ts";

/** The hub in this process has no settings here: each of its integrations has its own. */
export function sampling(
  { settings }: McpServer,
  context: ToolContext,
  { runtime, models }: Parts,
): CallContext["sample"] {
  if (settings && !settings.sampling.enabled) return undefined;

  async function toMessage({ role, content }: SamplingMessage): Promise<Message> {
    const blocks = [content].flat().filter((block) => block.type !== "tool_use" && block.type !== "tool_result");
    const { texts, images } = await readBlocks(blocks, runtime.home);
    const text = texts.join("\n");
    return role === "assistant" ? { role, content: text } : { role: "user", content: text, images };
  }

  return async (request, options) => {
    if (request.tools?.length) throw new RpcError(RPC.invalidParams, "This client does not sample with tools.");
    const name = settings?.sampling.model ?? allowedModel(request, settings?.sampling.allowed_models ?? []);
    const reply = await models.complete({
      ...(name ? { choice: models.parseChoice(name) } : { task: "mcp" }),
      system: request.systemPrompt ?? "",
      messages: await Promise.all(request.messages.map(toMessage)),
      tools: [],
      maxTokens: request.maxTokens,
      signal: options?.signal ?? context.signal,
    });
    await context.recordUsage(reply);
    const { model, content: text } = reply.message;
    return {
      role: "assistant",
      model,
      content: { type: "text", text },
      stopReason: reply.truncated ? "maxTokens" : "endTurn",
    };
  };
}

/** A server's hints choose only among the models that the owner has listed. */
function allowedModel({ modelPreferences }: CreateMessageRequestParams, allowed: string[]): string | undefined {
  const hinted = modelPreferences?.hints?.map(({ name }) => allowed.find((model) => name && model.includes(name)));
  return hinted?.find(Boolean) ?? allowed[0];
}
