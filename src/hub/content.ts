// The resources and prompts of MCP integrations, as a toolkit passes them on. Patterns and rules know them as
// `<integration>.@resources` and `<integration>.@prompts`, which are read-only and exposed only where they are allowed.
import type {
  CompleteRequestParams,
  Prompt,
  ServerCapabilities,
  ServerNotification,
} from "@modelcontextprotocol/client";
import { withApprovalsUnder } from "../mcp/governance.ts";
import { RPC, RpcError } from "../mcp/rpc-error.ts";
import type { CallContext, ContentMethod } from "../mcp/service.ts";
import { codeOf } from "../runtime/errors.ts";
import type { JsonObject } from "../runtime/json.ts";
import { maskContext, maskError } from "./call.ts";
import type { Caller } from "./caller.ts";
import { atOwnerOf, ContentSource, type Lists } from "./content-source.ts";
import type { Hub } from "./hub.ts";
import type { Integration } from "./integration.ts";
import { directNames } from "./modes/direct-names.ts";
import type { Toolkit } from "./toolkit.ts";

type Kind = "resources" | "prompts";

/** One client's request. */
export interface ContentRequest {
  method: ContentMethod;
  params: JsonObject;
  caller: Caller;
  context: CallContext;
}

interface NamedPrompt {
  path: string;
  integration: string;
  name: string;
  prompt: Prompt;
  source: ContentSource;
}

export class Content {
  readonly #hub: Hub;
  readonly #toolkit: Toolkit;
  /** Where each URI was subscribed to, and by how many of this toolkit's clients. */
  readonly #subscribed = new Map<string, { source: ContentSource; count: number }>();

  constructor(hub: Hub, toolkit: Toolkit) {
    this.#hub = hub;
    this.#toolkit = toolkit;
  }

  capabilities(): ServerCapabilities {
    const resources = this.#exposed("resources").map((integration) => integration.about().capabilities);
    const prompts = this.#exposed("prompts").map((integration) => integration.about().capabilities);
    const subscribe = resources.some((offer) => offer?.resources?.subscribe);
    return {
      ...(resources.length > 0 && { resources: { listChanged: true, subscribe } }),
      ...(prompts.length > 0 && { prompts: { listChanged: true } }),
      ...([...resources, ...prompts].some((offer) => offer?.completions) && { completions: {} }),
    };
  }

