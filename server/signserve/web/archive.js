// A whole taught vocabulary: exporting, importing and deleting it.

import { change, guarded, tell } from "./changes.js";
import { $, save } from "./dom.js";
import { state, watch } from "./state.js";
import { changed } from "./sync.js";
import { unaccented } from "./vocabularies.js";

const NAME = /^[a-z0-9_-]{1,64}$/;
const TAKEN = ["vocabulary_exists", "read_only"];

function freeName(text) {
  const stem = unaccented(text).replace(/[^a-z0-9_]+/g, "-").replace(/^-|-$/g, "").slice(0, 60) || "imported";
  let name = stem;
  for (let n = 2; state.vocabularies.some((each) => each.name === name); n++) name = `${stem}-${n}`;
  return name;
}

/** Gives null if the visitor cancels. */
function askForName(reason, suggestion) {
  const dialog = $("naming");
  $("naming-reason").textContent = reason;
  $("new-name").value = suggestion;
  dialog.returnValue = "";
  dialog.showModal();
  $("new-name").select();
  return new Promise((done) => (dialog.onclose = () => done(dialog.returnValue ? $("new-name").value : null)));
}

async function importFile(file) {
  const stem = file.name.replace(/\.zip$/i, "");
  let name = NAME.test(stem) ? stem : await askForName(`“${stem}” cannot be a vocabulary's name.`, freeName(stem));
  while (name) {
    try {
      tell("Importing…");
      await change("POST", `${name}/import`, { body: file });
      await changed({ vocabulary: name });
      return tell(`Imported “${name}”.`);
    } catch (error) {
      if (!TAKEN.includes(error.code)) throw error;
      tell("");
      name = await askForName(`There is already a vocabulary called “${name}”.`, freeName(name));
    }
  }
}

watch(["vocabulary", "access", "damaged"], ({ vocabulary, access, damaged }) => {
  if (!vocabulary) return;
  $("export").hidden = vocabulary.read_only;
  $("import-field").hidden = !access.key;
  $("delete-vocabulary").hidden = vocabulary.read_only || !access.key;
  $("delete-damaged").hidden = !damaged || !access.key;
  $("delete-damaged").textContent = `Delete the damaged “${damaged}”`;
});

$("import").onchange = ({ target }) => {
  const [file] = target.files;
  target.value = "";
  if (file) guarded(() => importFile(file))();
};
$("export").onclick = guarded(async () => {
  const { name } = state.vocabulary;
  save(await change("GET", `${name}/export`), `${name}.zip`);
});
$("delete-vocabulary").onclick = guarded(() => deleteVocabulary(state.vocabulary.name));
$("delete-damaged").onclick = guarded(() => deleteVocabulary(state.damaged));

async function deleteVocabulary(name) {
  if (!confirm(`Delete “${name}” and all its examples, for good?`)) return;
  await change("DELETE", name);
  await changed({ vocabulary: undefined });
  tell(`Deleted “${name}”.`);
  $("gloss").focus();
}
