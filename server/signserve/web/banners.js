// The page's status, and the one problem that most needs saying.

import { $, show } from "./dom.js";
import { update, watch } from "./state.js";

const STATUSES = { off: "Camera off", connecting: "Connecting", live: "Live", lost: "Reconnecting", refused: "Not captioning" };
const LANGUAGES = { ase: "American Sign Language", bfi: "British Sign Language", gsg: "German Sign Language", aed: "Argentine Sign Language" };

watch(["stream", "source", "needsKey"], ({ stream, source, needsKey }) => {
  $("status").dataset.state = stream;
  $("status").textContent = needsKey ? "Not signed in" : stream === "live" && source === "demonstration" ? "Demonstration" : STATUSES[stream];
});

// The form that asks for the key says why.
watch(["fault", "streamFault", "needsKey"], ({ fault, streamFault, needsKey }) => {
  show($("problem"), needsKey ? null : fault ? `${fault} Trying again.` : streamFault);
  $("trouble").hidden = $("problem").hidden;
});
watch(["source", "fault"], ({ source, fault }) => {
  $("stop-here").hidden = source === "off";
  $("dismiss").hidden = source !== "off" || Boolean(fault);
});
$("dismiss").onclick = () => update({ streamFault: null });

watch(["notice"], ({ notice }) => show($("notice"), notice));
watch(["model"], ({ model }) => show($("language"), LANGUAGES[model.language]));
