// Keeps the state true to the server: after each change, on coming back to the tab, and again and again while it fails.
// What the visitor chose is in the page's address. A plain address goes back to the tab's last choice, or the browser's last vocabulary.

import { explain } from "./messages.js";
import { api } from "./server.js";
import { state, update } from "./state.js";
import { inBrowser, inTab } from "./storage.js";
import { ALL, titleOf } from "./vocabularies.js";

const FIRST_CHOICE = "everyday";
const SPELLING = ["auto", "off", "only", "digits"];
const RETRY_MS = 1500;
const MAX_OTHERS_READ = 24;

const wanted = Object.fromEntries(new URLSearchParams(location.search || (inTab.get("address") ?? "")));
const lastVocabulary = inBrowser.get("vocabulary");
const otherTabs = new BroadcastChannel("signserve");
let latest, retry;

const scene = () => (wanted.scene === "desk" ? "desk" : "signs");

/** Any of `model`, `vocabulary`, `spelling` and `scene`; undefined is the usual one. It holds at once, if it has been read before. */
export function choose(changes) {
  Object.assign(wanted, changes);
  const known = state.vocabularies.find(({ name, glosses }) => glosses && name === changes.vocabulary);
  update({ notice: null, damaged: null, vocabulary: known ?? state.vocabulary, spelling: changes.spelling ?? state.spelling, scene: scene() });
  writeAddress();
  return refresh();
}

/** After this tab has changed something on the server. */
export function changed(choice = {}) {
  otherTabs.postMessage("changed");
  return choose(choice);
}

/** It never fails, and resolves once the state is no older than the call. */
export async function refresh() {
  clearTimeout(retry);
  const attempt = (latest = read(() => attempt === latest));
  let awaited;
  do await (awaited = latest);
  while (awaited !== latest);
}

async function read(isLatest) {
  try {
    const { models, speller } = await api("GET", "models");
    const access = await api("GET", "access");
    const summary = models.find(({ name }) => name === wanted.model) ?? models[0];
    const isKnown = summary.name === state.model?.name && !state.fault;
    const model = isKnown ? state.model : await api("GET", `models/${summary.name}`);
    const names = [...summary.vocabularies, ALL];
    const { vocabulary, notice, damaged } = await readChosen(model, names, access);
    if (!isLatest()) return;
    if (notice) delete wanted.vocabulary;
    if (wanted.vocabulary !== undefined) inBrowser.set("vocabulary", wanted.vocabulary);
    const before = (name) => (isKnown && state.vocabularies.find((each) => each.name === name)) || { name };
    const vocabularies = names.map((name) => (name === vocabulary.name ? vocabulary : before(name)));
    keep({ scene: scene(), models, speller, access, model, vocabulary, vocabularies, spelling: spellingFor(model, speller), fault: null, notice: notice ?? state.notice, damaged: damaged ?? state.damaged });
    writeAddress();
    readOthers(isLatest);
  } catch (error) {
    if (!isLatest()) return;
    update({ fault: explain(error) });
    retry = setTimeout(refresh, RETRY_MS);
  }
}

/** Only what differs, so that nothing else is drawn again. */
function keep(found) {
  update(Object.fromEntries(Object.entries(found).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(state[key]))));
}

function readVocabulary(model, name) {
  if (name === ALL) return { name, read_only: true, glosses: model.glosses, extends: [], inherited: [], examples: [], problems: [] };
  return api("GET", `vocabularies/${name}`, { query: { model: model.name } });
}

/** A token that was made for some vocabularies starts on the first that it may teach, or else on its first. */
async function readChosen(model, names, access) {
  const name = wanted.vocabulary ?? [...access.teach, ...(access.vocabularies ?? []), lastVocabulary].find((each) => names.includes(each));
  let fault, damaged;
  if (names.includes(name)) {
    try {
      return { vocabulary: await readVocabulary(model, name) };
    } catch (error) {
      if (!["damaged_vocabulary", "unknown_version"].includes(error.code)) throw error;
      fault = `“${name}” cannot be opened. ${explain(error)}`;
      if (error.code === "damaged_vocabulary") damaged = name;
    }
  } else if (name !== undefined) {
    fault = name === state.vocabulary?.name ? `“${name}” is no longer here.` : `There is no vocabulary called “${name}” here.`;
  }
  const vocabulary = await readVocabulary(model, names.includes(FIRST_CHOICE) ? FIRST_CHOICE : ALL);
  return { vocabulary, damaged, notice: fault && `${fault} Showing “${titleOf(vocabulary)}” instead.` };
}

/** For their sizes, and to search them. A shipped one never changes. */
async function readOthers(isLatest) {
  const { model, vocabulary, vocabularies } = state;
  const others = vocabularies.filter((each) => !each.read_only && each.name !== vocabulary.name).slice(0, MAX_OTHERS_READ);
  const answers = await Promise.allSettled(others.map(({ name }) => readVocabulary(model, name)));
  const all = vocabularies.map((each) => answers[others.indexOf(each)]?.value ?? (each.name === ALL ? readVocabulary(model, ALL) : each));
  if (isLatest()) keep({ vocabularies: all });
}

/** By default spelling is read among signs, where the two are of one language and both from keypoints. */
function spellingFor(model, speller) {
  const canMix = model.input === "keypoints";
  if (SPELLING.includes(wanted.spelling) && (canMix || wanted.spelling !== "auto")) return wanted.spelling;
  return canMix && [speller.language, "und"].includes(model.language) ? "auto" : "off";
}

function writeAddress() {
  const address = new URL(location);
  address.search = new URLSearchParams(Object.entries(wanted).filter(([, value]) => value !== undefined));
  history.replaceState(null, "", address);
  inTab.set("address", address.search);
}

otherTabs.onmessage = () => refresh();
addEventListener("focus", () => refresh());
document.addEventListener("visibilitychange", () => document.hidden || refresh());
