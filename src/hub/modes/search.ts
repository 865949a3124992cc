import { describeTool, descriptionText } from "../describe.ts";
import type { Hub } from "../hub.ts";
import { resultOf } from "../outcome.ts";
import type { Toolkit } from "../toolkit.ts";
import { objectArgument, searchArguments, textArgument } from "./arguments.ts";
import { integrationsLine, reachOf, type OwnTool } from "./own-tools.ts";

const USUAL_LIMIT = 8;
const TEXT = { type: "string" };
const NUMBER = { type: "integer" };

export function searchTools(hub: Hub, toolkit: Toolkit): OwnTool[] {
  return [search(hub, toolkit), describe(toolkit), call(toolkit)];
}

function search(hub: Hub, toolkit: Toolkit): OwnTool {
  return {
    tool: {
      name: "search",
      description: `Find tools with a few English words, such as "create issue". ${integrationsLine(toolkit)}`,
      inputSchema: {
        type: "object",
        properties: {
          query: TEXT,
          namespace: { ...TEXT, description: "One integration" },
          limit: NUMBER,
          offset: NUMBER,
        },
        required: ["query"],
      },
      annotations: { readOnlyHint: true },
    },
    async run(args) {
      const { items, ...page } = await hub.finder.search(toolkit, searchArguments(args, USUAL_LIMIT));
      const found = items.map(({ path, description }) => `${path}: ${description}`);
      const nothing = found.length === 0 && `No tool matches. Try other words. ${integrationsLine(toolkit)}`;
      const more = page.hasMore && `More from offset ${page.nextOffset}.`;
      return {
        content: [{ type: "text", text: [...found, nothing, more, page.notice].filter(Boolean).join("\n") }],
        structuredContent: { items: items.map(({ path, description }) => ({ path, description })), ...page },
      };
    },
  };
}

function describe(toolkit: Toolkit): OwnTool {
  return {
    tool: {
      name: "describe",
      description: "Show a tool's arguments and result. Use it before the first call.",
      inputSchema: { type: "object", properties: { path: TEXT }, required: ["path"] },
      annotations: { readOnlyHint: true },
    },
    async run(args) {
      const path = textArgument(args, "path");
      const member = toolkit.find(path);
      if (!member) return resultOf(toolkit.notFound(path));
      const described = await describeTool(toolkit, member);
      return { content: [{ type: "text", text: descriptionText(described) }], structuredContent: { ...described } };
    },
  };
}

function call(toolkit: Toolkit): OwnTool {
  return {
    tool: {
      name: "call",
      description: "Call a tool by its path.",
      inputSchema: {
        type: "object",
        properties: { path: TEXT, arguments: { type: "object", additionalProperties: true } },
        required: ["path"],
      },
      annotations: reachOf(toolkit),
    },
    async run(args, caller, context) {
      const path = textArgument(args, "path");
      return resultOf(await toolkit.call(path, objectArgument(args, "arguments"), caller, context));
    },
  };
}
