// The terms of an index that resemble a given one.
import { distance } from "fastest-levenshtein";
import type { InvertedIndex } from "./inverted-index.ts";

const MAX_COMPLETIONS = 30;
/** How many tools must use two words together before their initials are read as those words. */
const MIN_PHRASE_USES = 5;

export class Vocabulary {
  readonly #index: InvertedIndex;
  readonly #sorted: string[];

  constructor(index: InvertedIndex) {
    this.#index = index;
    this.#sorted = [...index.terms.keys()].sort();
  }

  has(term: string): boolean {
    return this.#index.terms.has(term);
  }

  startingWith(prefix: string, limit = MAX_COMPLETIONS): string[] {
    const start = this.#position(prefix);
    return this.#sorted.slice(start, Math.min(start + limit, this.#position(`${prefix}\uffff`)));
  }

  /** What `term` may be a slip of the keyboard for. Slips seldom hit the first letter. */
  near(term: string): string[] {
    if (term.length < 3 || /\d/.test(term)) return [];
    const edits = term.length > 7 ? 2 : 1;
    return this.startingWith(term[0]!, Infinity).filter(
      (other) => Math.abs(other.length - term.length) <= edits && distance(term, other) <= edits,
    );
  }

  /** The two terms with these initials that the tools use together most, if they often do. */
  phraseFor([first = "", second = ""]: string): string[] | undefined {
    let [best, uses]: [string[] | undefined, number] = [undefined, MIN_PHRASE_USES - 1];
    for (const term of this.startingWith(first, Infinity)) {
      for (const [next, tools] of this.#index.pairs.get(term) ?? []) {
        if (next.startsWith(second) && tools.length > uses) [best, uses] = [[term, next], tools.length];
      }
    }
    return best;
  }

  /** How many terms sort before `term`. */
  #position(term: string): number {
    let [low, high] = [0, this.#sorted.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.#sorted[middle]! < term) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
