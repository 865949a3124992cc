// Reads a query as terms of an index, bridging how people ask and how interfaces are worded.
import type { Vocabulary } from "./vocabulary.ts";
import { termsOf, wordsOf } from "./words.ts";

/** The terms that one word may stand for, each with a weight of at most one. The word's own term is first. */
export type Readings = Map<string, number>;

export interface Query {
  /** In the query's order. */
  written: Readings[];
  /** What the query means without saying it. */
  implied: Readings[];
  /** Its capitalised words that no tool has: the names of people, places and things. */
  names: string[];
  /** The share of its other terms that some tool has. It is low in another language. */
  familiarity: number;
}

const MAX_TERMS = 128;
const MIN_PREFIX = 4;
/** In a longer query, a word that no tool has is more likely a name than a slip. */
const MAX_TERMS_FOR_SLIPS = 4;
const WEIGHT = { synonym: 0.4, longer: 0.5, shorter: 0.4, slip: 0.5, implied: 0.4 };

/** The verbs that interfaces use for the same few operations, and their French counterparts. */
const OPERATIONS = [
  "create add new make open créer ajouter nouveau nouvelle",
  "delete remove erase supprimer retirer effacer",
  "get fetch retrieve read show view obtenir afficher",
  "update edit modify change set modifier changer",
  "search find query lookup chercher rechercher trouver",
  "run execute trigger start lancer démarrer",
  "list enumerate lister",
].map(termsIn);

const INITIALS = /^[A-Z]{2}s?$/;
const FIRST_PERSON = /^(i|me|my|mine|je|moi|mon|ma|mes)$/i;
const CALLER = ["authenticated current", "user"].map(termsIn);
const AFTER_A_VERB = /^(a|an|the|on|to)$/i;
const CREATE = termsIn("create");

export function parseQuery(text: string, vocabulary: Vocabulary): Query {
  const words = wordsOf(text).slice(0, MAX_TERMS);
  const terms = words.flatMap((word) => spelledOut(word, vocabulary) ?? termsOf(word)).slice(0, MAX_TERMS);
  const isStrange = (word: string): boolean => termsOf(word).some((term) => !vocabulary.has(term));
  const names = words.slice(1).filter((word) => /^\p{Lu}/u.test(word) && !INITIALS.test(word) && isStrange(word));
  const nameTerms = new Set(names.flatMap(termsOf));
  const plain = terms.filter((term) => !nameTerms.has(term));
  return {
    names,
    familiarity: 1 - plain.filter((term) => !vocabulary.has(term)).length / (plain.length || 1),
    written: terms.map((term) => readingsOf(term, vocabulary, terms.length <= MAX_TERMS_FOR_SLIPS)),
    implied: impliedBy(words, terms).map((either) => new Map(either.map((term) => [term, WEIGHT.implied]))),
  };
}

function termsIn(text: string): string[] {
  return wordsOf(text).flatMap(termsOf);
}

/** Two capitals are often the initials of a phrase that the tools write in full. */
function spelledOut(word: string, vocabulary: Vocabulary): string[] | undefined {
  return INITIALS.test(word) ? vocabulary.phraseFor(word.toLowerCase()) : undefined;
}

function readingsOf(term: string, vocabulary: Vocabulary, maySlip: boolean): Readings {
  const readings: Readings = new Map([[term, 1]]);
  function add(others: string[], weight: number): void {
    for (const other of others) if (vocabulary.has(other) && !readings.has(other)) readings.set(other, weight);
  }
  if (term.length >= MIN_PREFIX) add(vocabulary.startingWith(term), WEIGHT.longer);
  if (maySlip && !vocabulary.has(term)) add(vocabulary.near(term), WEIGHT.slip);
  for (let length = MIN_PREFIX; length < term.length; length++) add([term.slice(0, length)], WEIGHT.shorter);
  add(OPERATIONS.find((verbs) => verbs.includes(term)) ?? [], WEIGHT.synonym);
  return readings;
}

/** Interfaces call the speaker "the current user", and write "create a label" where people say "label a message". */
function impliedBy(words: string[], terms: string[]): string[][] {
  const [first = "", second = ""] = words;
  const namesOperation = terms.some((term) => OPERATIONS.some((verbs) => verbs.includes(term)));
  const startsWithVerb = termsOf(first).length > 0 && AFTER_A_VERB.test(second);
  const isPersonal = words.some((word) => FIRST_PERSON.test(word));
  return [...(isPersonal ? CALLER : []), ...(startsWithVerb && !namesOperation ? [CREATE] : [])];
}
