// The choice of model, vocabulary and spelling, and the searchable lists of signs and letters.

import { fillChips } from "./chips.js";
import { $, button, element } from "./dom.js";
import { pick } from "./learn.js";
import { state, watch } from "./state.js";
import { choose } from "./sync.js";
import { counted, search, taughtIn, titleOf, wordsOf } from "./vocabularies.js";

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

function drawSigns() {
  const { vocabulary } = state;
  if (!vocabulary) return;
  const { here, elsewhere } = search(state, $("search").value);
  const taught = new Set(taughtIn(vocabulary));
  fillChips($("signs"), here.map(({ gloss, like }) => ({ gloss, note: like && `as in “${like}”`, taught: taught.has(gloss) })), pick);
  $("elsewhere").replaceChildren(...elsewhere.map(offer));
  const total = counted(wordsOf(vocabulary).length, "word");
  $("sign-count").textContent = $("search").value.trim() ? `${here.length || "None"} of ${total}` : `${total}. Choose one to see it.`;
}

function offer({ gloss, other }) {
  const use = async () => {
    await choose({ vocabulary: other.name });
    $("search").focus();
    pick(gloss);
  };
  const text = element("span", {}, element("b", {}, gloss), ` is in “${titleOf(other)}”`);
  return element("li", {}, text, button("Switch", use, { className: "quiet", ariaLabel: `Switch to ${titleOf(other)} for ${gloss}` }));
}

for (const name of ["model", "vocabulary", "spelling"]) {
  $(name).onchange = () => {
    choose({ [name]: $(name).value });
    drawMenus();
  };
}
$("search").oninput = drawSigns;
watch(["models", "model", "vocabularies", "vocabulary", "spelling"], drawMenus);
watch(["vocabularies", "vocabulary"], drawSigns);
fillChips($("letters"), CHARACTERS.map((gloss) => ({ gloss })), pick);
fillChips($("numbers"), NUMBERS.map((gloss) => ({ gloss })), pick);
