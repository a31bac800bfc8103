// Records examples of a sign, and manages the taught vocabulary.

import { $, element, report, save, show } from "./dom.js";
import { api } from "./server.js";
import { startCamera } from "./live.js";
import { choice, choose } from "./vocabulary.js";

const COUNTDOWN_S = 3;
const RECORDING_MS = 3500;

const wait = (ms) => new Promise((done) => setTimeout(done, ms));
const tell = (text, failed) => report($("teach-result"), text, failed);
const isNew = (name) => !choice.model?.vocabularies.includes(name);
let recording = null;

/** Runs a button's work once at a time, and shows its failure. */
async function attempt(button, work) {
  button.disabled = true;
  try {
    await work();
  } catch (error) {
    tell(error.message, true);
  } finally {
    button.disabled = false;
  }
}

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
  review(null);
  const camera = await startCamera();
  if (!camera) return tell("Recording needs the camera.", true);
  tell("Start with your hands down, make the sign once, and lower them again.");
  $("stage").scrollIntoView({ block: "nearest" });
  try {
    for (let left = COUNTDOWN_S; left > 0; left--) {
      show($("countdown"), String(left));
      await wait(1000);
    }
    if (!camera.active) throw new Error("The camera stopped before the recording began.");
    const recorder = new MediaRecorder(camera);
    const recorded = new Promise((done) => (recorder.ondataavailable = ({ data }) => done(data)));
    recorder.start();
    $("stage").classList.add("recording");
    show($("countdown"), "Sign now");
    await wait(RECORDING_MS);
    recorder.stop();
    review(await recorded);
    tell("Keep this example, or retake it.");
  } finally {
    $("stage").classList.remove("recording");
    show($("countdown"), null);
  }
}

async function keep() {
  if (!$("teach-form").reportValidity()) return;
  const [name, model] = [$("target").value, choice.model?.name];
  tell("Learning…");
  // Asked afresh: a PUT would replace the glosses of a vocabulary that was made since the page loaded.
  const { vocabularies } = await api("GET", "vocabularies", { query: { model } });
  if (!vocabularies.some((each) => each.name === name)) {
    const glosses = $("beside").checked ? choice.vocabulary.glosses : [];
    await api("PUT", `vocabularies/${name}`, { query: { model }, body: { glosses } });
  }
  const query = { gloss: $("gloss").value, model };
  const { gloss, warnings } = await api("POST", `vocabularies/${name}/examples`, { query, body: recording });
  review(null);
  await choose(name);
  const count = choice.vocabulary.examples.filter((example) => example.gloss === gloss).length;
  const advice = count < 3 ? "Three or more make it surer." : "Try it now.";
  const summary = `Taught “${gloss}”, with ${count} example${count === 1 ? "" : "s"}. ${advice}`;
  tell([summary, ...warnings.map((warning) => warning.message)].join(" "), warnings.length > 0);
  $("record").focus();
}

function exampleRow({ id, gloss }, number) {
  const { name } = choice.vocabulary;
  const button = element("button", { className: "quiet", ariaLabel: `Delete example ${number} of ${gloss}` }, "Delete");
  button.onclick = () =>
    attempt(button, async () => {
      await api("DELETE", `vocabularies/${name}/examples/${id}`);
      await choose(name);
      tell(`Deleted an example of “${gloss}”.`);
      $("gloss").focus();
    });
  return element("li", {}, element("span", {}, gloss, element("span", { className: "small" }, ` example ${number}`)), button);
}

function offerBeside() {
  const count = choice.vocabulary?.glosses.length;
  $("beside-field").hidden = !count || !isNew($("target").value);
  $("beside-text").textContent = `Beside the ${count?.toLocaleString("en")} signs chosen above`;
}

choice.addEventListener("change", () => {
  const { name, read_only, examples, problems } = choice.vocabulary;
  const counts = new Map();
  const next = (gloss) => counts.set(gloss, (counts.get(gloss) ?? 0) + 1).get(gloss);
  $("examples").replaceChildren(...examples.map((example) => exampleRow(example, next(example.gloss))));
  $("export").hidden = $("delete-vocabulary").hidden = read_only;
  if (!read_only) $("target").value = name;
  tell(problems.map((problem) => problem.message).join(" "), true);
  offerBeside();
});

$("target").oninput = offerBeside;
$("teach-form").onsubmit = (event) => {
  event.preventDefault();
  attempt($("record"), record);
};
$("retake").onclick = () => attempt($("record"), record);
$("keep").onclick = () => attempt($("keep"), keep);
$("discard").onclick = () => {
  review(null);
  tell("");
  $("record").focus();
};
$("delete-vocabulary").onclick = () =>
  attempt($("delete-vocabulary"), async () => {
    const { name } = choice.vocabulary;
    if (!confirm(`Delete “${name}” and all its examples?`)) return;
    await api("DELETE", `vocabularies/${name}`);
    await choose();
    tell(`Deleted “${name}”.`);
  });
$("export").onclick = () =>
  attempt($("export"), async () => {
    const { name } = choice.vocabulary;
    save(await api("GET", `vocabularies/${name}/export`), `${name}.zip`);
  });
$("import").onchange = ({ target }) =>
  attempt(target, async () => {
    const [file] = target.files;
    target.value = "";
    const name = file.name.toLowerCase().replace(/\.zip$/, "").replace(/[^a-z0-9_-]+/g, "-").slice(0, 64);
    await api("POST", `vocabularies/${name}/import`, { body: file });
    await choose(name);
    tell(`Imported “${name}”.`);
  });
