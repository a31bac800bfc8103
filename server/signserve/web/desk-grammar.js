// The front desk's grammar, which a developer can edit. It holds once the server has accepted it.

import { match } from "./client.js";
import { $, report } from "./dom.js";
import { explain } from "./messages.js";
import { SERVER, signedIn } from "./server.js";
import { query, state, update, watch } from "./state.js";
import { inBrowser } from "./storage.js";

const GRAMMAR = `{
  "phrases": [
    {"id": "greeting", "signs": "hello | good (morning|afternoon)", "text": "Hello."},
    {"id": "check_in", "signs": "[my] name {patient}", "text": "My name is {patient}."},
    {"id": "person", "signs": "[me] need {person} [please]", "text": "I need the {person}, please."},
    {"id": "drink", "signs": "[me] want {drink} [please]", "text": "I would like some {drink}."},
    {"id": "place", "signs": "[where] {place} where", "text": "Where is the {place}?"},
    {"id": "room", "signs": "[where] room {number} [where]", "text": "I am looking for room {number}."},
    {"id": "thanks", "signs": "thank you", "text": "Thank you."}
  ],
  "lists": {
    "patient": ["SARAH", "GEORGE", "JESSICA"],
    "person": ["doctor", "nurse", "interpreter"],
    "drink": ["water", "coffee", "tea"],
    "place": ["bathroom", "elevator"]
  }
}`;
const NOBODY = new Blob([JSON.stringify({ width: 640, height: 480, frames: [{ t_ms: 0 }] })]);

const editor = $("grammar");
let request;

/** The server checks a grammar before it looks at the clip. */
async function apply(said) {
  const mine = (request = Symbol());
  const text = editor.value;
  inBrowser.set("grammar", text === GRAMMAR ? null : text);
  try {
    const grammar = JSON.parse(text);
    await signedIn((token) => match(SERVER, NOBODY, grammar, { ...query(), token }));
    if (mine !== request) return;
    update({ grammar });
    report($("grammar-result"), said);
  } catch (error) {
    if (mine !== request) return;
    const fault = error instanceof SyntaxError ? `That is not JSON. ${error.message}.` : explain(error);
    report($("grammar-result"), state.grammar ? `${fault} The last grammar still holds.` : fault, true);
    $("grammar-editor").open = true;
  }
}

editor.value = inBrowser.get("grammar") ?? GRAMMAR;
$("apply-grammar").onclick = () => apply("The desk now uses this grammar.");
$("reset-grammar").onclick = () => {
  editor.value = GRAMMAR;
  apply("The desk has its first grammar again.");
};
watch(["scene", "model", "fault"], ({ scene, model, fault }) => scene === "desk" && model && !fault && apply(""));
