// A clip that is dropped on the page, or chosen.

import { $, api, report, showGuesses } from "./dom.js";
import { choice } from "./vocabulary.js";

const REASONS = {
  no_person: "nobody is in view.",
  no_hands: "no hands are in view.",
  unsure: "not sure. It may be a sign outside this vocabulary.",
};

let latest;

async function recognise(file) {
  if (!file) return;
  latest = file;
  report($("clip-result"), `Reading ${file.name}…`);
  showGuesses($("clip-alternatives"), []);
  try {
    const answer = await api("POST", "predict", { query: choice.query(), body: file });
    if (file !== latest) return;
    const ms = Math.round(Object.values(answer.timings_ms).reduce((sum, each) => sum + each));
    const verdict = answer.gloss ? `${answer.gloss} (${ms} ms, exit layer ${answer.exit_layer})` : REASONS[answer.reason];
    report($("clip-result"), `${file.name}: ${verdict}`);
    showGuesses($("clip-alternatives"), answer.predictions);
  } catch (error) {
    if (file === latest) report($("clip-result"), `${file.name}: ${error.message}`, true);
  }
}

$("clip").onchange = ({ target }) => {
  recognise(target.files[0]);
  target.value = "";
};

// Anywhere on the page, or a near miss would make the browser leave it to show the file.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    $("drop").classList.toggle("over", type === "dragover");
    if (type === "drop") recognise(event.dataTransfer.files[0]);
  });
}
