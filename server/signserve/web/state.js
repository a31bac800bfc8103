// All that the page's parts share. They change it only through `update`, and draw from it only through `watch`.

export const state = {
  // What the server has, as sync.js last read it.
  models: [],
  model: null, // with its `glosses` and `synonyms`
  speller: null,
  access: { key: true, vocabularies: null, teach: [] }, // what the visitor's key or token allows
  vocabularies: [], // in the menu's order; one that has not been read has a `name` alone
  vocabulary: null, // the chosen one; all of the model's signs have the name ""
  spelling: "auto",
  fault: null, // why the server could not be read
  notice: null,
  damaged: null, // the name of a chosen vocabulary that cannot be opened
  needsKey: false,
  // What the visitor is doing.
  scene: "signs", // or "desk"
  grammar: null, // the desk's, once the server has accepted it
  phrase: null, // the desk's phrase that is shown: its `signs` and its `text`
  source: "off", // or "camera", or "demonstration"
  stream: "off", // or "connecting", "live", "lost" or "refused"
  streamFault: null,
  shown: null, // the gloss whose demonstration is playing
  practice: "off", // or "watching", or "passed"
  recording: "off", // or "countdown", or "on"
};

const watchers = [];

export function update(changes) {
  Object.assign(state, changes);
  for (const watcher of watchers) {
    if (watcher.keys.every((key, n) => state[key] === watcher.seen[n])) continue;
    watcher.seen = watcher.keys.map((key) => state[key]);
    watcher.draw(state);
  }
}

/** Calls `draw` whenever one of the state's `keys` has changed. */
export function watch(keys, draw) {
  watchers.push({ keys, draw, seen: keys.map((key) => state[key]) });
}

export const mayTeach = (name) => state.access.key || state.access.teach.includes(name);
export const mayReplay = (name) => state.access.key || Boolean(state.access.vocabularies?.includes(name));

/** A stream's or a route's options for what is chosen. The desk has all the model's signs. */
export function query() {
  const model = state.model?.name;
  return state.scene === "desk" ? { model } : { model, vocabulary: state.vocabulary?.name, spelling: state.spelling };
}
