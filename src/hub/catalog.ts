import type { ServerNotification } from "@modelcontextprotocol/client";
import { readGovernance, type Governance } from "./governance.ts";
import { Integration, type IntegrationParts, type ToolEntry } from "./integration.ts";
import { integrationOf, readingsOf } from "./paths.ts";

type NotificationListener = IntegrationParts["notify"];

/** The integrations, toolkits and rules in memory. It follows each change that is announced as `catalog`. */
export class Catalog {
  readonly #parts: IntegrationParts;
  readonly #changeListeners = new Set<() => void>();
  readonly #notificationListeners = new Set<NotificationListener>();
  #integrations = new Map<string, Integration>();
  /** Those whose connection is still closing. */
  readonly #removed = new Set<Integration>();
  #governance: Governance;
  #stamp = "";
  #version = 0;
  #loading: Promise<void> = Promise.resolve();

  static async open(parts: Omit<IntegrationParts, "notify">): Promise<Catalog> {
    const catalog = new Catalog(parts, await readGovernance(parts.store.db));
    parts.store.changes.on("catalog", () => catalog.#reload());
    parts.store.changes.on("secrets", () => catalog.#followSecrets());
    await catalog.#reload();
    return catalog;
  }

  private constructor(parts: Omit<IntegrationParts, "notify">, governance: Governance) {
    this.#parts = { ...parts, notify: (name, notification) => this.#notify(name, notification) };
    this.#governance = governance;
  }

  /** By name, in the order of their names. */
  get integrations(): ReadonlyMap<string, Integration> {
    return this.#integrations;
  }

  get governance(): Readonly<Governance> {
    return this.#governance;
  }

  /** Grows with each change of tools, toolkits or rules. */
  get version(): number {
    return this.#version;
  }

  /** A tool, by its path or by Executor's, whichever toolkits hold it. */
  find(typed: string): { entry: ToolEntry; source: Integration } | undefined {
    for (const path of readingsOf(typed)) {
      const source = this.#integrations.get(integrationOf(path));
      const entry = source?.find(path.slice(source.name.length + 1));
      if (source && entry) return { entry, source };
    }
    return undefined;
  }

  /** Returns a function that stops listening. */
  onChange(listener: () => void): () => void {
    this.#changeListeners.add(listener);
    return () => void this.#changeListeners.delete(listener);
  }

  /** What connected MCP servers notify. Returns a function that stops listening. */
  onNotification(listener: NotificationListener): () => void {
    this.#notificationListeners.add(listener);
    return () => void this.#notificationListeners.delete(listener);
  }

  async close(): Promise<void> {
    const integrations = [...this.#integrations.values(), ...this.#removed];
    await Promise.all(integrations.map((integration) => integration.close()));
  }

  #notify(name: string, notification: ServerNotification): void {
    for (const listener of this.#notificationListeners) listener(name, notification);
  }

  async #followSecrets(): Promise<void> {
    await this.#parts.vault.registerSecrets();
    for (const integration of this.#integrations.values()) await integration.followSecrets();
  }

  /** One load at a time, so that an older state never replaces a newer one. */
  #reload(): Promise<void> {
    this.#loading = this.#loading.catch(() => {}).then(() => this.#load());
    return this.#loading;
  }

  async #load(): Promise<void> {
    const { db } = this.#parts.store;
    // In this order, new tools are never seen under old rules.
    const rows = await db
      .selectFrom("integrations")
      .select(["name", "kind", "definition", "applied", "revision", "indexed_at", "fault", "about", "listing"])
      .orderBy("name")
      .execute();
    this.#governance = await readGovernance(db);

    const old = this.#integrations;
    this.#integrations = new Map(rows.map((row) => [row.name, old.get(row.name) ?? new Integration(this.#parts, row)]));
    for (const row of rows) old.get(row.name)?.update(row);
    for (const [name, integration] of old) {
      if (this.#integrations.has(name)) continue;
      this.#removed.add(integration);
      void integration.close().then(() => this.#removed.delete(integration));
    }

    const stamp = JSON.stringify([this.#governance, rows.map((row) => [row.name, row.revision, row.definition])]);
    if (stamp === this.#stamp) return;
    this.#stamp = stamp;
    this.#version++;
    for (const listener of this.#changeListeners) listener();
  }
}
