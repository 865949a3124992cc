// The tools of MCP servers, as the model sees them.
import type { Config } from "../../config/load.ts";
import type { Models, ToolSchema } from "../../model/types.ts";
import { explain } from "../../runtime/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { estimateTokens, shorten } from "../../runtime/text.ts";
import type { Embeddings } from "../../search/embeddings.ts";
import type { Toolbox } from "../tool.ts";
import { catalogOf, offerOf, type McpServer } from "./mcp-catalog.ts";
import { readResultTool } from "./mcp-long-results.ts";
import { onDemand } from "./mcp-on-demand.ts";

export interface McpToolboxOptions {
  runtime: Runtime;
  models: Models;
  config: () => Config;
  servers: () => readonly McpServer[];
  /** Waits for the servers that have never been listed. */
  ready?: () => Promise<void>;
  embeddings?: Embeddings;
}

/** Providers take at most 128 tools, the built-in ones included. */
const MAX_DIRECT_TOOLS = 100;
/** The most of a model's window that schemas may fill. */
const WINDOW_SHARE = 0.25;

export function mcpToolbox(options: McpToolboxOptions): Toolbox {
  const { runtime, models, config, servers } = options;
  let contextLength = Infinity;
  let last: { inputs: unknown[]; toolbox: Toolbox } | undefined;

  function current(): Toolbox {
    const { enabled, threshold_tokens } = config().tools.tool_search;
    const budget = { on: 0, off: Infinity, auto: Math.min(threshold_tokens, contextLength * WINDOW_SHARE) }[enabled];
    const now = servers();
    const inputs = [budget, ...now.flatMap(offerOf)];
    if (last?.inputs.length !== inputs.length || last.inputs.some((input, index) => input !== inputs[index])) {
      last = { inputs, toolbox: build(now, budget) };
    }
    return last.toolbox;
  }

  function build(now: readonly McpServer[], budget: number): Toolbox {
    const catalog = catalogOf(now, { runtime, models });
    const direct: Toolbox = {
      schemas: () => catalog.tools.map(({ schema }) => schema),
      resolve(name, args) {
        const tool = catalog.find(name);
        return tool && { tool, args };
      },
    };
    const offered = fits(direct.schemas(), budget) ? direct : onDemand(catalog, options.embeddings);
    const reader = readResultTool({ runtime, models });
    const schemas = catalog.tools.length > 0 ? [...offered.schemas(), reader.schema] : [];
    return {
      schemas: () => schemas,
      resolve: (name, args) => (name === reader.schema.name ? { tool: reader, args } : offered.resolve(name, args)),
    };
  }

  return {
    async ready() {
      await options.ready?.();
      if (servers().every(({ service }) => service.tools().length === 0)) return;
      // With no model to ask, the turn itself says so.
      contextLength = (await models.facts().catch(() => undefined))?.contextLength ?? contextLength;
    },
    schemas: () => current().schemas(),
    resolve: (name, args) => current().resolve(name, args),
    note() {
      const lines = servers().flatMap(({ name, problem }) =>
        problem ? [`The MCP server ${name} is not available now: ${shorten(firstLine(explain(problem)), 200)}`] : [],
      );
      return lines.length > 0 ? runtime.secrets.mask(lines.join("\n")) : undefined;
    },
  };
}

function fits(schemas: readonly ToolSchema[], budget: number): boolean {
  if (budget === Infinity) return true;
  return schemas.length <= MAX_DIRECT_TOOLS && estimateTokens(JSON.stringify(schemas)) <= budget;
}

/** What follows it is the server's own output, which is for the owner. */
function firstLine(text: string): string {
  return text.split("\n", 1)[0] ?? "";
}
