// The captions so far, a phrase to a line, to copy, save or correct. They outlast a reload.

import { askForCorrection, keepSigning } from "./corrections.js";
import { $, button, element, save } from "./dom.js";
import { heard } from "./live.js";
import { state } from "./state.js";
import { inTab } from "./storage.js";

const PHRASE_GAP_MS = 1500; // longer than the server's pause, since a learner stops after every sign
const MAX_DRAWN = 300;
const MAX_SYNONYMS = 2;

const log = $("transcript");
const lines = new WeakMap();
// Each has its `source` and `words`. A word has `also`, `spelled`, `guesses`, and unless it was missed a `gloss`.
let phrases = inTab.get("transcript") ?? [];
let lastEndMs = -Infinity;

const aside = (text) => element("span", { className: "aside" }, text);
const text = () => phrases.map((phrase) => `${lineOf(phrase).textContent.trim()}\n`).join("");

function wordOf(phrase, word) {
  const { gloss, also, spelled } = word;
  const written = gloss ? element("b", { className: spelled ? "spelled" : "" }, gloss) : aside("(unknown sign)");
  const correct = () => askForCorrection(word, () => draw(phrase).children[phrase.words.indexOf(word)].querySelector("button").focus());
  const shown = phrase.source === "camera" ? button(written, correct, { className: "word", title: "Correct this", tabIndex: -1 }) : written;
  return element("span", {}, shown, " ", ...(also.length ? [aside(`(or ${also.slice(0, MAX_SYNONYMS).join(", ")})`), " "] : []));
}

function lineOf(phrase) {
  return element("p", {}, ...(phrase.source === "camera" ? [] : [aside("Demonstration:"), " "]), ...phrase.words.map((word) => wordOf(phrase, word)));
}

function place(phrase) {
  const line = lineOf(phrase);
  if (lines.has(phrase)) lines.get(phrase).replaceWith(line);
  else log.append(line);
  lines.set(phrase, line);
  if (log.children.length > MAX_DRAWN) log.firstChild.remove();
  return line;
}

function draw(phrase) {
  const line = place(phrase);
  settle();
  return line;
}

function settle() {
  $("copy").disabled = $("save").disabled = $("clear").disabled = !phrases.length;
  $("copied").textContent = "";
  $("correctable").hidden = !log.querySelector("button");
  inTab.set("transcript", phrases);
}

function add({ detail }) {
  if (state.practice === "watching" || state.scene !== "signs") return;
  const { source, gloss = null, also = [], spelled = false, alternatives = [], start_ms, end_ms } = detail;
  if (phrases.at(-1)?.source !== source || start_ms - lastEndMs >= PHRASE_GAP_MS) phrases.push({ source, words: [] });
  lastEndMs = end_ms;
  const { words } = phrases.at(-1);
  if (!gloss && words.at(-1)?.gloss === null) words.pop(); // one mark stands for a run of missed signs
  words.push({ gloss, also, spelled, guesses: alternatives.map((guess) => guess.gloss) });
  keepSigning(words.at(-1), detail);
  draw(phrases.at(-1));
  log.scrollTop = log.scrollHeight;
}

heard.addEventListener("final", add);
heard.addEventListener("unknown", add);
phrases.slice(-MAX_DRAWN).forEach(place);
log.scrollTop = log.scrollHeight;
settle();

// The log is one stop for the Tab key, and the arrow keys move among its words, from the last.
log.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const words = [...log.querySelectorAll("button")];
  if (step) (event.target === log ? words.at(-1) : words[words.indexOf(event.target) + step])?.focus();
};

$("copy").onclick = async () => {
  try {
    await navigator.clipboard.writeText(text());
    $("copied").textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(log); // a page without HTTPS has no clipboard
    $("copied").textContent = "Selected, for you to copy";
  }
};
$("save").onclick = () => save(new Blob([text()], { type: "text/plain;charset=utf-8" }), "captions.txt");
$("clear").onclick = () => {
  phrases = [];
  for (const list of [log, $("alternatives"), $("corrected")]) list.replaceChildren();
  settle();
  log.focus();
};
