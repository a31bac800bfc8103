// What the page says and finds about a vocabulary, as the server describes it.

export const ALL = "";

const TITLES = { [ALL]: "All signs", everyday: "Everyday signs", wlasl100: "Small dictionary", wlasl300: "Medium dictionary", wlasl1000: "Large dictionary" };
const MAX_ELSEWHERE = 5;

export const titleOf = ({ name, read_only }) => (read_only !== false && Object.hasOwn(TITLES, name) ? TITLES[name] : name);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const folded = (text) => text.normalize("NFC").trim().replace(/\s+/g, " ").toLowerCase();
export const unaccented = (text) => folded(text).normalize("NFD").replace(/\p{Diacritic}/gu, "");
export const isCharacter = (gloss) => /^([A-Z]|[1-9]?[0-9])$/.test(gloss); // a letter or a number, which is in no vocabulary
export const taughtIn = ({ examples = [] }) => [...new Set(examples.map(({ gloss }) => gloss))];

/** The taught ones first. */
export const wordsOf = (vocabulary) => [...new Set([...taughtIn(vocabulary), ...[...(vocabulary.glosses ?? []), ...(vocabulary.inherited ?? [])].toSorted()])];

export const synonymsOf = (model, gloss) => [...new Set(model.synonyms.filter((words) => words.includes(gloss)).flat())].filter((word) => word !== gloss);

/**
 * `here` has the chosen vocabulary's words that hold the text, and those that are signed as such a word is, with that
 * word as `like`. `elsewhere` has other words that begin with it, each with the smallest vocabulary that has it.
 */
export function search({ model, vocabulary, vocabularies }, text) {
  const sought = unaccented(text);
  const begins = (word) => unaccented(word).startsWith(sought);
  const exactFirst = (a, b) => (unaccented(b.like ?? b.gloss) === sought) - (unaccented(a.like ?? a.gloss) === sought);
  const own = wordsOf(vocabulary);
  if (!sought) return { here: own.map((gloss) => ({ gloss })), elsewhere: [] };
  const here = new Map(own.filter((gloss) => unaccented(gloss).includes(sought)).map((gloss) => [gloss, { gloss }]));
  for (const words of model.synonyms) {
    const like = words.find(begins);
    for (const gloss of like ? words : []) if (own.includes(gloss) && !here.has(gloss)) here.set(gloss, { gloss, like });
  }
  const elsewhere = new Map();
  for (const other of vocabularies.toSorted((a, b) => wordsOf(a).length - wordsOf(b).length)) {
    for (const gloss of wordsOf(other).filter(begins)) if (!here.has(gloss) && !elsewhere.has(gloss)) elsewhere.set(gloss, { gloss, other });
  }
  return { here: [...here.values()].sort(exactFirst), elsewhere: [...elsewhere.values()].sort(exactFirst).slice(0, MAX_ELSEWHERE) };
}
