// What the page says and finds about a vocabulary, as the server describes it.

export const ALL = "";

const TITLES = { [ALL]: "All signs", everyday: "Everyday signs", wlasl100: "Small dictionary", wlasl300: "Medium dictionary", wlasl1000: "Large dictionary" };

export const titleOf = ({ name, read_only }) => (read_only !== false && Object.hasOwn(TITLES, name) ? TITLES[name] : name);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const folded = (text) => text.normalize("NFC").trim().replace(/\s+/g, " ").toLowerCase();
export const unaccented = (text) => folded(text).normalize("NFD").replace(/\p{Diacritic}/gu, "");
export const isCharacter = (gloss) => /^([A-Z]|[1-9]?[0-9])$/.test(gloss); // a letter or a number, which is in no vocabulary
export const taughtIn = ({ examples = [] }) => [...new Set(examples.map(({ gloss }) => gloss))];

/** The taught ones first. */
export const wordsOf = (vocabulary) => [...new Set([...taughtIn(vocabulary), ...[...(vocabulary.glosses ?? []), ...(vocabulary.inherited ?? [])].toSorted()])];

export const synonymsOf = (model, gloss) => [...new Set(model.synonyms.filter((words) => words.includes(gloss)).flat())].filter((word) => word !== gloss);
