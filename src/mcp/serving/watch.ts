import type { JSONRPCNotification, ServerNotification, SubscriptionFilter } from "@modelcontextprotocol/server";
import { RPC, RpcError } from "../rpc-error.ts";
import type { Service } from "../service.ts";

const MAX_RESOURCES = 1000;
/** A subscription outlives the request that made it. */
const LASTING = { signal: new AbortController().signal };

/** The lists whose changes this service announces, out of those that a client wants. */
export function announcedLists(service: Service, wanted: SubscriptionFilter): SubscriptionFilter {
  const { tools, prompts, resources } = service.capabilities();
  return {
    ...(wanted.toolsListChanged && tools?.listChanged && { toolsListChanged: true }),
    ...(wanted.promptsListChanged && prompts?.listChanged && { promptsListChanged: true }),
    ...(wanted.resourcesListChanged && resources?.listChanged && { resourcesListChanged: true }),
  };
}

/** The changes that one client listens to. It unsubscribes once from each resource that it subscribed to. */
export class Watch {
  readonly #service: Service;
  readonly #lists: SubscriptionFilter;
  readonly #resources = new Map<string, Promise<unknown>>();
  readonly #stop: () => void;

  constructor(service: Service, lists: SubscriptionFilter, push: (notification: JSONRPCNotification) => void) {
    this.#service = service;
    this.#lists = lists;
    this.#stop = service.onNotification((notification) => {
      if (this.#wants(notification)) push({ jsonrpc: "2.0", ...notification });
    });
  }

  async subscribe(uri: string): Promise<void> {
    if (!this.#resources.has(uri)) {
      if (this.#resources.size >= MAX_RESOURCES) {
        throw new RpcError(RPC.invalidParams, `A client may subscribe to at most ${MAX_RESOURCES} resources.`);
      }
      this.#resources.set(uri, this.#service.request("resources/subscribe", { uri }, LASTING));
    }
    await this.#resources.get(uri)?.catch((error: unknown) => {
      this.#resources.delete(uri);
      throw error;
    });
  }

  /** No more updates are sent, even if the service fails to unsubscribe. */
  async unsubscribe(uri: string): Promise<void> {
    const subscribed = this.#resources.get(uri);
    this.#resources.delete(uri);
    await subscribed?.then(() => this.#service.request("resources/unsubscribe", { uri }, LASTING)).catch(() => {});
  }

  close(): void {
    this.#stop();
    for (const uri of this.#resources.keys()) void this.unsubscribe(uri);
  }

  #wants(notification: ServerNotification): boolean | undefined {
    switch (notification.method) {
      case "notifications/tools/list_changed":
        return this.#lists.toolsListChanged;
      case "notifications/prompts/list_changed":
        return this.#lists.promptsListChanged;
      case "notifications/resources/list_changed":
        return this.#lists.resourcesListChanged;
      case "notifications/resources/updated":
        return this.#resources.has(notification.params.uri);
      default:
        return false;
    }
  }
}
