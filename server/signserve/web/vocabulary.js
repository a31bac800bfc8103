// The choice of model and vocabulary, and the searchable list of its signs.

import { $, element, show } from "./dom.js";
import { api } from "./server.js";

const FIRST_CHOICE = "everyday";
const ALL = "";

class Choice extends EventTarget {
  model = null;
  vocabulary = null; // as the server describes it; all of the model's signs have the name ""

  query() {
    return { model: this.model?.name, vocabulary: this.vocabulary?.name };
  }

  /** Reads the server's lists again, chooses the vocabulary `name` or else the usual one, and fires "change". */
  async load(name) {
    const request = (this.request = Symbol());
    const { models } = await api("GET", "models");
    const model = await api("GET", `models/${$("model").value || models[0].name}`);
    const chosen = [name, FIRST_CHOICE, ALL].find((each) => each === ALL || model.vocabularies.includes(each));
    const vocabulary = chosen
      ? await api("GET", `vocabularies/${chosen}`, { query: { model: model.name } })
      : { name: ALL, read_only: true, glosses: model.glosses, examples: [], problems: [] };
    if (request !== this.request) return; // a later choice has overtaken this one
    Object.assign(this, { model, vocabulary });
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
$("search").oninput = listSigns;