  /** Tells of changes in what is exposed, whether they are the toolkit's or a server's. */
  follow(notify: (notification: ServerNotification) => void): void {
    for (const topic of ["catalog", "secrets"]) this.#hub.store.changes.on(topic, () => this.#keepSubscriptions());
    for (const kind of ["resources", "prompts"] as const) {
      const names = (): string[] => this.#exposed(kind).map(({ name }) => name);
      let exposed = names();
      this.#toolkit.onChange(() => {
        const before = exposed;
        exposed = names();
        if (exposed.join() !== before.join()) notify({ method: `notifications/${kind}/list_changed` });
      });
      this.#hub.catalog.onNotification((integration, notification) => {
        if (!notification.method.startsWith(`notifications/${kind}/`) || !exposed.includes(integration)) return;
        if (notification.method !== "notifications/resources/updated")
          return notify({ method: `notifications/${kind}/list_changed` });
        const { uri } = notification.params;
        if (this.#subscribed.get(uri)?.source.name === integration)
          notify({ method: notification.method, params: { uri } });
      });
    }
  }

  async request(request: ContentRequest): Promise<JsonObject> {
    const { secrets } = this.#hub.runtime;
    try {
      return secrets.maskJson(await this.#answer({ ...request, context: maskContext(secrets, request.context) }));
    } catch (error) {
      throw maskError(secrets, error);
    }
  }

  async #answer(request: ContentRequest): Promise<JsonObject> {
    const { method, params } = request;
    switch (method) {
      case "resources/list": {
        const all = (await this.#refreshed("resources", "resources")).flatMap(({ lists }) => lists.resources);
        return { resources: [...Map.groupBy(all, ({ uri }) => uri).values()].map(([first]) => first) };
      }
      case "resources/templates/list": {
        const sources = await this.#refreshed("resources", "resourceTemplates");
        return { resourceTemplates: sources.flatMap(({ lists }) => lists.resourceTemplates) };
      }
      case "prompts/list":
        await this.#refreshed("prompts", "prompts");
        return { prompts: [...this.#prompts()].map(([name, { prompt }]) => ({ ...prompt, name })) };
      case "resources/read":
        return await this.#atOwner(params.uri as string, (source) => this.#forward(source, "resources", request));
      case "resources/subscribe":
        return await this.#subscribe(params.uri as string, request);
      case "resources/unsubscribe":
        return await this.#unsubscribe(params.uri as string);
      case "prompts/get": {
        const { source, name } = await this.#promptNamed(params.name as string);
        return await this.#forward(source, "prompts", { ...request, params: { ...params, name } });
      }
      case "completion/complete":
        return await this.#complete(request).catch((error: unknown) => {
          // The toolkit offers completions as soon as one of its servers does.
          if (error instanceof RpcError && error.number === RPC.methodNotFound) return { completion: { values: [] } };
          throw error;
        });
    }
  }

  async #complete(request: ContentRequest): Promise<JsonObject> {
    const { ref } = request.params as CompleteRequestParams;
    if (ref.type === "ref/resource") {
      return await this.#atOwner(ref.uri, (source) => this.#forward(source, "resources", request));
    }
    const { source, name } = await this.#promptNamed(ref.name);
    return await this.#forward(source, "prompts", { ...request, params: { ...request.params, ref: { ...ref, name } } });
  }

  async #subscribe(uri: string, request: ContentRequest): Promise<JsonObject> {
    const subscribe = async (source: ContentSource): Promise<JsonObject> => {
      await this.#audited(source, "resources", request, () => source.subscribe(uri, request.context));
      this.#subscribed.set(uri, { source, count: (this.#subscribed.get(uri)?.count ?? 0) + 1 });
      return {};
    };
    const known = this.#subscribed.get(uri)?.source;
    return await (known && this.#sources("resources").includes(known)
      ? subscribe(known)
      : this.#atOwner(uri, subscribe));
  }

  /** A connection that a change has closed would otherwise stay closed until its next use. */
  #keepSubscriptions(): void {
    const subscribed = new Set(this.#subscribed.values().map(({ source }) => source));
    void Promise.allSettled(
      this.#sources("resources").flatMap((source) => (subscribed.has(source) ? [source.server()] : [])),
    );
  }

  async #unsubscribe(uri: string): Promise<JsonObject> {
    const subscription = this.#subscribed.get(uri);
    if (subscription && --subscription.count === 0) this.#subscribed.delete(uri);
    await subscription?.source.unsubscribe(uri);
    return {};
  }

  #atOwner(uri: string, work: (source: ContentSource) => Promise<JsonObject>): Promise<JsonObject> {
    return atOwnerOf(uri, () => this.#sources("resources"), work);
  }

  async #promptNamed(name: string): Promise<NamedPrompt> {
    if (!this.#prompts().has(name)) await this.#refreshed("prompts", "prompts");
    const prompt = this.#prompts().get(name);
    if (!prompt) throw new RpcError(RPC.invalidParams, `The toolkit ${this.#toolkit.name} has no prompt ${name}.`);
    return prompt;
  }

  /** Prompts are named as tools are. */
  #prompts(): Map<string, NamedPrompt> {
    const all = this.#sources("prompts").flatMap((source) =>
      source.lists.prompts.map((prompt) => {
        const { name } = prompt;
        return { path: `${source.name}.${name}`, integration: source.name, name, prompt, source };
      }),
    );
    return directNames(all, this.#toolkit.settings.prefix);
  }

  #forward(source: ContentSource, kind: Kind, request: ContentRequest): Promise<JsonObject> {
    const { method, params } = request;
    const context = withApprovalsUnder(source.name, request.context);
    return this.#audited(source, kind, request, async () => (await source.server()).request(method, params, context));
  }

  async #audited<T>(source: ContentSource, kind: Kind, request: ContentRequest, work: () => Promise<T>): Promise<T> {
    const { audit } = this.#hub;
    const { caller, method, params, context } = request;
    const use = { caller, toolkit: this.#toolkit.name, path: `${source.name}.@${kind}` };
    const entry = audit.begin({
      ...use,
      event: "call",
      verdict: "allow",
      outcome: "ok",
      arguments: params,
      detail: method,
    });
    const started = performance.now();
    try {
      return await work();
    } catch (error) {
      entry.outcome = context.signal.aborted ? "cancelled" : (codeOf(error) ?? "error");
      throw error;
    } finally {
      entry.durationMs = performance.now() - started;
      audit.save(entry);
    }
  }

  async #refreshed(kind: Kind, list: keyof Lists): Promise<ContentSource[]> {
    await Promise.all(this.#sources(kind).map((source) => source.refresh(list)));
    return this.#sources(kind);
  }

  #sources(kind: Kind): ContentSource[] {
    return this.#exposed(kind).map((integration) => ContentSource.of(integration, this.#hub.runtime.log));
  }

  #exposed(kind: Kind): Integration[] {
    return [...this.#hub.catalog.integrations.values()].filter(
      (integration) =>
        integration.kind === "mcp" &&
        this.#toolkit.verdict(`${integration.name}.@${kind}`, { readOnly: true }) === "allow" &&
        integration.about().capabilities?.[kind],
    );
  }
}
