// What is drawn over the camera's picture, and the readings beneath it.

import { $, show, showGuesses } from "./dom.js";
import { heard } from "./live.js";
import { drawSkeleton } from "./skeleton.js";
import { state, watch } from "./state.js";
import { isCharacter } from "./vocabularies.js";

const CAPTION_STAYS_MS = 2500;

const video = $("camera");
let captionTimer;
let acks = [];

const on = (type, handle) => heard.addEventListener(type, ({ detail }) => handle(detail));

function promptOf({ source, practice, recording, shown }) {
  if (recording !== "off") return "Start with your hands down, make the sign once, and lower them again.";
  if (source === "demonstration") return "Demonstration: a drawn signer, recognised live";
  if (practice !== "watching") return null;
  return isCharacter(shown) && shown.length === 1 ? `Hold up “${shown}”.` : `Sign “${shown}”, and lower your hands.`;
}

function showCaption(text, className, stays) {
  clearTimeout(captionTimer);
  $("caption").className = `caption ${className}`;
  show($("caption"), state.stream === "live" && state.practice !== "watching" && state.recording === "off" ? text : null);
  if (!stays) captionTimer = setTimeout(() => show($("caption"), null), CAPTION_STAYS_MS);
}

function caption({ type, gloss, alternatives, exit_layer, spelled }) {
  showCaption(gloss, `${type} ${spelled ? "spelled" : ""}`, type === "partial");
  if (!gloss) return;
  showGuesses($("alternatives"), alternatives);
  $("exit-layer").textContent = `${exit_layer} of ${(spelled ? state.speller : state.model).layers}`;
}

on("partial", caption);
on("final", caption);
on("match", ({ match }) => showCaption(match?.glosses.join(" "), ""));
on("unknown", () => showCaption("(sign not recognised)", "partial"));
on("hint", ({ code, message }) => show($("hint"), code === "ok" ? null : message));
on("ack", (ack) => {
  drawSkeleton($("skeleton"), $("show-skeleton").checked ? ack.keypoints : null, video.videoWidth, video.videoHeight);
  acks.push(ack);
  const span = ack.t_ms - acks[0].t_ms;
  if (span < 1000) return;
  const latencies = acks.map((each) => each.latency_ms).sort((a, b) => a - b);
  $("latency").textContent = `${Math.round(latencies[latencies.length >> 1])} ms`;
  $("rate").textContent = Math.round((1000 * (acks.length - 1)) / span);
  acks = [ack];
});

watch(["stream"], () => {
  acks = [];
  $("latency").textContent = $("rate").textContent = "–";
  show($("hint"), null);
  drawSkeleton($("skeleton"), null, 1, 1);
});
watch(["stream", "practice", "recording"], () => showCaption(null, ""));
watch(["source", "practice", "recording", "shown"], (now) => show($("prompt"), promptOf(now)));
watch(["recording"], ({ recording }) => {
  $("stage").classList.toggle("teaching", recording !== "off");
  $("stage").classList.toggle("recording", recording === "on");
});

// Focus follows the button that takes the place of the one that had it.
watch(["source"], ({ source }) => {
  const isOn = source !== "off";
  const hadFocus = (isOn ? $("welcome") : $("stop")).contains(document.activeElement);
  $("welcome").hidden = isOn;
  $("stop").hidden = !isOn;
  $("actor").hidden = source !== "demonstration";
  if (source !== "camera") $("stage").style.removeProperty("--shape");
  if (hadFocus) (isOn ? $("stop") : $("start")).focus({ preventScroll: true });
});
video.onresize = () => video.videoHeight && $("stage").style.setProperty("--shape", video.videoWidth / video.videoHeight);
