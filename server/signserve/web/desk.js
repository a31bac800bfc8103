// The front desk: a scene in which a grammar is at work. It lists what can be said, and answers each phrase.

import { fillChips } from "./chips.js";
import { $, button, element } from "./dom.js";
import { joined } from "./joining.js";
import { demonstration } from "./learn.js";
import { heard } from "./live.js";
import { filled, glossesOf, phrasesOf } from "./phrases.js";
import { state, update, watch } from "./state.js";
import { choose } from "./sync.js";
import { bringIntoView, view } from "./viewer.js";

const REPLIES = {
  greeting: "Hello, and welcome. How can I help?",
  check_in: "Thank you, {patient}. You are checked in.",
  person: "I will call the {person} for you.",
  drink: "There is {drink} beside the door. Help yourself.",
  place: "The {place} is down the hall, on your left.",
  room: "Room {number} is upstairs.",
  thanks: "You are welcome.",
};
const MAX_LISTED = 40;
const MAX_OFFERED = 3;
const MIN_OFFERED = 0.02;
const MAX_LINES = 100;

const log = $("conversation");
let ways = [];

export async function phraseFile({ signs }) {
  return joined(await Promise.all(glossesOf(signs, state.model.glosses).map(demonstration)));
}

function pick(signs) {
  update({ phrase: ways.find((way) => way.signs === signs) });
  bringIntoView();
}

function listPhrases({ grammar, phrase }) {
  const phrases = phrasesOf(grammar);
  const listed = phrases.slice(0, MAX_LISTED);
  ways = listed.flatMap((each) => each.ways);
  update({ phrase: ways.find(({ signs }) => signs === phrase?.signs) ?? ways[0] ?? null });
  const rows = listed.map((each) => {
    const chips = element("ul", { className: "chips", ariaLabel: `Ways to sign “${each.title}”` });
    fillChips(chips, each.ways.map(({ signs }) => ({ gloss: signs })), pick);
    return element("li", {}, element("h3", {}, each.title), chips);
  });
  $("phrases").replaceChildren(...rows, ...(phrases.length > MAX_LISTED ? [element("li", { className: "small" }, `And ${phrases.length - MAX_LISTED} more.`)] : []));
}

function say(speaker, ...content) {
  log.append(element("p", { className: speaker === "Desk" ? "reply" : "said" }, element("span", { className: "aside" }, speaker), " ", ...content));
  if (log.children.length > MAX_LINES) log.firstChild.remove();
  log.scrollTop = log.scrollHeight;
}

function answer({ id, text, slots }, source) {
  say(source === "camera" ? "You" : "Demonstration", element("b", {}, text));
  if (Object.hasOwn(REPLIES, id)) say("Desk", filled(REPLIES[id], slots));
}

function offer(alternatives, source) {
  const distinct = alternatives.filter(({ text, confidence }, n) => confidence >= MIN_OFFERED && alternatives.findIndex((each) => each.text === text) === n);
  if (!distinct.length) return say("Desk", "Sorry, I did not follow that. Please sign one of the listed phrases.");
  const choices = element("span", { className: "buttons offers" });
  const take = (meant) => () => {
    choices.remove();
    log.focus();
    if (meant) answer(meant, source);
    else say("Desk", "Please sign it again.");
  };
  choices.append(...distinct.slice(0, MAX_OFFERED).map((each) => button(each.text, take(each))), button("None of these", take(null), { className: "quiet" }));
  say("Desk", "Did you mean…?", choices);
}

heard.addEventListener("match", ({ detail: { match, alternatives, source } }) => {
  log.querySelector(".offers")?.remove();
  if (match) answer(match, source);
  else offer(alternatives, source);
});

watch(["grammar"], listPhrases);
watch(["scene", "phrase"], ({ scene, phrase }) => {
  if (scene === "desk") view(phrase?.text ?? "No phrases yet", phrase && (() => phraseFile(phrase)), () => `Sign “${phrase.signs}”, as in a mirror. A word in capitals is spelled.`);
});
watch(["scene"], ({ scene }) => {
  $("panels").dataset.scene = scene;
  for (const tab of $("scenes").children) tab.ariaPressed = String(tab.value === scene);
  update({ practice: "off" });
});
for (const tab of $("scenes").children) tab.onclick = () => choose({ scene: tab.value === "desk" ? "desk" : undefined });
$("next-phrase").onclick = () => ways.length && pick(ways[(ways.findIndex(({ signs }) => signs === state.phrase.signs) + 1) % ways.length].signs);
