// The one ranking of tools, for the hub and for the agent.
import { codeOf, explain } from "../runtime/errors.ts";
import type { Embeddings } from "./embeddings.ts";
import type { Searchable } from "./fields.ts";
import { LexicalRanker } from "./lexical.ts";
import { Lookups } from "./lookups.ts";
import { blend, SemanticRanker } from "./semantic.ts";

export type { Searchable };

/** The rest of a longer query is not read. */
const MAX_QUERY_LENGTH = 2000;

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

/** Searches a fixed list: make a new one when the list changes. That is free, as the index is built on first use. */
export class ToolSearch<Tool extends Searchable> {
  readonly #tools: readonly Tool[];
  readonly #semantic: SemanticRanker | undefined;
  #lexical: LexicalRanker | undefined;
  #lookups: Lookups | undefined;

  constructor(tools: readonly Tool[], embeddings?: Embeddings) {
    this.#tools = tools;
    this.#semantic = embeddings && new SemanticRanker(tools, embeddings);
  }

  /** Waits for the tools' embeddings however long they take. If they fail, the next search says why. */
  async prepare(): Promise<void> {
    await this.#semantic?.vectors().catch(noticeOf);
  }

  async search(query: string, options: SearchOptions<Tool>): Promise<Found<Tool>> {
    const text = query.slice(0, MAX_QUERY_LENGTH).trim();
    const parsed = (this.#lexical ??= new LexicalRanker(this.#tools)).parse(text);
    let scores = this.#lexical.scores(parsed);
    let notice: string | undefined;
    try {
      if (this.#semantic && text !== "") scores = blend(scores, await this.#semantic.similarities(text), parsed);
    } catch (error) {
      notice = noticeOf(error);
    }
    if (parsed.names.length > 0) {
      const best = this.#page(scores, { limit: 3, only: options.only }).hits;
      (this.#lookups ??= new Lookups(this.#tools)).promote(scores, best);
    }
    return { ...this.#page(scores, options), notice };
  }

  /** Sorts only the few tools that can still reach the page. */
  #page(scores: Float32Array, { limit, offset = 0, only }: SearchOptions<Tool>): Found<Tool> {
    const wanted = offset + limit;
    const byScore = (a: number, b: number): number => scores[b]! - scores[a]! || a - b;
    let best: number[] = [];
    let [total, floor] = [0, 0];
    for (let index = 0; index < scores.length; index++) {
      if (scores[index]! <= 0 || (only && !only(this.#tools[index]!))) continue;
      total++;
      if (scores[index]! <= floor || best.push(index) < 2 * wanted) continue;
      best = best.sort(byScore).slice(0, wanted);
      floor = scores[best.at(-1)!]!;
    }
    const page = best.sort(byScore).slice(offset, wanted);
    return { hits: page.map((index) => ({ tool: this.#tools[index]!, score: scores[index]! })), total };
  }
}

function noticeOf(error: unknown): string {
  if (codeOf(error) !== "embeddings_failed") throw error;
  return `${explain(error)} These tools were found by their words alone.`;
}
