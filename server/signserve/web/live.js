// The camera view and its captions.

import { openCamera } from "./camera.js";
import { CaptionStream } from "./client.js";
import { $, element, show, showGuesses } from "./dom.js";
import { SERVER, streamToken } from "./server.js";
import { drawSkeleton } from "./skeleton.js";
import { choice } from "./vocabulary.js";

const STATES = { off: "Camera off", connecting: "Connecting", live: "Live", lost: "Reconnecting", refused: "Not captioning" };
const CAPTION_STAYS_MS = 2500;
const MOST_CAPTIONS = 200;

const video = $("camera");
let stream, captionTimer, opening;
let acks = [];

function setState(state, problem) {
  $("status").dataset.state = state;
  $("status").textContent = STATES[state];
  show($("problem"), problem);
  if (state === "live") return;
  acks = [];
  $("latency").textContent = $("rate").textContent = "–";
  show($("hint"), null);
  show($("caption"), null);
  drawSkeleton($("skeleton"), null, 1, 1);
}

/** Gives the camera's stream, or null if it cannot be had. */
export function startCamera() {
  opening ??= open();
  return opening;
}

async function open() {
  try {
    video.srcObject = await openCamera();
    await video.play();
  } catch (error) {
    stopCamera(error.message);
    return null;
  }
  video.srcObject.getVideoTracks()[0].onended = () => stopCamera("The camera stopped. Check it, and start it again.");
  const hadFocus = document.activeElement === $("start");
  $("welcome").hidden = true;
  $("stop").hidden = false;
  if (hadFocus) $("stop").focus({ preventScroll: true });
  connect();
  return video.srcObject;
}

function stopCamera(problem) {
  stream?.close();
  video.srcObject?.getTracks().forEach((track) => track.stop());
  video.srcObject = stream = opening = null;
  $("welcome").hidden = false;
  $("stop").hidden = true;
  $("start").focus();
  setState("off", problem);
}

function connect() {
  stream?.close();
  if (!video.srcObject) return;
  setState("connecting");
  stream = new CaptionStream(SERVER, video, { ...choice.query(), keypoints: true, token: streamToken });
  const handlers = {
    ready: () => setState("live"),
    lost: () => setState("lost", "The connection to the server was lost. Trying again; check that it is running."),
    error: ({ fatal, message }) => fatal && setState("refused", message),
    hint: ({ code, message }) => show($("hint"), code === "ok" ? null : message),
    ack: acknowledge,
    partial: caption,
    final: caption,
    unknown,
  };
  for (const [type, handle] of Object.entries(handlers)) stream.addEventListener(type, (event) => handle(event.detail));
}

function acknowledge(ack) {
  drawSkeleton($("skeleton"), $("show-skeleton").checked ? ack.keypoints : null, video.videoWidth, video.videoHeight);
  acks.push(ack);
  const span = ack.t_ms - acks[0].t_ms;
  if (span < 1000) return;
  const latencies = acks.map((each) => each.latency_ms).sort((a, b) => a - b);
  $("latency").textContent = `${Math.round(latencies[latencies.length >> 1])} ms`;
  $("rate").textContent = Math.round((1000 * (acks.length - 1)) / span);
  acks = [ack];
}

/** Shown as quietly as a partial, and not kept. */
function unknown() {
  clearTimeout(captionTimer);
  $("caption").className = "caption partial";
  show($("caption"), "(sign not recognised)");
  captionTimer = setTimeout(() => show($("caption"), null), CAPTION_STAYS_MS);
}

function caption({ type, gloss, alternatives, exit_layer, spelled }) {
  clearTimeout(captionTimer);
  $("caption").classList.toggle("partial", type === "partial");
  $("caption").classList.toggle("spelled", spelled);
  show($("caption"), gloss);
  if (!gloss) return;
  showGuesses($("alternatives"), alternatives);
  $("exit-layer").textContent = `${exit_layer} of ${(spelled ? choice.speller : choice.model).layers}`;
  if (type !== "final") return;
  captionTimer = setTimeout(() => show($("caption"), null), CAPTION_STAYS_MS);
  const transcript = $("transcript");
  const title = alternatives.map((guess) => `${[guess.gloss, ...guess.also].join(" / ")} ${Math.round(100 * guess.confidence)}%`).join(", ");
  transcript.append(element("li", { title, className: spelled ? "spelled" : "" }, gloss));
  if (transcript.children.length > MOST_CAPTIONS) transcript.firstChild.remove();
  transcript.scrollTop = transcript.scrollHeight;
}

$("start").onclick = startCamera;
$("stop").onclick = () => stopCamera();
$("clear").onclick = () => [$("transcript"), $("alternatives")].forEach((list) => list.replaceChildren());
choice.addEventListener("change", connect);
