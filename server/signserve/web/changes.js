// Changing a vocabulary: what the teaching card's parts share. One change runs at a time, and deletions can be undone.

import { $, report } from "./dom.js";
import { explain } from "./messages.js";
import { api } from "./server.js";
import { state, watch } from "./state.js";
import { changed, refresh } from "./sync.js";

let undos = []; // each has the `vocabulary` that it is for, `what` went, and `restore`
let isBusy = false;

export const tell = (text, failed) => report($("teach-result"), text, failed);

export function change(method, path, { query, body } = {}) {
  return api(method, `vocabularies/${path}`, { query: { model: state.model?.name, ...query }, body });
}

/**
 * Gives the example, and a function that takes back all that was stored. If it is refused, nothing is left.
 * A missing vocabulary is made from `newly`, if that is given.
 */
export async function storeExample(name, gloss, keypoints, newly) {
  const found = await change("GET", name).catch((error) => (newly && error.code === "unknown_vocabulary" ? null : Promise.reject(error)));
  if (!found) await change("PUT", name, { body: newly });
  try {
    const example = await change("POST", `${name}/examples`, { query: { gloss }, body: keypoints });
    return { example, takeBack: () => remove(name, found, example) };
  } catch (error) {
    await remove(name, found).catch(() => {}); // the first fault is the one to tell
    throw error;
  }
}

async function remove(name, wasThere, example) {
  const isNew = example && !wasThere?.examples.some(({ id }) => id === example.id);
  if (isNew) await change("DELETE", `${name}/examples/${example.id}`).catch((error) => error.code === "unknown_example" || Promise.reject(error));
  if (!wasThere && !(await change("GET", name)).examples.length) await change("DELETE", name);
}

/** A click's handler that shows `work`'s failure. */
export function guarded(work) {
  return async () => {
    if (isBusy) return;
    isBusy = true;
    try {
      await work();
    } catch (error) {
      await refresh();
      tell(explain(error), true);
    } finally {
      isBusy = false;
    }
  };
}

/** Says that `what` was deleted from the chosen vocabulary. */
export function offerUndo(what, restore) {
  undos.push({ vocabulary: state.vocabulary.name, what, restore });
  tell(`Deleted ${what}.`);
  drawUndo();
  $("undo").focus();
}

function drawUndo() {
  undos = undos.filter(({ vocabulary }) => vocabulary === state.vocabulary.name);
  $("undo").hidden = !undos.length;
  $("undo").ariaLabel = undos.length ? `Undo deleting ${undos.at(-1).what}` : null;
}

$("undo").onclick = guarded(async () => {
  const { what, restore } = undos.at(-1);
  await restore();
  undos.pop();
  await changed();
  drawUndo();
  tell(`Brought back ${what}.`);
  if ($("undo").hidden) $("gloss").focus();
});
watch(["vocabulary"], drawUndo);

// The second click of a double click lands on whatever has taken the deleted row's place.
function ignoreRepeats(event) {
  if (event.detail < 2 || !event.target.closest("button, summary")) return;
  event.preventDefault();
  event.stopPropagation();
}
$("teach").addEventListener("click", ignoreRepeats, { capture: true });
