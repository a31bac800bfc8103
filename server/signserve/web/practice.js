// Practice: watches for an attempt at the sign that is shown, and says that it was right or what was off.

import { Attempts } from "./attempts.js";
import { $, element } from "./dom.js";
import { heard, startCamera } from "./live.js";
import { explain } from "./messages.js";
import { api } from "./server.js";
import { query, state, update, watch } from "./state.js";
import { isCharacter } from "./vocabularies.js";

const LABELS = { off: "Practise it", watching: "Done", passed: "Once more" };
const RIGHT_STAYS_MS = 3000;
const READING_MS = 1500; // a verdict stays at least this long, however soon the next attempt begins

let attempts = null;
let saidAt, fading;

function say(heading, text, isRight = false) {
  clearTimeout(fading);
  if (isRight) fading = setTimeout(() => say(null), RIGHT_STAYS_MS);
  saidAt = performance.now();
  $("verdict").classList.toggle("right", isRight);
  $("verdict").replaceChildren(...(heading ? [element("b", {}, heading), text] : []));
}

function advice({ rival, feedback, reason }) {
  const notes = [...feedback.map(({ message }) => message), ...(rival ? [`That was more like “${rival}”.`] : [])];
  if (notes.length) return ["Not quite", notes.join(" ")];
  if (reason === "no_person") return ["Not quite", explain({ code: reason })];
  return ["Not sure", "It could not tell. Try again, as the drawn signer makes it."];
}

async function judge(frames) {
  if (!frames) return;
  const mine = attempts;
  const { videoWidth: width, videoHeight: height } = $("camera");
  try {
    const verdict = await api("POST", "verify", { query: { ...query(), spelling: "off", gloss: state.shown }, body: { width, height, frames } });
    if (mine !== attempts) return;
    if (!verdict.match) return say(...advice(verdict));
    update({ practice: "passed" });
    say("Right!", `That was “${verdict.gloss}”.`, true);
  } catch (error) {
    if (mine === attempts) say("That could not be judged", explain(error));
  }
}

heard.addEventListener("ack", ({ detail: { t_ms, keypoints } }) => {
  judge(attempts?.push({ t_ms, ...keypoints }, $("camera").videoWidth / $("camera").videoHeight));
  if (attempts?.isUnderWay && performance.now() - saidAt > READING_MS) say(null);
});
heard.addEventListener("pause", () => judge(attempts?.end()));

watch(["practice", "shown"], ({ practice, shown }) => {
  attempts = practice === "watching" ? new Attempts(isCharacter(shown) && shown.length === 1) : null;
  $("practise").textContent = LABELS[practice];
  $("practise").disabled = !shown;
  say(null);
});

$("practise").onclick = async () => {
  if (state.practice === "watching") return update({ practice: "off" });
  if (!(await startCamera())) return;
  update({ practice: "watching" });
  $("stage").scrollIntoView({ block: "nearest" });
};
