// The taught signs and their examples: replaying them, and deleting them with a way back.

import { change, guarded, offerUndo, tell } from "./changes.js";
import { $, button, element } from "./dom.js";
import { Player } from "./player.js";
import { mayReplay, mayTeach, state, watch } from "./state.js";
import { changed } from "./sync.js";
import { counted, taughtIn } from "./vocabularies.js";

const MAX_OPEN_EXAMPLES = 30; // with more, each sign starts folded
const DAY_MS = 86400000;
const EARLIEST_MS = Date.UTC(2020, 0);

const player = new Player($("example"));
const toggled = new Map(); // whether the visitor opened or folded a sign
let replayed = null;

/** It never changes, as a row's number would. */
const labelOf = (id) => `Example ${id.slice(-4)}`;

/** An id begins with the time in nanoseconds, unless another program made it. */
function whenTaught(id) {
  const time = Number(BigInt(`0x${id.slice(0, 16)}`) / 1000000n);
  return time > EARLIEST_MS && time < Date.now() + DAY_MS ? new Date(time).toLocaleString([], { dateStyle: "short", timeStyle: "short" }) : "";
}

const pathOf = (id) => `${state.vocabulary.name}/examples/${id}`;
const quiet = (text, ariaLabel, work, may = mayTeach) => button(text, guarded(work), { className: "quiet", ariaLabel, hidden: !may(state.vocabulary.name) });

async function replay(example) {
  const file = example && (await change("GET", pathOf(example.id)));
  replayed = example?.id;
  player.play(file);
  $("example").hidden = !file;
  if (!file) return;
  $("example").ariaLabel = `${labelOf(example.id)} of ${example.gloss}`;
  $("example").scrollIntoView({ block: "nearest" });
}

/** Each is read first, so that it can be taught again. */
async function remove(examples, what) {
  const { name } = state.vocabulary;
  const files = [];
  try {
    for (const { id } of examples) {
      const file = await change("GET", `${name}/examples/${id}`);
      await change("DELETE", `${name}/examples/${id}`);
      files.push(file);
    }
  } finally {
    await changed();
    if (files.length) offerUndo(what, () => restore(name, files));
  }
}

async function restore(name, files) {
  for (; files.length; files.shift()) await change("POST", `${name}/examples`, { query: { gloss: files[0].gloss }, body: files[0] });
}

function row(id, warnings, ...buttons) {
  const label = element("span", {}, labelOf(id), " ", element("small", { className: "aside" }, whenTaught(id)));
  return element("li", {}, label, ...buttons, ...warnings.map((text) => element("p", { className: "failed" }, text)));
}

function exampleRow(example) {
  const { id, gloss, warnings = [] } = example;
  const name = `example ${id.slice(-4)} of ${gloss}`;
  const buttons = [quiet("Replay", `Replay ${name}`, () => replay(example), mayReplay), quiet("Delete", `Delete ${name}`, () => remove([example], `an example of “${gloss}”`))];
  return row(id, warnings.map(({ message }) => message), ...buttons);
}

function damagedRow({ example: id }) {
  const removeIt = async () => {
    await change("DELETE", pathOf(id));
    await changed();
    tell("Deleted the damaged example.");
    $("gloss").focus();
  };
  return row(id, ["This example is damaged, and is not used."], quiet("Delete", `Delete the damaged example ${id.slice(-4)}`, removeIt));
}

function signGroup(gloss, all) {
  const examples = all.filter((example) => example.gloss === gloss);
  const doubtful = examples.filter(({ warnings }) => warnings?.length).length;
  const about = ` ${counted(examples.length, "example")}${doubtful ? `, ${doubtful} to check` : ""}`;
  const list = element("ul", { className: "rows" });
  const whole = quiet("Delete the whole sign", `Delete the whole sign ${gloss}`, () => remove(examples, `the sign “${gloss}”`));
  const summary = element("summary", {}, element("b", {}, gloss), element("span", { className: "small" }, about));
  const group = element("details", { open: toggled.get(gloss) ?? all.length <= MAX_OPEN_EXAMPLES }, summary, list, whole);
  const fill = () => group.open && !list.children.length && list.append(...examples.map(exampleRow));
  summary.onclick = () => toggled.set(gloss, !group.open);
  group.ontoggle = fill;
  fill();
  return group;
}

watch(["vocabulary", "access"], ({ vocabulary }) => {
  if (!vocabulary) return;
  const { examples, problems } = vocabulary;
  const damaged = problems.filter(({ example }) => example).map(damagedRow);
  const lacking = problems.filter(({ code }) => code === "unknown_gloss").length;
  $("examples").replaceChildren(
    ...taughtIn(vocabulary).map((gloss) => signGroup(gloss, examples)),
    ...(damaged.length ? [element("ul", { className: "rows" }, ...damaged)] : []),
    ...(lacking ? [element("p", { className: "small" }, `This model lacks ${lacking} of the vocabulary's words.`)] : []),
    ...(problems.some(({ code }) => code === "cannot_teach") ? [element("p", { className: "small" }, "This model cannot use taught signs.")] : []),
  );
  if (!examples.some(({ id }) => id === replayed)) replay(null);
});

// One of the model's own signs that a taught vocabulary was given.
watch(["vocabulary", "shown"], ({ vocabulary, shown, access }) => {
  $("remove-shown").hidden = vocabulary.read_only || !access.key || !vocabulary.glosses.includes(shown);
  $("remove-shown").textContent = `Delete the built-in “${shown}”`;
});
$("remove-shown").onclick = guarded(async () => {
  const { vocabulary: { name }, shown } = state;
  const setGlosses = async (edit) => change("PUT", name, { body: { glosses: edit((await change("GET", name)).glosses) } });
  await setGlosses((glosses) => glosses.filter((gloss) => gloss !== shown));
  await changed();
  offerUndo(`the built-in “${shown}”`, () => setGlosses((glosses) => [...glosses, shown]));
});
