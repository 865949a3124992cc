// For each term, the tools that have it and what it is worth in each (BM25F).
import { fieldsOf, type Fields, type Searchable } from "./fields.ts";
import { termsOf, wordsOf } from "./words.ts";

type Field = keyof Fields;
type Terms = Record<Field, string[]>;

const WEIGHTS: Record<Field, number> = { name: 2, summary: 1.2, details: 0.7, parameters: 0.3, group: 0.3 };
const FIELDS = Object.keys(WEIGHTS) as Field[];
/** BM25's k1 and b. */
const SATURATION = 4;
const LENGTH_PENALTY = 0.6;
/** The bonus for a query that holds all of a tool's name, or all of its summary. */
const NAME_BONUS = 0.3;
const SUMMARY_BONUS = 0.6;

/** Stands before the first term of a summary or a query, which is usually its verb. */
export const START = "^";

/** Three lists of one length. */
export interface Postings {
  tools: number[];
  gains: number[];
  /** This term's share of the bonuses. */
  bonuses: number[];
}

export class InvertedIndex {
  readonly size: number;
  readonly terms = new Map<string, Postings>();
  /** The tools whose name or summary has two terms side by side, by first term and then by second. */
  readonly pairs = new Map<string, Map<string, number[]>>();

  constructor(tools: readonly Searchable[]) {
    this.size = tools.length;
    const documents = analyse(tools);
    const averages = averageLengths(documents);
    documents.forEach((document, tool) => {
      this.#addTerms(tool, document, averages);
      this.#addPairs(tool, document.name);
      this.#addPairs(tool, [START, ...document.summary]);
    });
  }

  /** The inverse document frequency of something that `count` tools have. */
  rarity(count: number): number {
    return Math.log(1 + (this.size - count + 0.5) / (count + 0.5));
  }

  #addTerms(tool: number, document: Terms, averages: Record<Field, number>): void {
    const frequencies = new Map<string, number>();
    for (const field of FIELDS) {
      const weight =
        WEIGHTS[field] / (1 - LENGTH_PENALTY + (LENGTH_PENALTY * document[field].length) / averages[field]);
      for (const term of document[field]) frequencies.set(term, (frequencies.get(term) ?? 0) + weight);
    }
    const [name, summary] = [new Set(document.name), new Set(document.summary)];
    for (const [term, frequency] of frequencies) {
      const postings = entry(this.terms, term, () => ({ tools: [], gains: [], bonuses: [] }));
      const nameShare = name.has(term) ? NAME_BONUS / name.size : 0;
      const summaryShare = summary.has(term) ? SUMMARY_BONUS / summary.size : 0;
      postings.tools.push(tool);
      postings.gains.push((frequency * (SATURATION + 1)) / (frequency + SATURATION));
      postings.bonuses.push(nameShare + summaryShare);
    }
  }

  #addPairs(tool: number, terms: string[]): void {
    for (let i = 1; i < terms.length; i++) {
      const followers = entry(this.pairs, terms[i - 1]!, () => new Map<string, number[]>());
      const tools = entry(followers, terms[i]!, () => []);
      if (tools.at(-1) !== tool) tools.push(tool);
    }
  }
}

/** Stemming is most of the work, so each distinct word is stemmed once. */
function analyse(tools: readonly Searchable[]): Terms[] {
  const known = new Map<string, string[]>();
  function termsIn(text: string): string[] {
    const terms: string[] = [];
    for (const word of wordsOf(text)) for (const term of entry(known, word, termsOf)) terms.push(term);
    return terms;
  }
  return tools.map((tool) => {
    const fields = fieldsOf(tool);
    return byField((field) => termsIn(fields[field]));
  });
}

function averageLengths(documents: Terms[]): Record<Field, number> {
  return byField((field) => {
    const lengths = documents.map((document) => document[field].length).filter((length) => length > 0);
    return lengths.reduce((sum, length) => sum + length, 0) / lengths.length || 1;
  });
}

function byField<Value>(valueOf: (field: Field) => Value): Record<Field, Value> {
  return Object.fromEntries(FIELDS.map((field) => [field, valueOf(field)])) as Record<Field, Value>;
}

function entry<Value>(map: Map<string, Value>, key: string, create: (key: string) => Value): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create(key)));
  return value;
}
