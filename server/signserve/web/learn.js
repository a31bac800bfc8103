// The sign to copy: its demonstration, and a few to start with.

import { fillChips } from "./chips.js";
import { $, report } from "./dom.js";
import { explain } from "./messages.js";
import { Player } from "./player.js";
import { api } from "./server.js";
import { query, state, update, watch } from "./state.js";
import { isCharacter, synonymsOf, wordsOf } from "./vocabularies.js";

// Easy to copy from a drawing, and trained from beginners too.
const FIRST_SIGNS = ["hello", "thank you", "please", "i love you", "water", "help", "happy", "mother"];
const SLOW = 0.35;
const MAX_SYNONYMS = 3;

const PRIVATE = "This sign was taught from someone's own recording, which your sign-in may not see.";
const player = new Player($("demonstration"));
let request;

export function demonstration(gloss) {
  const { model, vocabulary } = query();
  return api("GET", "demonstration", { query: { gloss, model, vocabulary } });
}

export function pick(gloss) {
  update({ shown: gloss, practice: state.practice === "off" ? "off" : "watching" });
  $("demonstration").scrollIntoView({ block: "nearest" });
}

function firstSigns() {
  const words = wordsOf(state.vocabulary);
  const usual = state.vocabulary.examples.length ? [] : FIRST_SIGNS.filter((gloss) => words.includes(gloss));
  return [...new Set([...usual, ...words])].slice(0, FIRST_SIGNS.length);
}

async function show({ shown, model, fault }) {
  const mine = (request = Symbol());
  $("shown").textContent = shown ?? "No signs yet";
  if (!shown) return player.play(null);
  if (fault) return;
  try {
    const file = await demonstration(shown);
    if (mine !== request) return;
    player.play(file);
    const also = file.spelled ? [] : synonymsOf(model, shown).slice(0, MAX_SYNONYMS);
    report($("shown-note"), `${also.length ? `Also ${also.join(", ")}. ` : ""}Copy it as in a mirror.`);
  } catch (error) {
    if (mine !== request) return;
    player.play(null);
    report($("shown-note"), error.code === "needs_key" ? PRIVATE : explain(error));
  }
}

/** The one after this in the list that it was chosen from. */
function next() {
  const lists = ["first-signs", "letters", "numbers", "signs"].map((id) => [...$(id).querySelectorAll("button")].map(({ value }) => value));
  const list = lists.find((each) => each.includes(state.shown)) ?? lists[0];
  if (list.length) pick(list[(list.indexOf(state.shown) + 1) % list.length]);
}

watch(["vocabulary"], ({ vocabulary, shown }) => {
  const first = firstSigns();
  fillChips($("first-signs"), first.map((gloss) => ({ gloss })), pick);
  if (!wordsOf(vocabulary).includes(shown) && !isCharacter(shown)) update({ shown: first[0] ?? null, practice: "off" });
});
watch(["shown", "vocabulary", "fault"], (now) => now.model && show(now));

$("next").onclick = next;
$("slow").onchange = () => (player.speed = $("slow").checked ? SLOW : 1);
$("still").onchange = () => (player.paused = $("still").checked);
player.paused = $("still").checked = matchMedia("(prefers-reduced-motion: reduce)").matches;
