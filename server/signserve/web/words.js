// The choice of model, vocabulary and spelling, and the searchable lists of signs and letters.

import { fillChips } from "./chips.js";
import { $, button, element } from "./dom.js";
import { pick } from "./learn.js";
import { search } from "./search.js";
import { state, watch } from "./state.js";
import { choose } from "./sync.js";
import { counted, isCharacter, taughtIn, titleOf, wordsOf } from "./vocabularies.js";

const CHARACTERS = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"];
const NUMBERS = Array.from({ length: 90 }, (_, n) => String(10 + n));

const labelOf = (vocabulary) => titleOf(vocabulary) + (vocabulary.glosses ? ` (${counted(wordsOf(vocabulary).length, "word")})` : "");

/** A menu shows only what holds: a choice that the server has not confirmed springs back. */
function drawMenus() {
  const { models, model, vocabularies, vocabulary, spelling } = state;
  if (!model) return;
  fill($("model"), models.map(({ name }) => [name, name]), model.name);
  fill($("vocabulary"), vocabularies.map((each) => [labelOf(each), each.name]), vocabulary.name);
  $("model-field").hidden = models.length < 2;
  $("spelling").querySelector('[value="auto"]').disabled = model.input !== "keypoints";
  $("spelling").value = spelling;
}

function fill(select, options, value) {
  const drawn = [...select.options].map((option) => [option.text, option.value]);
  if (JSON.stringify(drawn) !== JSON.stringify(options)) select.replaceChildren(...options.map(([text, each]) => new Option(text, each)));
  select.value = value;
}

/** A word may have several signs, so the one to show is that of the word which was sought. */
function chipOf({ gloss, like }) {
  if (like) return { gloss, note: `as in “${like}”`, value: isCharacter(like) ? gloss : like };
  return { gloss, note: isCharacter(gloss) && (/\d/.test(gloss) ? "number" : "letter"), value: gloss };
}

/** A word that is exactly in another vocabulary comes before one that only begins so in this. */
function pickFirstFound() {
  if (!state.vocabulary || !$("search").value.trim()) return;
  const { here: [near], elsewhere: [far] } = search(state, $("search").value);
  if (far && !(near?.rank <= far.rank)) switchFor(far);
  else if (near) pick(chipOf(near).value);
}

function drawSigns() {
  const { vocabulary } = state;
  if (!vocabulary) return;
  const { here, elsewhere } = search(state, $("search").value);
  const taught = new Set(taughtIn(vocabulary));
  fillChips($("signs"), here.map((found) => ({ ...chipOf(found), taught: taught.has(found.gloss) })), pick);
  $("elsewhere").replaceChildren(...elsewhere.map(offer));
  const total = counted(wordsOf(vocabulary).length, "word");
  $("sign-count").textContent = $("search").value.trim() ? `${here.length || "None"} of ${total}` : `${total}. Choose one to see it.`;
}

async function switchFor({ gloss, other }) {
  await choose({ vocabulary: other.name });
  $("search").focus();
  pick(gloss);
}

function offer({ gloss, other }) {
  const text = element("span", {}, element("b", {}, gloss), ` is in “${titleOf(other)}”`);
  return element("li", {}, text, button("Switch", () => switchFor({ gloss, other }), { className: "quiet", ariaLabel: `Switch to ${titleOf(other)} for ${gloss}` }));
}

for (const name of ["model", "vocabulary", "spelling"]) {
  $(name).onchange = () => {
    choose({ [name]: $(name).value });
    drawMenus();
  };
}
$("search").oninput = drawSigns;
$("search").addEventListener("keydown", ({ key, isComposing }) => key === "Enter" && !isComposing && pickFirstFound());
watch(["models", "model", "vocabularies", "vocabulary", "spelling"], drawMenus);
watch(["vocabularies", "vocabulary"], drawSigns);
fillChips($("letters"), CHARACTERS.map((gloss) => ({ gloss })), pick);
fillChips($("numbers"), NUMBERS.map((gloss) => ({ gloss })), pick);
