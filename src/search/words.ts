// Turns names, descriptions and queries into the terms that they are compared by.
import { stemmer } from "stemmer";

const STOP_WORDS = new Set(
  `a about also am an and any are as at be been being but by can could did do does for from had has have he help her here
  him his how i if in into is it its just know let like looking may me might must my need of on or our please shall she
  should so some such tell than that the their them then there these they this those to us very want was we were what when
  where which who whom why will with would you your s t m d ll re ve
  au aux avec ce ces cet cette dans de des du elle en est et il ils j je l la le les leur lui ma mais mes moi mon ne nos
  notre nous ou par pas pour qu que quel quelle quelles quels qui sa se ses si son sont sur ta te tes toi ton tu un une
  vos votre vous y`.split(/\s+/),
);

/** Scripts that are written without spaces are compared by pairs of characters. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const WORD = /[\p{L}\p{N}]+/gu;
const CAMEL_CASE = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;

/** The runs of letters and digits in a text, without accents. */
export function wordsOf(text: string): string[] {
  if (!/\P{ASCII}/u.test(text)) return text.match(/[A-Za-z0-9]+/g) ?? [];
  return text.normalize("NFKD").replace(/\p{M}/gu, "").match(WORD) ?? [];
}

/** `listPullRequests` has three parts. */
export function partsOf(word: string): string[] {
  return word.split(CAMEL_CASE).map((part) => part.toLowerCase());
}

/** The stems of a word's parts. A word such as `the` has none. */
export function termsOf(word: string): string[] {
  if (UNSPACED.test(word)) return Array.from({ length: Math.max(1, word.length - 1) }, (_, i) => word.slice(i, i + 2));
  return partsOf(word)
    .filter((part) => !STOP_WORDS.has(part))
    .map((part) => stemmer(part));
}
