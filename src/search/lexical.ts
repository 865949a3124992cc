// Ranks by words: BM25F, plus words in the query's order, times a bonus for a name that the query spells out.
import type { Searchable } from "./fields.ts";
import { InvertedIndex, START } from "./inverted-index.ts";
import { parseQuery, type Query, type Readings } from "./query.ts";
import { Vocabulary } from "./vocabulary.ts";

const PAIR_WEIGHT = 0.4;
const FIRST_TERM_WEIGHT = 0.2;

export class LexicalRanker {
  readonly #index: InvertedIndex;
  readonly #vocabulary: Vocabulary;
  /** By tool, and zero between queries: the bonus so far, and the best that the current word has earned. */
  readonly #bonuses: Float32Array;
  readonly #wordGains: Float32Array;
  readonly #wordBonuses: Float32Array;

  constructor(tools: readonly Searchable[]) {
    this.#index = new InvertedIndex(tools);
    this.#vocabulary = new Vocabulary(this.#index);
    this.#bonuses = new Float32Array(tools.length);
    this.#wordGains = new Float32Array(tools.length);
    this.#wordBonuses = new Float32Array(tools.length);
  }

  parse(text: string): Query {
    return parseQuery(text, this.#vocabulary);
  }

  /** A score for each tool, which is zero if nothing matches. */
  scores({ written, implied }: Query): Float32Array {
    const scores = new Float32Array(this.#index.size);
    const counted = new Set<string>();
    for (const readings of [...written, ...implied]) {
      const [term = ""] = readings.keys();
      if (!counted.has(term)) this.#addWord(scores, term, readings);
      counted.add(term);
    }
    written.forEach((readings, position) => {
      const before = written[position - 1] ?? new Map([[START, FIRST_TERM_WEIGHT / PAIR_WEIGHT]]);
      this.#addPair(scores, before, readings);
    });
    const bonuses = this.#bonuses;
    for (let tool = 0; tool < scores.length; tool++) scores[tool]! *= 1 + bonuses[tool]!;
    bonuses.fill(0);
    return scores;
  }

  /** A tool earns from the best reading of a word only, and no other reading counts as rarer than the word itself. */
  #addWord(scores: Float32Array, term: string, readings: Readings): void {
    const [bonuses, wordGains, wordBonuses] = [this.#bonuses, this.#wordGains, this.#wordBonuses];
    const ownCount = this.#index.terms.get(term)?.tools.length ?? 0;
    for (const [reading, weight] of readings) {
      const postings = this.#index.terms.get(reading);
      if (!postings) continue;
      const worth = weight * this.#index.rarity(Math.max(ownCount, postings.tools.length));
      for (let i = 0; i < postings.tools.length; i++) {
        const tool = postings.tools[i]!;
        const gain = worth * postings.gains[i]!;
        if (gain <= wordGains[tool]!) continue;
        const bonus = weight * postings.bonuses[i]!;
        scores[tool]! += gain - wordGains[tool]!;
        bonuses[tool]! += bonus - wordBonuses[tool]!;
        wordGains[tool] = gain;
        wordBonuses[tool] = bonus;
      }
    }
    wordGains.fill(0);
    wordBonuses.fill(0);
  }

  #addPair(scores: Float32Array, first: Readings, second: Readings): void {
    for (const [firstTerm, firstWeight] of first) {
      const followers = this.#index.pairs.get(firstTerm);
      for (const [secondTerm, secondWeight] of followers ? second : []) {
        const tools = followers?.get(secondTerm) ?? [];
        const gain = PAIR_WEIGHT * firstWeight * secondWeight * this.#index.rarity(tools.length);
        for (const tool of tools) scores[tool]! += gain;
      }
    }
  }
}
