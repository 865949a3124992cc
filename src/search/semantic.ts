// Ranks by meaning, and blends that with the ranking by words.
import { TalariaError } from "../runtime/errors.ts";
import { within } from "../runtime/time.ts";
import type { Embeddings } from "./embeddings.ts";
import { gistOf, type Searchable } from "./fields.ts";
import type { Query } from "./query.ts";

/** How long a search waits for the tools' vectors while they are first computed. */
const PATIENCE_MS = 10_000;
const MAX_SENTENCES = 8;
/** The share of meaning in a score, from when the tools have all of the query's words to when they have none. */
const SHARE = { least: 0.1, most: 0.6 };
/** A best score by words of about this much is a weak match, and counts for half. */
const WEAK_MATCH = 10;

export class SemanticRanker {
  readonly #tools: readonly Searchable[];
  readonly #embeddings: Embeddings;
  #vectors: Promise<Float32Array[]> | undefined;

  constructor(tools: readonly Searchable[], embeddings: Embeddings) {
    this.#tools = tools;
    this.#embeddings = embeddings;
  }

  /** The tools' vectors. After a failure, the next call goes on from those that were stored. */
  async vectors(): Promise<Float32Array[]> {
    try {
      return await (this.#vectors ??= this.#embeddings.stored(this.#tools.map(gistOf)));
    } catch (error) {
      this.#vectors = undefined;
      throw error;
    }
  }

  /** How like the query each tool is. A query of several sentences may ask for several tools, so each counts too. */
  async similarities(query: string): Promise<Float32Array> {
    const vectors = await within(PATIENCE_MS, this.vectors());
    if (!vectors) throw new TalariaError("embeddings_failed", "The tools' embeddings are still being computed.");
    const sentences = query.split(/(?<=[.!?])\s+/, MAX_SENTENCES);
    const asked = await this.#embeddings.compute(sentences.length > 1 ? [query, ...sentences] : [query]);
    if (vectors.some((vector) => vector.length !== asked[0]!.length)) {
      this.#vectors = undefined;
      await this.#embeddings.forget();
      throw new TalariaError(
        "embeddings_failed",
        "The embeddings model has changed, so the tools will be embedded again.",
      );
    }
    return Float32Array.from(vectors, (vector) => Math.max(...asked.map((each) => dot(vector, each))));
  }
}

/** Models differ in the range of their similarities, so each ranking is scaled to run from its mean to its best. */
export function blend(words: Float32Array, meaning: Float32Array, { familiarity }: Query): Float32Array {
  const weight = SHARE.most - (SHARE.most - SHARE.least) * familiarity;
  const bestWords = words.reduce((best, score) => Math.max(best, score), 0);
  const bestMeaning = meaning.reduce((best, score) => Math.max(best, score), -1);
  const mean = meaning.reduce((sum, score) => sum + score, 0) / meaning.length;
  return words.map((score, tool) => {
    const likeness = Math.max(0, (meaning[tool]! - mean) / (bestMeaning - mean) || 0);
    return (1 - weight) * (score / (bestWords + WEAK_MATCH)) + weight * likeness;
  });
}

function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i]! * b[i]!;
  return sum;
}
