// The choice of model, vocabulary and spelling, and the searchable list of its signs.

import { $, element, show } from "./dom.js";
import { api } from "./server.js";

const FIRST_CHOICE = "everyday";
const ALL = "";

class Choice extends EventTarget {
  model = null;
  speller = null;
  vocabulary = null; // as the server describes it; all of the model's signs have the name ""

  query() {
    return { model: this.model?.name, vocabulary: this.vocabulary?.name, spelling: $("spelling").value };
  }

  /** Reads the server's lists again, chooses the vocabulary `name` or else the usual one, and fires "change". */
  async load(name) {
    const request = (this.request = Symbol());
    const { models, speller } = await api("GET", "models");
    const model = await api("GET", `models/${$("model").value || models[0].name}`);
    const chosen = [name, FIRST_CHOICE, ALL].find((each) => each === ALL || model.vocabularies.includes(each));
    const vocabulary = chosen
      ? await api("GET", `vocabularies/${chosen}`, { query: { model: model.name } })
      : { name: ALL, read_only: true, glosses: model.glosses, examples: [], problems: [] };
    if (request !== this.request) return; // a later choice has overtaken this one
    if (model.name !== this.model?.name) offerSpelling(model, speller);
    Object.assign(this, { model, speller, vocabulary });
    fill($("model"), models.map((each) => [each.name, each.name]), model.name);
    const all = [`All ${model.glosses.length.toLocaleString("en")} signs`, ALL];
    fill($("vocabulary"), [...model.vocabularies.map((each) => [each, each]), all], chosen);
    $("model-field").hidden = models.length < 2;
    listSigns();
    this.dispatchEvent(new Event("change"));
  }
}

export const choice = new Choice();

function fill(select, options, value) {
  select.replaceChildren(...options.map(([text, each]) => new Option(text, each)));
  select.value = value;
}

/** Spelling is read among signs where the two are of one language, and both from keypoints. */
function offerSpelling(model, speller) {
  const select = $("spelling");
  const amongSigns = select.querySelector('[value="auto"]');
  amongSigns.disabled = model.input !== "keypoints";
  const fits = !amongSigns.disabled && [speller.language, "und"].includes(model.language);
  if (["auto", "off"].includes(select.value)) select.value = fits ? "auto" : "off";
}

function listSigns() {
  if (!choice.vocabulary) return;
  const taught = new Set(choice.vocabulary.examples.map((example) => example.gloss));
  const all = [...new Set([...taught, ...choice.vocabulary.glosses.toSorted()])];
  const wanted = $("search").value.trim().toLowerCase();
  const found = all.filter((gloss) => gloss.toLowerCase().includes(wanted));
  $("signs").replaceChildren(...found.map((gloss) => element("li", { className: taught.has(gloss) ? "taught" : "" }, gloss)));
  const total = `${all.length.toLocaleString("en")} sign${all.length === 1 ? "" : "s"}`;
  $("sign-count").textContent = wanted ? `${found.length} of ${total}` : total;
}

export async function choose(name) {
  try {
    show($("problem"), null);
    await choice.load(name);
  } catch (error) {
    show($("problem"), error.message);
  }
}

$("model").onchange = $("vocabulary").onchange = () => choose($("vocabulary").value);
$("spelling").onchange = () => choice.dispatchEvent(new Event("change"));
$("search").oninput = listSigns;
