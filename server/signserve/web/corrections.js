// A visitor says what a caption should have been, and that signing is taught as an example of the word.
// The page keeps the keypoints itself, so that a caption can be corrected after the stream has ended or changed.

import { storeExample } from "./changes.js";
import { $, button, element, report } from "./dom.js";
import { heard } from "./live.js";
import { explain } from "./messages.js";
import { mayTeach, state } from "./state.js";
import { changed } from "./sync.js";
import { unaccented, wordsOf } from "./vocabularies.js";

const RECENT_MS = 15000;
const MARGIN_MS = 35;
const MAX_KEPT = 50;

const signings = new Map(); // by word: its keypoint `file`, and once it is taught, what was `stored`
let recent = [];
let size;

heard.addEventListener("ack", ({ detail: { t_ms, keypoints } }) => {
  if (!keypoints) return;
  recent = [...recent.filter((frame) => frame.t_ms > t_ms - RECENT_MS), { t_ms, ...keypoints }];
  size = { width: $("camera").videoWidth, height: $("camera").videoHeight };
});

export function keepSigning(word, { source, start_ms, end_ms }) {
  const frames = recent.filter(({ t_ms }) => t_ms >= start_ms - MARGIN_MS && t_ms <= end_ms + MARGIN_MS);
  if (source === "camera" && frames.length > 1) signings.set(word, { file: { ...size, frames } });
  if (signings.size > MAX_KEPT) signings.delete(signings.keys().next().value);
}

/** Where a correction goes, and how that vocabulary is made if it is missing. A shipped one cannot change, so it is extended. */
function target() {
  const { vocabulary: { name, read_only, glosses }, access, model } = state;
  if (model.task !== "isolated") return null;
  if (!read_only && mayTeach(name)) return { name };
  if (access.key) return { name: `my-${name || "all-signs"}`.slice(0, 64), newly: name ? { extends: [name] } : { glosses } };
  return access.teach.length ? { name: access.teach[0] } : null;
}

async function teach(word, signing, { name, newly }) {
  report($("corrected"), "Learning…");
  try {
    const stored = await storeExample(name, word.gloss, signing.file, newly);
    const { example } = stored;
    if (example.id !== signing.stored?.example.id) {
      await signing.stored?.takeBack(); // an earlier correction was wrong
      signing.stored = stored;
    }
    await changed({ vocabulary: name });
    report($("corrected"), `It has learnt how you sign “${example.gloss}”. That example is in “${name}”, below, where you can delete it.`);
  } catch (error) {
    report($("corrected"), `The caption is corrected, but nothing was learnt. ${explain(error)}`, true);
  }
}

/** Changes `word` if the visitor gives another, and then calls `onChange`. */
export function askForCorrection(word, onChange) {
  const [dialog, signing, into] = [$("correcting"), signings.get(word), state.vocabulary && target()];
  const choices = word.guesses.filter((gloss) => gloss !== word.gloss).map((gloss) => button(gloss, () => dialog.close(gloss), { type: "button" }));
  $("right-words").replaceChildren(...choices.map((choice) => element("li", {}, choice)));
  $("correcting-note").textContent =
    signing && into ? `The movements of that sign will be stored on the server, in “${into.name}”, so that it learns. No picture is.` : "This changes the caption here. The server learns nothing.";
  $("right-word").value = dialog.returnValue = "";
  $("correcting-form").onsubmit = (event) => {
    event.preventDefault();
    dialog.close($("right-word").value.trim());
  };
  dialog.onclose = () => {
    const gloss = dialog.returnValue;
    if (!gloss) return;
    const isSign = state.vocabulary && wordsOf(state.vocabulary).some((each) => unaccented(each) === unaccented(gloss));
    Object.assign(word, { gloss, also: [], spelled: word.spelled && !isSign });
    onChange();
    if (signing && into && !word.spelled) teach(word, signing, into);
    else report($("corrected"), "The caption is corrected. Nothing was stored.");
  };
  dialog.showModal();
}

$("keep-caption").onclick = () => $("correcting").close("");
