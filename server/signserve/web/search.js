// Finds signs by a word as people type it.

import { isCharacter, unaccented, wordsOf } from "./vocabularies.js";

const MAX_ELSEWHERE = 5;
const ENDINGS = [[/ies$/, "y"], [/s$/, ""], [/es$/, ""], [/(ed|ing)$/, ""], [/(ed|ing)$/, "e"], [/(.)\1(ed|ing)$/, "$1"]];
const [EXACT, CHARACTER, BEGINS, HOLDS] = [0, 1, 2, 3];

const plain = (text) => unaccented(text.replace(/[-_‐–]/g, " ").replace(/['’‘"“”.,!?]/g, "")) || unaccented(text);
const byRank = (a, b) => a.rank - b.rank;

/** A function that ranks a word against the text, or gives undefined. A plural or a tense finds its stem. */
function ranker(text, known) {
  const sought = plain(text);
  const stems = ENDINGS.map(([ending, stem]) => sought.replace(ending, stem));
  const exact = [sought, ...stems].find((each) => known.has(each));
  return (word) => {
    const own = plain(word);
    return own === exact ? EXACT : own.startsWith(sought) ? BEGINS : own.includes(sought) ? HOLDS : undefined;
  };
}

/**
 * `here` has, best first, the chosen vocabulary's words that fit the text, those that are signed as such a word is, with that
 * word as `like`, and the letter or number that it is. `elsewhere` has other words, each with the smallest vocabulary that has it.
 */
export function search({ model, vocabulary, vocabularies }, text) {
  const own = wordsOf(vocabulary);
  if (!text.trim()) return { here: own.map((gloss) => ({ gloss })), elsewhere: [] };
  const rankOf = ranker(text, new Set([...own, ...model.glosses].map(plain)));
  const character = plain(text).toUpperCase();
  const isOwn = new Set(own);
  const found = isCharacter(character) ? [{ gloss: character, rank: CHARACTER }] : [];
  found.push(...own.map((gloss) => ({ gloss, rank: rankOf(gloss) })).filter(({ gloss, rank }) => rank !== undefined && !(found.length && gloss.length === 1)));
  for (const words of model.synonyms) {
    const gloss = words.find((word) => isOwn.has(word));
    const [like] = words.filter((word) => rankOf(word) <= BEGINS).sort((a, b) => rankOf(a) - rankOf(b));
    if (gloss && like && (!isOwn.has(like) || isCharacter(like))) found.push({ gloss, like, rank: rankOf(like) });
  }
  const here = found.sort(byRank).filter(({ gloss }, n) => found.findIndex((each) => each.gloss === gloss) === n);
  const named = new Set(found.flatMap(({ gloss, like }) => [gloss, like]));
  const elsewhere = new Map();
  for (const other of vocabularies.toSorted((a, b) => wordsOf(a).length - wordsOf(b).length)) {
    for (const gloss of wordsOf(other)) {
      if (gloss.length > 1 && !named.has(gloss) && !elsewhere.has(gloss) && rankOf(gloss) <= BEGINS) elsewhere.set(gloss, { gloss, other, rank: rankOf(gloss) });
    }
  }
  return { here, elsewhere: [...elsewhere.values()].sort(byRank).slice(0, MAX_ELSEWHERE) };
}
