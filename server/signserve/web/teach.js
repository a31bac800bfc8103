// Records an example of a sign, and stores it if the visitor keeps it.

import { change, tell } from "./changes.js";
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
let recording = null;
let keeping = null; // the recording that is being stored
let ownName = null; // the chosen vocabulary's, if it is a taught one

function review(blob) {
  URL.revokeObjectURL($("replay").src);
  recording = blob;
  $("review").hidden = !blob;
  if (!blob) return $("replay").removeAttribute("src");
  $("replay").src = URL.createObjectURL(blob);
  $("replay").play().catch(() => {}); // it has controls, should the browser refuse to start it
  $("keep").focus();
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
    review(blob);
    tell("Keep this example, or retake it.");
  } catch (error) {
    update({ recording: "off" });
    tell(error.message, true);
  }
  show($("countdown"), null);
}

/** Gives the example, and a function that takes back all that was stored. If it is refused, nothing is left. */
async function store(name, gloss, keypoints, mayCreate) {
  const found = await change("GET", name).catch((error) => (mayCreate && error.code === "unknown_vocabulary" ? null : Promise.reject(error)));
  const beside = { glosses: state.vocabulary.glosses, extends: state.vocabulary.extends };
  if (!found) await change("PUT", name, { body: $("beside").checked ? beside : { glosses: [] } });
  try {
    const example = await change("POST", `${name}/examples`, { query: { gloss }, body: keypoints });
    return { example, takeBack: () => remove(name, found, example) };
  } catch (error) {
    await remove(name, found).catch(() => {}); // the first fault is the one to tell
    throw error;
  }
}

async function remove(name, wasThere, example) {
  if (example && !wasThere?.examples.some(({ id }) => id === example.id)) await change("DELETE", `${name}/examples/${example.id}`);
  if (!wasThere && !(await change("GET", name)).examples.length) await change("DELETE", name);
}

async function keep() {
  if (keeping === recording || !$("teach-form").reportValidity()) return;
  const taken = (keeping = recording);
  const name = $("target").value;
  const [text, mayCreate] = [$("gloss").value, !isListed(name)];
  tell("Learning…");
  try {
    const keypoints = await api("POST", "keypoints", { body: taken });
    if (taken !== recording) return;
    const { example, takeBack } = await store(name, text, keypoints, mayCreate);
    if (taken !== recording) return await takeBack().finally(changed);
    review(null);
    await changed({ vocabulary: name });
    announce(example);
  } catch (error) {
    await refresh();
    if (taken === recording) tell(explain(error), true);
  } finally {
    if (keeping === taken) keeping = null;
  }
}

function announce({ gloss, warnings }) {
  const count = state.vocabulary.examples.filter((example) => example.gloss === gloss).length;
  const summary = `Taught “${gloss}”, with ${counted(count, "example")}. ${count < 3 ? "Three or more make it surer." : "Try it now."}`;
  tell([summary, ...warnings.map(({ message }) => message)].join(" "), warnings.length > 0);
  update({ shown: gloss });
  $("record").focus();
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
$("retake").onclick = record;
$("keep").onclick = keep;
$("discard").onclick = () => {
  review(null);
  tell("");
  $("record").focus();
};
