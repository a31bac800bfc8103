// Records an example of a sign, and stores it if the visitor keeps it.

import { storeExample, tell } from "./changes.js";
import { $, show } from "./dom.js";
import { startCamera } from "./live.js";
import { explain } from "./messages.js";
import { api } from "./server.js";
import { mayTeach, state, update, watch } from "./state.js";
import { changed, refresh } from "./sync.js";
import { counted, titleOf } from "./vocabularies.js";

const COUNTDOWN_S = 3;
const RECORDING_MS = 3500;
const FIRST_NAME = $("target").defaultValue;

const wait = (ms) => new Promise((done) => setTimeout(done, ms));
const isListed = (name) => state.vocabularies.some((each) => each.name === name);
const unstored = []; // recordings that were kept, and refused while the next was being made
let recording = null; // the one under review: its `blob`, and once it is kept, its `gloss`
let storing = Promise.resolve();
let ownName = null; // the chosen vocabulary's, if it is a taught one

function review(taken) {
  URL.revokeObjectURL($("replay").src);
  recording = taken;
  $("review").hidden = !taken;
  if (!taken) return $("replay").removeAttribute("src");
  $("replay").src = URL.createObjectURL(taken.blob);
  $("replay").play().catch(() => {}); // it has controls, should the browser refuse to start it
  $("keep").focus({ preventScroll: true });
  $("review").scrollIntoView({ block: "nearest" });
}

async function record() {
  if (state.recording !== "off") return;
  review(null);
  tell("");
  update({ recording: "countdown", practice: "off" });
  try {
    const camera = await startCamera();
    if (!camera) throw new Error(state.streamFault);
    for (let left = COUNTDOWN_S; left > 0; left--) {
      show($("countdown"), String(left));
      $("stage").scrollIntoView({ block: "nearest" });
      await wait(1000);
    }
    if (!camera.active) throw new Error("The camera stopped before the recording began.");
    const recorder = new MediaRecorder(camera);
    const recorded = new Promise((done) => (recorder.ondataavailable = ({ data }) => done(data)));
    recorder.start();
    update({ recording: "on" });
    show($("countdown"), "Sign now");
    await wait(RECORDING_MS);
    recorder.stop();
    const blob = await recorded;
    update({ recording: "off" });
    review({ blob });
    tell("Keep this example, or retake it.");
  } catch (error) {
    update({ recording: "off" });
    tell(error.message, true);
  }
  show($("countdown"), null);
}

function keep() {
  if (!recording || recording.isBeingStored || !$("teach-form").reportValidity()) return;
  const name = $("target").value;
  const { glosses, extends: bases } = state.vocabulary;
  const newly = isListed(name) ? null : $("beside").checked ? { glosses, extends: bases } : { glosses: [] };
  const taken = Object.assign(recording, { gloss: $("gloss").value, isBeingStored: true });
  tell("Learning…");
  storing = storing.then(() => store(taken, name, newly));
}

async function store(taken, name, newly) {
  try {
    const keypoints = await api("POST", "keypoints", { body: taken.blob });
    if (taken.isGivenUp) return;
    const { example, takeBack } = await storeExample(name, taken.gloss, keypoints, newly);
    if (taken.isGivenUp) return await takeBack().finally(changed);
    if (taken === recording) review(null);
    await changed({ vocabulary: name });
    announce(example);
  } catch (error) {
    await refresh();
    if (taken.isGivenUp) return;
    if (taken !== recording) unstored.push(taken);
    tell(taken === recording ? explain(error) : `Your example of “${taken.gloss}” was not stored, and will be offered again. ${explain(error)}`, true);
  } finally {
    taken.isBeingStored = false;
    offerUnstored();
  }
}

function offerUnstored() {
  if (recording || state.recording !== "off" || !unstored.length) return;
  review(unstored.shift());
  $("gloss").value = recording.gloss;
}

function giveUp() {
  recording.isGivenUp = true;
  review(null);
}

function announce({ gloss, warnings }) {
  const count = state.vocabulary.examples.filter((example) => example.gloss === gloss).length;
  const summary = `Taught “${gloss}”, with ${counted(count, "example")}. ${count < 3 ? "Three or more make it surer." : "Try it now."}`;
  tell([summary, ...warnings.map(({ message }) => message)].join(" "), warnings.length > 0);
  update({ shown: gloss });
  if (!recording && state.recording === "off") $("record").focus();
}

function offerBeside() {
  const count = state.vocabulary && new Set([...state.vocabulary.glosses, ...state.vocabulary.inherited]).size;
  $("beside-field").hidden = !count || !state.access.key || isListed($("target").value);
  if (count) $("beside-text").textContent = `Beside the ${counted(count, "word")} of “${titleOf(state.vocabulary)}”`;
}

watch(["vocabulary", "vocabularies", "access"], ({ vocabulary, access }) => {
  if (!vocabulary) return;
  const { name, read_only } = vocabulary;
  if (ownName === $("target").value && !isListed(ownName)) $("target").value = FIRST_NAME;
  if (!read_only && name !== ownName) $("target").value = name;
  ownName = read_only ? null : name;
  if (access.teach.length && !mayTeach($("target").value)) $("target").value = access.teach[0];
  $("target").readOnly = access.teach.length > 0;
  $("teach-form").hidden = access.vocabularies !== null && !access.teach.length;
  $("cannot-teach").hidden = !$("teach-form").hidden;
  offerBeside();
});

$("target").oninput = offerBeside;
$("teach-form").onsubmit = (event) => {
  event.preventDefault();
  record();
};
$("retake").onclick = () => {
  giveUp();
  record();
};
$("keep").onclick = keep;
$("discard").onclick = () => {
  giveUp();
  tell("");
  $("record").focus();
  offerUnstored();
};
