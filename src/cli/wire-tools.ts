import type { Toolbox } from "../agent/tool.ts";
import { withTools } from "../agent/toolbox.ts";
import type { McpServer } from "../agent/tools/mcp-catalog.ts";
import { mcpToolbox } from "../agent/tools/mcp.ts";
import { hasServer, hasToolset, type Limits } from "../agent/toolsets.ts";
import type { Feature, FeatureParts } from "../gateway/feature.ts";
import type { Connections } from "../mcp/client/connections.ts";
import type { Service } from "../mcp/service.ts";
import type { Embeddings } from "../search/embeddings.ts";

export interface ToolSources {
  features: Feature[];
  connections: Connections;
  hub?: Service;
  embeddings: Embeddings | undefined;
  discoverySeconds: number;
}

/** Gives each platform the built-in tools and the MCP servers that the settings allow it. */
export function toolboxes(
  { runtime, models, config }: FeatureParts,
  sources: ToolSources,
): (platform: string, limits?: Limits) => Toolbox {
  const { features, connections, hub, embeddings, discoverySeconds } = sources;
  const toolsets = features.flatMap((feature) => Object.entries(feature.toolsets ?? {}));
  const made = new Map<string, Toolbox>();

  function allServers(): McpServer[] {
    const connected = connections
      .all()
      .map((each) => ({ name: each.name, service: each, settings: each.settings, problem: each.problem }));
    return hub && !config().mcp_servers.hub ? [{ name: "hub", service: hub }, ...connected] : connected;
  }

  function make(platform: string, limits: Limits | undefined): Toolbox {
    const mcp = mcpToolbox({
      runtime,
      models,
      config,
      embeddings,
      ready: () => connections.whenListed((config().mcp_discovery_timeout ?? discoverySeconds) * 1000),
      servers: () => allServers().filter(({ name }) => hasServer(config(), platform, name, limits)),
    });
    return withTools(
      () => toolsets.flatMap(([name, tools]) => (hasToolset(config(), platform, name, limits) ? tools() : [])),
      mcp,
    );
  }

  return (platform, limits) => {
    const key = limits ? JSON.stringify([platform, limits]) : platform;
    const toolbox = made.get(key) ?? make(platform, limits);
    made.set(key, toolbox);
    return toolbox;
  };
}
