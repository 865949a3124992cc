// Search in a toolkit. Each toolkit has an index of its own visible tools, so no other can be found or sway a score.
import type { Runtime } from "../runtime/runtime.ts";
import { shorten } from "../runtime/text.ts";
import type { Embeddings } from "../search/embeddings.ts";
import { outlineOf, type Searchable } from "../search/fields.ts";
import type { ToolSearch } from "../search/search.ts";
import { readingsOf } from "./paths.ts";
import type { Member, Toolkit } from "./toolkit.ts";

const MAX_DESCRIPTION = 160;

export interface SearchRequest {
  /** Without one, the tools are listed by path. */
  query: string;
  /** An integration, or a longer start of paths such as `github.issues`. */
  namespace?: string;
  limit: number;
  offset: number;
}

export interface Item {
  path: string;
  name: string;
  integration: string;
  description: string;
  score: number;
}

export interface Page<Entry> {
  items: Entry[];
  total: number;
  hasMore: boolean;
  nextOffset: number | null;
  notice?: string;
}

type Entry = Searchable & { path: string; group: string; description: string };

interface Index {
  entries: Entry[];
  search: ToolSearch<Entry>;
}

export class Finder {
  readonly #runtime: Runtime;
  /** By a toolkit's list of tools, which is another array after each change. */
  readonly #indexes = new WeakMap<readonly Member[], Promise<Index>>();
  #embeddings: Promise<Embeddings | undefined> | undefined;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  async search(toolkit: Toolkit, { query, namespace, limit, offset }: SearchRequest): Promise<Page<Item>> {
    const { entries, search } = await this.#indexOf(toolkit);
    const only = namespace ? inNamespace(namespace) : undefined;
    if (query.trim() === "") {
      const listed = only ? entries.filter(only) : entries;
      const items = listed.slice(offset, offset + limit).map((tool) => itemOf({ tool, score: 0 }));
      return pageOf(items, offset, listed.length);
    }
    const { hits, total, notice } = await search.search(query, { limit, offset, only });
    return { ...pageOf(hits.map(itemOf), offset, total), ...(notice && { notice }) };
  }

  async isHybrid(): Promise<boolean> {
    return (await this.#openEmbeddings()) !== undefined;
  }

  /** Computes and stores the embeddings of a toolkit's tools, if any are configured. */
  async prepare(toolkit: Toolkit): Promise<void> {
    await (await this.#indexOf(toolkit)).search.prepare();
  }

  async close(): Promise<void> {
    await (await this.#embeddings)?.close();
  }

  async #indexOf(toolkit: Toolkit): Promise<Index> {
    const tools = toolkit.tools();
    const index = this.#indexes.get(tools) ?? this.#build(tools);
    this.#indexes.set(tools, index);
    try {
      return await index;
    } catch (error) {
      this.#indexes.delete(tools);
      throw error;
    }
  }

  async #build(tools: readonly Member[]): Promise<Index> {
    const { ToolSearch } = await import("../search/search.ts");
    const entries: Entry[] = [];
    for (const [source, members] of Map.groupBy(tools, (tool) => tool.source)) {
      const paths = new Map(members.map(({ name, path }) => [name, path]));
      for (const { name, title = "", description = title, inputSchema } of await source.toolDefinitions()) {
        const path = paths.get(name);
        if (path) entries.push({ path, name, group: source.name, description, inputSchema: outlineOf(inputSchema) });
      }
    }
    entries.sort((a, b) => (a.path < b.path ? -1 : 1));
    return { entries, search: new ToolSearch(entries, await this.#openEmbeddings()) };
  }

  /** The hub reads `config.yaml` for nothing else, so a fault in it only leaves search lexical. */
  #openEmbeddings(): Promise<Embeddings | undefined> {
    return (this.#embeddings ??= embeddingsOf(this.#runtime).catch((error: unknown) => {
      this.#runtime.log.warn({ error }, "Tool search goes by words alone, as the settings cannot be read.");
      return undefined;
    }));
  }
}

async function embeddingsOf(runtime: Runtime): Promise<Embeddings | undefined> {
  const { loadConfig } = await import("../config/load.ts");
  const { createEmbeddings } = await import("../search/embeddings.ts");
  return createEmbeddings(runtime, loadConfig(runtime).embeddings);
}

export function pageOf<Entry>(items: Entry[], offset: number, total: number): Page<Entry> {
  const hasMore = offset + items.length < total;
  return { items, total, hasMore, nextOffset: hasMore ? offset + items.length : null };
}

function inNamespace(namespace: string): (tool: Entry) => boolean {
  const starts = readingsOf(`${namespace.toLowerCase().replace(/[.*]+$/, "")}.*`).map((path) => path.slice(0, -1));
  return ({ path }) => starts.some((start) => path.slice(0, start.length).toLowerCase() === start);
}

function itemOf({ tool, score }: { tool: Entry; score: number }): Item {
  const start = tool.description.slice(0, 2 * MAX_DESCRIPTION).trim();
  const description = shorten(
    start.replace(/(?<=[\p{L}\p{N}])[ \t\r]*\n\s*\n/gu, ". ").replace(/\s+/g, " "),
    MAX_DESCRIPTION,
  );
  return { path: tool.path, name: tool.name, integration: tool.group, description, score: Number(score.toFixed(3)) };
}
