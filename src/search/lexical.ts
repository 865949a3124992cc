import { termsOf, wordsOf } from "./words.ts";
import type { Searchable } from "./search.ts";

export class LexicalIndex {
  readonly #terms: Set<string>[];
  constructor(tools: readonly Searchable[]) {
    this.#terms = tools.map(
      (tool) => new Set(wordsOf(`${tool.group} ${tool.name} ${tool.description}`).flatMap(termsOf)),
    );
  }
  scores(query: string): Float32Array {
    const asked = wordsOf(query).flatMap(termsOf);
    return Float32Array.from(
      this.#terms,
      (terms) => asked.filter((term) => terms.has(term)).length / Math.sqrt(terms.size + 1),
    );
  }
}
