import type { Prompt, Resource, ResourceTemplateType } from "@modelcontextprotocol/client";
import { RPC, RpcError } from "../mcp/rpc-error.ts";
import type { CallContext, Service } from "../mcp/service.ts";
import type { Log } from "../runtime/log.ts";
import { within } from "../runtime/time.ts";
import type { Integration } from "./integration.ts";

/** How long a listing waits for a server before it takes that server's last list. */
const LIST_WAIT_MS = 3000;
/** A list is shared by all who wait for it, so none of them may cancel it. */
const SHARED: CallContext = { signal: new AbortController().signal };

export interface Lists {
  resources: Resource[];
  resourceTemplates: ResourceTemplateType[];
  prompts: Prompt[];
}

const METHODS = {
  resources: "resources/list",
  resourceTemplates: "resources/templates/list",
  prompts: "prompts/list",
} as const;

const sources = new WeakMap<Integration, ContentSource>();

/** The resources and prompts of one MCP integration, for all the toolkits that expose them. */
export class ContentSource {
  readonly name: string;
  /** As last heard. */
  readonly lists: Lists = { resources: [], resourceTemplates: [], prompts: [] };
  readonly #integration: Integration;
  readonly #log: Log;
  readonly #refreshing = new Map<keyof Lists, Promise<unknown>>();
  /** How many clients subscribe to each URI. */
  readonly #subscribers = new Map<string, number>();
  #server: Service | undefined;

  static of(integration: Integration, log: Log): ContentSource {
    const source = sources.get(integration) ?? new ContentSource(integration, log);
    sources.set(integration, source);
    return source;
  }

  private constructor(integration: Integration, log: Log) {
    this.name = integration.name;
    this.#integration = integration;
    this.#log = log;
  }

  /** The connection. One that replaces another, as after a change of its settings, takes over the subscriptions. */
  async server(): Promise<Service> {
    const server = (await this.#integration.source()).server as Service;
    if (server !== this.#server) {
      this.#server = server;
      await Promise.allSettled(
        this.#subscribers.keys().map((uri) => server.request("resources/subscribe", { uri }, SHARED)),
      );
    }
    return server;
  }

  /** Never fails. A server that hangs delays one listing, and no other while it hangs. */
  async refresh(kind: keyof Lists): Promise<void> {
    if (!this.#refreshing.has(kind)) {
      const read = this.#read(kind).finally(() => this.#refreshing.delete(kind));
      this.#refreshing.set(kind, within(LIST_WAIT_MS, read));
    }
    await this.#refreshing.get(kind);
  }

  /** Whether a URI is listed here (2), fits the fixed start of a template here (1), or neither (0). */
  claimOn(uri: string): number {
    if (this.lists.resources.some((resource) => resource.uri === uri)) return 2;
    const starts = this.lists.resourceTemplates.map(({ uriTemplate }) => uriTemplate.split("{", 1)[0]);
    return starts.some((start) => start && uri.startsWith(start)) ? 1 : 0;
  }

  async subscribe(uri: string, context: CallContext): Promise<void> {
    await (await this.server()).request("resources/subscribe", { uri }, context);
    this.#subscribers.set(uri, (this.#subscribers.get(uri) ?? 0) + 1);
  }

  /** The server hears of it when the last subscriber has left. */
  async unsubscribe(uri: string): Promise<void> {
    const left = (this.#subscribers.get(uri) ?? 0) - 1;
    if (left > 0) this.#subscribers.set(uri, left);
    else if (this.#subscribers.delete(uri))
      await (await this.server()).request("resources/unsubscribe", { uri }, SHARED);
  }

  async #read(kind: keyof Lists): Promise<void> {
    try {
      const answer: Partial<Lists> = await (await this.server()).request(METHODS[kind], {}, SHARED);
      Object.assign(this.lists, { [kind]: answer[kind] ?? [] });
    } catch (error) {
      this.#log.debug({ integration: this.name, error }, `Its ${kind} could not be listed.`);
    }
  }
}

/**
 * Does some work on the first source that lists a URI. One that none lists, as with many links in tool results, is tried
 * on each in turn. `exposed` is asked again after a wait, during which the rules may have changed.
 */
export async function atOwnerOf<T>(
  uri: string,
  exposed: () => ContentSource[],
  work: (source: ContentSource) => Promise<T>,
): Promise<T> {
  let sources = exposed();
  if (sources.length > 1 && !sources.some((source) => source.claimOn(uri) === 2)) {
    await Promise.all(sources.flatMap((source) => [source.refresh("resources"), source.refresh("resourceTemplates")]));
    sources = exposed();
  }
  const [best] = sources.toSorted((a, b) => b.claimOn(uri) - a.claimOn(uri));
  if (best && (sources.length === 1 || best.claimOn(uri) > 0)) return await work(best);

  let outage: unknown;
  for (const source of sources) {
    try {
      return await work(source);
    } catch (error) {
      if (!(error instanceof RpcError)) outage ??= error;
    }
  }
  throw outage ?? new RpcError(RPC.invalidParams, `This toolkit has no resource ${uri}.`, { uri });
}
