import type { ServerNotification } from "@modelcontextprotocol/client";
import type { SelectQueryBuilder } from "kysely";
import { TalariaError } from "../runtime/errors.ts";
import type { JsonObject } from "../runtime/json.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Audit } from "./audit.ts";
import { fillFromVault } from "./placeholders.ts";
import type { PlacedRule, Policy } from "./policy.ts";
import { presetPolicy } from "./presets/stamp.ts";
import type { HubStore, HubTables } from "./schema.ts";
import type { About, Kind, Source, ToolDefinition } from "./sources/source.ts";
import type { Vault } from "./vault.ts";

/** A tool in the stored listing: its name, whether it is read-only, its size, and its other name. */
export type ToolLine = [name: string, readOnly: 0 | 1, size: number, alias?: string];

/** A tool as the catalog keeps it in memory. Its description and schemas are read when they are needed. */
export interface ToolEntry {
  path: string;
  integration: string;
  name: string;
  /** The name that Executor gives it, where that differs. */
  alias?: string;
  readOnly: boolean;
  /** The characters that it adds to a `direct` listing, without the shared schemas that it refers to. */
  size: number;
}

export interface IntegrationParts {
  runtime: Runtime;
  store: HubStore;
  vault: Vault;
  audit: Audit;
  notify: (integration: string, notification: ServerNotification) => void;
}

export type IntegrationRow = Omit<HubTables["integrations"], "shared_schemas">;

/** What is read on demand of one revision of the tools. */
interface Cache {
  entries?: ToolEntry[];
  byName?: Map<string, ToolEntry>;
  definitions: Map<string, ToolDefinition>;
  sharedSchemas?: Promise<JsonObject | undefined>;
}

interface Opened {
  source: Source;
  /** The definition that it was opened with, as JSON. */
  filled: string;
}

/** One integration: its last known tools, and the way to its upstream, which is opened on first use. */
export class Integration {
  readonly #parts: IntegrationParts;
  #row: IntegrationRow;
  #cache: Cache = { definitions: new Map() };
  #presetPolicy: Policy | undefined;
  #open: Promise<Opened> | undefined;
  readonly #retiring = new Set<Promise<Opened>>();
  #isClosed = false;

  constructor(parts: IntegrationParts, row: IntegrationRow) {
    this.#parts = parts;
    this.#row = row;
  }

  get row(): Readonly<IntegrationRow> {
    return this.#row;
  }

  get name(): string {
    return this.#row.name;
  }

  get kind(): Kind {
    return this.#row.kind;
  }

