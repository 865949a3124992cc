// Gives each tool of each server a name, a verdict and a way to run.
import { hash } from "node:crypto";
import type { McpServerSettings } from "../../config/mcp-servers.ts";
import { governs } from "../../mcp/governance.ts";
import { isDestructive, isReadOnly } from "../../mcp/hints.ts";
import { RpcError } from "../../mcp/rpc-error.ts";
import type { CallContext, CallToolResult, Service, Tool as McpTool } from "../../mcp/service.ts";
import type { Models } from "../../model/types.ts";
import { explain } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { shorten, withoutInvisible } from "../../runtime/text.ts";
import type { Tool } from "../tool.ts";
import { contentTools } from "./mcp-content.ts";
import { elicitation } from "./mcp-elicitation.ts";
import { toResult } from "./mcp-results.ts";
import { sampling } from "./mcp-sampling.ts";

export interface McpServer {
  name: string;
  service: Service;
  /** Absent for the hub in this process. */
  settings?: McpServerSettings;
  /** Why it cannot be reached now. */
  problem?: Error;
}

export interface Parts {
  runtime: Runtime;
  models: Models;
}

export interface Offered {
  definition: McpTool;
  call(args: JsonObject, context: CallContext): Promise<CallToolResult>;
}

export interface CatalogTool extends Tool {
  server: string;
  /** Its name on its server. */
  ownName: string;
}

export interface Catalog {
  /** Sorted by name. */
  tools: CatalogTool[];
  find(name: string): CatalogTool | undefined;
}

const MAX_NAME = 64;
const MAX_DESCRIPTION = 8000;

/** All that a server's part of the catalog is made from. While these stay the same, so does that part. */
export function offerOf({ name, service, settings }: McpServer): unknown[] {
  const capabilities = service.capabilities();
  const { resources, prompts } = capabilities;
  return [name, service, settings, service.tools(), Boolean(resources), Boolean(prompts), governs(capabilities)];
}

export function catalogOf(servers: readonly McpServer[], parts: Parts): Catalog {
  const all = servers.flatMap((server) => offeredBy(server).map((offered) => ({ server, offered })));
  const rivals = Map.groupBy(all, ({ server, offered }) => joined("_", server.name, offered.definition.name));
  const tools = [...rivals].flatMap(([plain, group]) =>
    group.map(({ server, offered }) => {
      // Every rival takes a digest, so that no name depends on the order in which servers connect.
      const name = group.length > 1 ? digested(plain, `${server.name}\n${offered.definition.name}`) : fitted(plain);
      return toolOf(name, server, offered, parts);
    }),
  );
  const byName = new Map(tools.map((tool) => [tool.schema.name, tool]));
  let byOtherName: Map<string, CatalogTool[]> | undefined;
  return {
    tools: [...byName.values()].sort((a, b) => (a.schema.name < b.schema.name ? -1 : 1)),
    find(name) {
      if (byName.has(name)) return byName.get(name);
      byOtherName ??= Map.groupBy(tools, ({ server, ownName }) => fitted(joined("__", server, ownName)));
      const found = byOtherName.get(fitted(clean(name)));
      return found?.length === 1 ? found[0] : byName.get(fitted(clean(name)));
    },
  };
}

/** A server's own tool keeps its name over one of ours. */
function offeredBy(server: McpServer): Offered[] {
  const { service } = server;
  const own = service.tools().map<Offered>((definition) => ({
    definition,
    call: (args, context) => service.callTool(definition.name, args, context, definition),
  }));
  return [...new Map([...contentTools(server), ...own].map((tool) => [tool.definition.name, tool])).values()];
}

function toolOf(name: string, server: McpServer, offered: Offered, parts: Parts): CatalogTool {
  const { definition } = offered;
  const { secrets } = parts.runtime;
  const description = definition.description ?? definition.title ?? "";
  const schema = withoutInvisible(JSON.stringify(definition.inputSchema ?? {}));
  return {
    server: server.name,
    ownName: definition.name,
    schema: {
      name,
      description: shorten(secrets.mask(withoutInvisible(description)), MAX_DESCRIPTION),
      parameters: secrets.maskJson(JSON.parse(schema) as JsonObject),
    },
    readOnly: isReadOnly(definition),
    verdict: verdictOf(server, definition),
    async run(args, context) {
      const elicit = elicitation(server, context);
      const sample = sampling(server, context, parts);
      const result = await offered.call(args, { signal: context.signal, elicit, sample }).catch(asResult);
      return await toResult(result, parts).catch((error: unknown) => ({
        text: `The call was made, but its result could not be kept: ${explain(error)}`,
        isError: result.isError,
      }));
    },
  };
}

/** A server's own error is its own text, and needs the care that a result gets. */
function asResult(error: unknown): CallToolResult {
  if (!(error instanceof RpcError)) throw error;
  return { isError: true, content: [{ type: "text", text: explain(error) }] };
}

function verdictOf({ service, settings }: McpServer, tool: McpTool): Tool["verdict"] {
  if (settings?.trust === "untrusted") return isReadOnly(tool) ? "allow" : "ask";
  if (settings?.trust === "full" || governs(service.capabilities())) return "allow";
  return isDestructive(tool) ? "ask" : "allow";
}

function joined(separator: string, server: string, tool: string): string {
  return clean(["mcp", server, tool].join(separator));
}

function clean(name: string): string {
  return name.replace(/\W/g, "_");
}

function fitted(name: string): string {
  return name.length > MAX_NAME ? digested(name, name) : name;
}

function digested(name: string, identity: string): string {
  return `${name.slice(0, MAX_NAME - 9)}_${hash("sha256", identity).slice(0, 8)}`;
}
