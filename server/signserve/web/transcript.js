// The captions so far, a phrase to a line, to copy or save.

import { $, element, save } from "./dom.js";
import { heard } from "./live.js";
import { state } from "./state.js";

const PHRASE_GAP_MS = 1500; // longer than the server's pause, since a learner stops after every sign
const MISSED = "[?]"; // as the server writes it in a phrase
const MAX_DRAWN = 300;
const MAX_SYNONYMS = 2;

const log = $("transcript");
let phrases = []; // each has its `glosses`, `source`, `end_ms` and `line`

const aside = (text) => element("span", { className: "aside" }, text);
const isRead = ({ glosses }) => glosses.some((gloss) => gloss !== MISSED);
const text = () => phrases.filter(isRead).map(({ glosses }) => `${glosses.join(" ")}\n`).join("");

function phraseFor({ source, start_ms }) {
  const last = phrases.at(-1);
  if (last?.source === source && start_ms - last.end_ms < PHRASE_GAP_MS) return last;
  const line = element("p", {}, ...(source === "demonstration" ? [aside("Demonstration:"), " "] : []));
  log.append(line);
  if (log.children.length > MAX_DRAWN) log.firstChild.remove();
  phrases.push({ glosses: [], source, line });
  return phrases.at(-1);
}

function add({ detail }) {
  if (state.practice !== "off") return;
  const { gloss, also, spelled, end_ms } = detail;
  const phrase = Object.assign(phraseFor(detail), { end_ms });
  if (gloss) {
    phrase.glosses.push(gloss);
    phrase.line.append(element("b", { className: spelled ? "spelled" : "" }, gloss), " ");
    if (also.length) phrase.line.append(aside(`(or ${also.slice(0, MAX_SYNONYMS).join(", ")})`), " ");
  } else if (phrase.glosses.at(-1) !== MISSED) {
    phrase.glosses.push(MISSED);
    phrase.line.append(aside("(unknown sign)"), " ");
  }
  log.scrollTop = log.scrollHeight;
  drawButtons();
}

function drawButtons() {
  $("copy").disabled = $("save").disabled = !text();
  $("clear").disabled = !phrases.length;
  $("copied").textContent = "";
}

heard.addEventListener("final", add);
heard.addEventListener("unknown", add);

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
  for (const list of [log, $("alternatives")]) list.replaceChildren();
  drawButtons();
  log.focus();
};
