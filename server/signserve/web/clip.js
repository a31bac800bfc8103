// A file that is dropped on the page, or chosen: it is captioned, and a video plays with its captions.

import { captionFile } from "./client.js";
import { $, report, showGuesses } from "./dom.js";
import { SERVER, api, credential } from "./server.js";
import { choice } from "./vocabulary.js";

const REASONS = {
  no_person: "nobody is in view.",
  no_hands: "no hands are in view.",
  unsure: "not sure. It may be a sign outside this vocabulary.",
};
const SHORT_BYTES = 20e6;
const MOST_LISTED = 30;

const player = $("player");
let reading;

function play(file, vtt) {
  for (const old of [player.src, $("player-track").src]) URL.revokeObjectURL(old);
  $("player-track").src = $("save-captions").href = URL.createObjectURL(new Blob([vtt], { type: "text/vtt" }));
  $("player-track").track.mode = "showing";
  $("save-captions").download = `${file.name.replace(/\.\w+$/, "")}.vtt`;
  $("save-captions").hidden = false;
  player.src = URL.createObjectURL(file);
  player.play().catch(() => {}); // a keypoint file, or a codec that this browser lacks
}

/** What /predict adds for a clip of one sign: its alternatives, or why there is no caption. */
async function lookAsOneSign(file, signal) {
  const answer = await api("POST", "predict", { query: choice.query(), body: file }).catch(() => null);
  if (!answer || signal.aborted) return null;
  showGuesses($("clip-alternatives"), answer.predictions);
  return answer.gloss ?? REASONS[answer.reason];
}

async function recognise(file) {
  if (!file) return;
  reading?.abort();
  const { signal } = (reading = new AbortController());
  player.pause();
  player.hidden = $("save-captions").hidden = true;
  report($("clip-result"), `Reading ${file.name}…`);
  showGuesses($("clip-alternatives"), []);
  $("clip-progress").removeAttribute("value");
  $("clip-progress").hidden = false;
  try {
    const onProgress = (share) => ($("clip-progress").value = share);
    const { captions, text } = await captionFile(SERVER, file, { ...choice.query(), format: "vtt", token: credential }, onProgress, signal);
    const single = captions.length < 2 && file.size < SHORT_BYTES && choice.model?.task === "isolated";
    const alone = single ? await lookAsOneSign(file, signal) : null;
    signal.throwIfAborted();
    const glosses = captions.slice(0, MOST_LISTED).map((caption) => caption.gloss);
    const listed = glosses.join(", ") + (captions.length > MOST_LISTED ? `, and ${captions.length - MOST_LISTED} more` : "");
    report($("clip-result"), `${file.name}: ${listed || alone || "no signs were recognised."}`);
    play(file, text);
  } catch (error) {
    if (signal.aborted) return;
    report($("clip-result"), `${file.name}: ${error.message}`, true);
  }
  $("clip-progress").hidden = true;
}

player.onloadeddata = () => (player.hidden = false);
$("clip").onchange = ({ target }) => {
  recognise(target.files[0]);
  target.value = "";
};

// Anywhere on the page, or a near miss would make the browser leave it to show the file.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    $("drop").classList.toggle("over", type === "dragover");
    if (type === "drop") recognise(event.dataTransfer.files[0]);
  });
}
