// Some ways to sign each of a grammar's phrases, for a visitor to copy. The server has already accepted the grammar.

import { unaccented } from "./vocabularies.js";

const MAX_WAYS = 12; // of one phrase
const TOKEN = /\{[^{}]*\}|(?:\\.|[^\s()[\]{}|\\])+|\S/gs;
const ANY = { spelled: ["LEO"], number: ["12", "34"] };
const NOTHING = { words: [], slots: {} };

/** `text` with each `{slot}` filled. */
export const filled = (text, slots) => text.replace(/\{([^{}]*)\}/g, (_, name) => slots[name.split(":").at(-1).trim()] ?? "…");

/** Takes tokens up to the bracket that closes them. Optional words are left out. */
function waysOf(tokens, lists) {
  const branches = [[NOTHING]];
  for (let token; (token = tokens.shift()) && !")]".includes(token); ) {
    if (token === "|") branches.push([NOTHING]);
    else {
      const next = partOf(token, tokens, lists);
      const both = branches.pop().flatMap((a) => next.map((b) => ({ words: [...a.words, ...b.words], slots: { ...a.slots, ...b.slots } })));
      branches.push(both.slice(0, MAX_WAYS));
    }
  }
  return branches.flat().slice(0, MAX_WAYS);
}

function partOf(token, tokens, lists) {
  if (token === "(") return waysOf(tokens, lists);
  if (token === "[") return waysOf(tokens, lists) && [NOTHING];
  if (token[0] !== "{") return [{ words: [token.replace(/\\(.)/gs, "$1")], slots: {} }];
  const [list, name = list] = token.slice(1, -1).split(":").map((part) => part.trim());
  return (lists[list] ?? ANY[list]).slice(0, MAX_WAYS).map((entry) => ({ words: [String(entry)], slots: { [name]: String(entry) } }));
}

/** Each phrase's `title`, and its `ways`: the `signs` to make, and the `text` that they give. */
export function phrasesOf({ phrases, lists = {} }) {
  return phrases.map((phrase) => {
    const { signs: template, text } = typeof phrase === "string" ? { signs: phrase } : phrase;
    const ways = waysOf(template.match(TOKEN), lists).filter(({ words }) => words.length);
    return { title: text ? filled(text, {}).replace("….", "…") : template, ways: ways.map(({ words, slots }) => ({ signs: words.join(" "), text: text ? filled(text, slots) : words.join(" ") })) };
  });
}

/** The signs, letters and numbers to show for them. As on the server, the longest gloss wins. */
export function glossesOf(signs, known) {
  const words = signs.split(/\s+/);
  const glosses = [];
  while (words.length) {
    const [word] = words;
    const isSpelled = word !== word.toLowerCase() && word === word.toUpperCase();
    const count = isSpelled ? 0 : words.findLastIndex((_, n) => known.includes(words.slice(0, n + 1).join(" ").toLowerCase())) + 1;
    const taken = words.splice(0, count || 1).join(" ");
    if (/^[1-9]?\d$/.test(taken) || !(isSpelled || /^\d+$/.test(taken))) glosses.push(taken);
    else glosses.push(...unaccented(taken).toUpperCase().replace(/[^A-Z\d]/g, ""));
  }
  return glosses;
}