  /** Whether its source has been opened. */
  get isOpen(): boolean {
    return this.#open !== undefined;
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** As written, with placeholders. */
  definition(): JsonObject {
    return JSON.parse(this.#row.definition) as JsonObject;
  }

  /** With the vault's values. Throws `connection_value_missing`. */
  filledDefinition(): Promise<JsonObject> {
    return fillFromVault(this.name, this.definition(), this.#parts.vault);
  }

  /** The rules of its preset that name a tool. */
  presetRules(paths: readonly string[]): PlacedRule[] {
    return (this.#presetPolicy ??= presetPolicy(this.name, this.definition())).rulesFor(paths);
  }

  about(): About {
    return JSON.parse(this.#row.about ?? "{}") as About;
  }

  tools(): readonly ToolEntry[] {
    return (this.#cache.entries ??= entriesOf(this.#row));
  }

  find(name: string): ToolEntry | undefined {
    return (this.#cache.byName ??= byName(this.tools())).get(name);
  }

  async toolDefinition(name: string): Promise<ToolDefinition> {
    const { definitions } = this.#cache;
    const known = definitions.get(name);
    if (known) return known;
    const row = await this.#toolRows().select("definition").where("name", "=", name).executeTakeFirst();
    if (!row) throw new TalariaError("tool_not_found", `${this.name} no longer has the tool ${name}.`);
    const definition = JSON.parse(row.definition) as ToolDefinition;
    definitions.set(name, definition);
    return definition;
  }

  /** Every definition, read afresh and not kept. */
  async toolDefinitions(): Promise<ToolDefinition[]> {
    const rows = await this.#toolRows().select(["name", "definition"]).execute();
    const texts = new Map(rows.map((row) => [row.name, row.definition]));
    return this.tools().flatMap(({ name }) => JSON.parse(texts.get(name) ?? "[]") as ToolDefinition);
  }

  async descriptions(): Promise<Map<string, string>> {
    const rows = await this.#toolRows().select(["name", "description"]).execute();
    return new Map(rows.map((row) => [row.name, row.description]));
  }

  sharedSchemas(): Promise<JsonObject | undefined> {
    return (this.#cache.sharedSchemas ??= this.#parts.store.db
      .selectFrom("integrations")
      .select("shared_schemas")
      .where("name", "=", this.name)
      .executeTakeFirst()
      .then((row) => (row?.shared_schemas ? (JSON.parse(row.shared_schemas) as JsonObject) : undefined)));
  }

  /** One source serves every call. A failure to open it is not kept. */
  async source(): Promise<Source> {
    const open = (this.#open ??= this.#openSource());
    try {
      return (await open).source;
    } catch (error) {
      if (this.#open === open) this.#open = undefined;
      throw error;
    }
  }

  /** Takes the stored state. The source is closed only if what it was opened with has changed. */
  update(row: IntegrationRow): void {
    const old = this.#row;
    this.#row = row;
    if (row.definition !== old.definition) this.#presetPolicy = undefined;
    if (row.revision !== old.revision) this.#cache = { definitions: new Map() };
    if (row.definition !== old.definition || (row.kind !== "mcp" && row.about !== old.about)) this.#retire();
  }

  async followSecrets(): Promise<void> {
    const open = await this.#open?.catch(() => undefined);
    const filled = open && (await this.filledDefinition().catch(() => undefined));
    if (open && JSON.stringify(filled) !== open.filled) this.#retire();
  }

  /** Ends its connection and its calls for good. */
  async close(): Promise<void> {
    this.#isClosed = true;
    const opened = [...this.#retiring, ...(this.#open ? [this.#open] : [])];
    await Promise.allSettled(opened.map(async (open) => (await open).source.close({ finishCalls: false })));
  }

  /** The next use opens another source, while the calls under way end on the old one. */
  #retire(): void {
    const open = this.#open;
    this.#open = undefined;
    if (!open) return;
    this.#retiring.add(open);
    void open
      .then(({ source }) => source.close({ finishCalls: true }))
      .catch(() => {})
      .finally(() => this.#retiring.delete(open));
  }

  async #openSource(): Promise<Opened> {
    if (this.#isClosed) throw new TalariaError("unavailable", `${this.name} was removed, or the hub is stopping.`);
    const filled = await this.filledDefinition();
    const { openSource } = await import("./sources/open.ts");
    return { source: await openSource(this.#parts, this, filled), filled: JSON.stringify(filled) };
  }

  #toolRows(): SelectQueryBuilder<HubTables, "tools", object> {
    return this.#parts.store.db.selectFrom("tools").where("integration", "=", this.name);
  }
}

function entriesOf({ name: integration, listing }: IntegrationRow): ToolEntry[] {
  return (JSON.parse(listing ?? "[]") as ToolLine[]).map(([name, readOnly, size, alias]) => ({
    path: `${integration}.${name}`,
    integration,
    name,
    alias,
    readOnly: readOnly === 1,
    size,
  }));
}

/** A tool's own name wins over another's alias. */
function byName(entries: readonly ToolEntry[]): Map<string, ToolEntry> {
  const names = new Map<string, ToolEntry>();
  for (const entry of entries) names.set(entry.alias ?? entry.name, entry);
  for (const entry of entries) names.set(entry.name, entry);
  return names;
}
