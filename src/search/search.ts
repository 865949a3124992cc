// The one ranking of tools, for the hub and for the agent.
import type { Embeddings } from "./embeddings.ts";
import { LexicalIndex } from "./lexical.ts";

/** An MCP `Tool` is one as it stands. */
export interface Searchable {
  name: string;
  /** The integration or server that offers the tool. */
  group?: string;
  description?: string;
  inputSchema?: unknown;
}

export interface SearchOptions<Tool> {
  limit: number;
  offset?: number;
  /** Leaves out the tools for which this is false. */
  only?: (tool: Tool) => boolean;
}

export interface Found<Tool> {
  /** Best first. Scores compare only within one search. */
  hits: { tool: Tool; score: number }[];
  /** How many tools matched, on all pages. */
  total: number;
  /** Set when embeddings are configured but could not be used. Show it to whoever searched. */
  notice?: string;
}

/** Searches a fixed list. Making one costs nothing, as the index is built on first use: make a new one when the list changes. */
export class ToolSearch<Tool extends Searchable> {
  readonly #tools: readonly Tool[];
  #lexical: LexicalIndex | undefined;

  constructor(tools: readonly Tool[], _embeddings?: Embeddings) {
    this.#tools = tools;
  }

  async search(query: string, { limit, offset = 0, only }: SearchOptions<Tool>): Promise<Found<Tool>> {
    const scores = (this.#lexical ??= new LexicalIndex(this.#tools)).scores(query);
    const hits = this.#tools
      .map((tool, index) => ({ tool, score: scores[index]! }))
      .filter(({ tool, score }) => score > 0 && (only?.(tool) ?? true))
      .sort((a, b) => b.score - a.score);
    return { hits: hits.slice(offset, offset + limit), total: hits.length };
  }
}
