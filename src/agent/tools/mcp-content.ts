// A server's resources and prompts, offered to the model as four more tools.
import { RpcError } from "../../mcp/rpc-error.ts";
import type { CallToolResult, Service, Tool as McpTool } from "../../mcp/service.ts";
import { isObject } from "../../runtime/json.ts";
import type { McpServer, Offered } from "./mcp-catalog.ts";

export function contentTools({ service, settings }: McpServer): Offered[] {
  const { resources, prompts } = service.capabilities();
  return [
    ...(resources && settings?.tools.resources !== false ? resourceTools(service) : []),
    ...(prompts && settings?.tools.prompts !== false ? promptTools(service) : []),
  ];
}

function resourceTools(service: Service): Offered[] {
  return [
    {
      definition: define("list_resources", "List this server's resources and URI templates."),
      async call(_args, context) {
        const { resources } = await service.request("resources/list", {}, context);
        // Many servers that have resources do not know this method.
        const templates = await service.request("resources/templates/list", {}, context).catch((error: unknown) => {
          if (!(error instanceof RpcError)) throw error;
        });
        return listing([...resources, ...(templates?.resourceTemplates ?? [])]);
      },
    },
    {
      definition: define("read_resource", "Read a resource of this server.", { uri: { type: "string" } }),
      async call({ uri }, context) {
        const { contents } = await service.request("resources/read", { uri: String(uri) }, context);
        return { content: contents.map((resource) => ({ type: "resource", resource })) };
      },
    },
  ];
}

function promptTools(service: Service): Offered[] {
  const parameters = { name: { type: "string" }, arguments: { type: "object" } };
  return [
    {
      definition: define("list_prompts", "List this server's prompts."),
      call: async (_args, context) => listing((await service.request("prompts/list", {}, context)).prompts),
    },
    {
      definition: define("get_prompt", "Get a prompt of this server.", parameters),
      async call({ name, arguments: given }, context) {
        const texts = Object.entries(isObject(given) ? given : {}).map(
          ([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)] as const,
        );
        const params = { name: String(name), arguments: Object.fromEntries(texts) };
        const { messages } = await service.request("prompts/get", params, context);
        return { content: messages.flatMap(({ role, content }) => [{ type: "text", text: `${role}:` }, content]) };
      },
    },
  ];
}

/** The first parameter is required. */
function define(name: string, description: string, properties: Record<string, { type: string }> = {}): McpTool {
  const inputSchema = { type: "object" as const, properties, required: Object.keys(properties).slice(0, 1) };
  return { name, description, inputSchema, annotations: { readOnlyHint: true } };
}

function listing(items: { icons?: unknown; _meta?: unknown }[]): CallToolResult {
  const lines = items.map(({ icons: _icons, _meta, ...item }) => JSON.stringify(item));
  return { content: [{ type: "text", text: lines.join("\n") || "There are none." }] };
}
