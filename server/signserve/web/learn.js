// The sign to copy, a few to start with, and the one that comes next.

import { fillChips } from "./chips.js";
import { $ } from "./dom.js";
import { api } from "./server.js";
import { query, state, update, watch } from "./state.js";
import { inTab } from "./storage.js";
import { bringIntoView, view } from "./viewer.js";
import { isCharacter, synonymsOf, wordsOf } from "./vocabularies.js";

// Easy to copy from a drawing, and trained from beginners too.
const FIRST_SIGNS = ["hello", "thank you", "please", "i love you", "water", "help", "happy", "mother"];
const MAX_SYNONYMS = 3;

let chosenFrom = "first-signs";

export function demonstration(gloss) {
  const { model, vocabulary } = query();
  return api("GET", "demonstration", { query: { gloss, model, vocabulary } });
}

/** `list` is the id of the list that it was chosen from. */
export function pick(gloss, list = "signs") {
  chosenFrom = list;
  update({ shown: gloss, practice: state.practice === "off" ? "off" : "watching" });
  bringIntoView();
}

function firstSigns() {
  const words = wordsOf(state.vocabulary);
  const usual = state.vocabulary.examples.length ? [] : FIRST_SIGNS.filter((gloss) => words.includes(gloss));
  return [...new Set([...usual, ...words])].slice(0, FIRST_SIGNS.length);
}

const noteOn = ({ also }) => `${also.length ? `Also ${also.slice(0, MAX_SYNONYMS).join(", ")}. ` : ""}Copy it as in a mirror. The palm is the pale side.`;

/** After the starter signs, or a search's finds, come the vocabulary's others. After the letters come the numbers. */
function next() {
  const listed = (id) => [...$(id).querySelectorAll("button")].map(({ value }) => value);
  const isInTable = isCharacter(state.shown) && chosenFrom !== "signs";
  const order = isInTable ? [...listed("letters"), ...listed("numbers")] : [...new Set([...listed(chosenFrom), ...wordsOf(state.vocabulary)])];
  if (order.length) pick(order[(order.indexOf(state.shown) + 1) % order.length], chosenFrom);
}

watch(["vocabulary"], ({ model, vocabulary }) => {
  const [first, words] = [firstSigns(), wordsOf(vocabulary)];
  fillChips($("first-signs"), first.map((gloss) => ({ gloss })), pick);
  const shown = state.shown ?? inTab.get("shown");
  const isHere = isCharacter(shown) || [shown, ...synonymsOf(model, shown)].some((word) => words.includes(word));
  update(isHere ? { shown } : { shown: first[0] ?? null, practice: "off" });
});
watch(["shown", "vocabulary", "fault", "scene"], ({ model, shown, scene, fault }) => {
  if (!model || scene !== "signs" || (fault && shown === $("shown").textContent)) return;
  inTab.set("shown", shown);
  view(shown ?? "No signs yet", shown && (() => demonstration(shown)), noteOn);
});

$("next").onclick = () => state.vocabulary && next();
