// What a server offers, read whole and made safe to rely on.
import type { ServerCapabilities } from "@modelcontextprotocol/client";
import type { McpServerSettings } from "../../config/mcp-servers.ts";
import type { JsonObject } from "../../runtime/json.ts";
import type { Log } from "../../runtime/log.ts";
import { globMatcher } from "../../runtime/text.ts";
import { RPC, RpcError } from "../rpc-error.ts";
import type { Tool } from "../service.ts";
import { hasValidHeaders } from "../request-headers.ts";
import { ListedPrompt, ListedResource, ListedTemplate, ListedTool } from "./list-items.ts";
import type { Session } from "./session.ts";

const MAX_PAGES = 1000;

/** For each list, the field of a page that holds its items, the field that tells one from another, and their shape. */
const LISTS = {
  "tools/list": ["tools", "name", ListedTool],
  "prompts/list": ["prompts", "name", ListedPrompt],
  "resources/list": ["resources", "uri", ListedResource],
  "resources/templates/list": ["resourceTemplates", "uriTemplate", ListedTemplate],
} as const;

/** A server's whole offer, before `include` and `exclude`. It is plain JSON. */
export interface Listing {
  capabilities: ServerCapabilities;
  tools: Tool[];
}

export function isList(method: string): method is keyof typeof LISTS {
  return Object.hasOwn(LISTS, method);
}

/** Follows cursors until one repeats, and keeps the first item of each name. */
export async function readPages(
  method: keyof typeof LISTS,
  readPage: (params: JsonObject) => Promise<JsonObject>,
  log: Log,
): Promise<Record<string, JsonObject[]>> {
  const [field, identity, shape] = LISTS[method];
  const items = new Map<unknown, JsonObject>();
  const cursors = new Set<unknown>();
  let cursor: unknown;
  do {
    cursors.add(cursor);
    const page = await readPage(cursor === undefined ? {} : { cursor });
    for (const given of Array.isArray(page[field]) ? page[field] : []) {
      const item: JsonObject | undefined = shape.safeParse(given).data;
      if (item && !items.has(item[identity])) items.set(item[identity], item);
    }
    cursor = page.nextCursor ?? undefined;
  } while (!cursors.has(cursor) && cursors.size < MAX_PAGES);
  if (!cursors.has(cursor)) log.warn({ method, pages: MAX_PAGES }, "An MCP server's list does not end, and was cut.");
  return { [field]: [...items.values()] };
}

/** Always makes a round trip, so it also shows that the server is alive. */
export async function readListing(session: Session, log: Log): Promise<Listing> {
  const { capabilities } = session;
  // Some servers have tools without declaring them, so each is asked.
  const page = await readPages("tools/list", (params) => session.inquire("tools/list", params), log).catch(
    (error: unknown) => {
      if (error instanceof RpcError && (!capabilities.tools || error.number === RPC.methodNotFound))
        return { tools: [] };
      throw error;
    },
  );
  const mirrorsArguments = session.isStateless && session.transport.hasStreams;
  const tools = (page.tools as Tool[]).filter((tool) => {
    if (!mirrorsArguments || hasValidHeaders(tool)) return true;
    log.warn({ tool: tool.name }, "An MCP tool was left out, as its definition breaks the protocol.");
    return false;
  });
  return { capabilities, tools };
}

/** With `include` set, `exclude` does not count. */
export function toolFilter({ include, exclude }: McpServerSettings["tools"]): (name: string) => boolean {
  const patterns = (include ?? exclude).map(globMatcher);
  return (name) => patterns.some((matches) => matches(name)) === (include !== undefined);
}

/** The listing as the server's settings let it through. */
export function offered(listing: Listing, settings: McpServerSettings["tools"]): Listing {
  const admits = toolFilter(settings);
  const capabilities = { ...listing.capabilities };
  if (!settings.resources) delete capabilities.resources;
  if (!settings.prompts) delete capabilities.prompts;
  return { capabilities, tools: listing.tools.filter(({ name }) => admits(name)) };
}
