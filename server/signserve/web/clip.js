// A file that is dropped on the page, or chosen: it is captioned, and a video plays with its captions.

import { captionFile } from "./client.js";
import { $, button, report, save, showGuesses } from "./dom.js";
import { explain } from "./messages.js";
import { SERVER, api, signedIn } from "./server.js";
import { query, state } from "./state.js";
import { choose } from "./sync.js";

const FORMATS = { vtt: "WebVTT", srt: "SRT", eaf: "ELAN", txt: "Text" };
const KEYPOINT_FILE = /\.(json|pose|npy|csv|parquet)$/i;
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
  $("player-track").src = URL.createObjectURL(new Blob([vtt], { type: "text/vtt" }));
  $("player-track").track.mode = "showing";
  // A browser that lacks the picture's codec, but has the sound's, would play a black box.
  player.onloadeddata = player.onerror = () => {
    player.hidden = Boolean(player.error) || !player.videoWidth;
    if (player.hidden && !KEYPOINT_FILE.test(file.name)) $("clip-note").prepend("This browser cannot play this kind of video, but the server has read it. ");
  };
  player.src = URL.createObjectURL(file);
  player.play().catch(() => {});
}

function offerFiles(name, files) {
  const offer = ([ending, title]) => button(title, () => save(new Blob([files[ending]]), `${name}.${ending}`), { ariaLabel: `Save as ${title}` });
  $("save-captions").replaceChildren("Save as", ...Object.entries(FORMATS).map(offer));
}

/** What /predict adds for a clip of one sign: its alternatives, or why there is no caption. */
async function lookAsOneSign(file, signal) {
  const answer = await api("POST", "predict", { query: query(), body: file }).catch(() => null);
  if (!answer || signal.aborted) return null;
  showGuesses($("clip-alternatives"), answer.predictions);
  return answer.gloss ?? REASONS[answer.reason];
}

async function recognise(file) {
  if (!file) return;
  if (state.scene !== "signs") choose({ scene: undefined });
  $("drop").scrollIntoView({ block: "nearest" });
  reading?.abort();
  const { signal } = (reading = new AbortController());
  player.pause();
  player.hidden = true;
  player.onloadeddata = player.onerror = null;
  for (const id of ["save-captions", "clip-note"]) $(id).replaceChildren();
  report($("clip-result"), `Reading ${file.name}…`);
  showGuesses($("clip-alternatives"), []);
  $("clip-progress").removeAttribute("value");
  $("clip-progress").hidden = false;
  try {
    const onProgress = (share) => ($("clip-progress").value = share);
    const { captions, files, warnings = [] } = await signedIn((token) => captionFile(SERVER, file, { ...query(), files: true, media: file.name, token }, onProgress, signal));
    const single = captions.length < 2 && file.size < SHORT_BYTES && state.model?.task === "isolated";
    const alone = single ? await lookAsOneSign(file, signal) : null;
    signal.throwIfAborted();
    const glosses = captions.slice(0, MOST_LISTED).map((caption) => caption.gloss);
    const listed = glosses.join(", ") + (captions.length > MOST_LISTED ? `, and ${captions.length - MOST_LISTED} more` : "");
    report($("clip-result"), `${file.name}: ${listed || alone || "no signs were recognised."}`);
    $("clip-note").append(...warnings.filter(({ code }) => !code.startsWith("assumed")).map(({ message }) => `${message} `));
    if (captions.length) offerFiles(file.name.replace(/\.\w+$/, ""), files);
    play(file, files.vtt);
  } catch (error) {
    if (signal.aborted) return;
    report($("clip-result"), `${file.name}: ${explain(error)}`, true);
  }
  $("clip-progress").hidden = true;
}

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
