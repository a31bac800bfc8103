// The source of frames, and the stream that captions it. The stream always has the options that the state has.

import { openCamera } from "./camera.js";
import { CaptionStream } from "./client.js";
import { $ } from "./dom.js";
import { explain } from "./messages.js";
import { SERVER, streamToken } from "./server.js";
import { query, state, update, watch } from "./state.js";
import { refresh } from "./sync.js";

const TOLD = ["ack", "partial", "final", "match", "unknown", "pause", "hint"];
const STALE = ["unauthorized", "token_expired", "unknown_vocabulary", "unknown_model"]; // the page's state was
const RETRY_MS = 500;
const STALLED = "The server stopped answering, so your last signs may have no captions.";

/** Has the stream's messages as events, each with its `source`, even those that come as it closes. */
export const heard = new EventTarget();

const video = $("camera");
let feed = null; // a CaptionStream's `video` and `tracker`
let stream, streamQuery, opening;

const options = () => ({ ...query(), grammar: state.scene === "desk" ? state.grammar : null });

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
    stop(error.message);
    return null;
  }
  video.srcObject.getVideoTracks()[0].onended = () => stop("The camera stopped. Check it, and start it again.");
  begin("camera", { video });
  return video.srcObject;
}

export function begin(source, newFeed) {
  feed = newFeed;
  update({ source });
  connect();
}

/** It resolves once the sign under way has been captioned. */
export async function stop(fault = null) {
  const closed = stream?.close();
  const wasLive = state.stream === "live";
  video.srcObject?.getTracks().forEach((track) => track.stop());
  video.srcObject = stream = opening = feed = null;
  update({ source: "off", stream: "off", streamFault: fault, practice: "off" });
  if (!(await closed) && wasLive && state.source === "off") update({ streamFault: [fault, STALLED].filter(Boolean).join(" ") });
}

function connect() {
  stream?.close();
  stream = null;
  if (!feed) return;
  update({ stream: "connecting", streamFault: null });
  if (!state.model) return;
  streamQuery = JSON.stringify(options());
  const { source } = state;
  const own = (stream = new CaptionStream(SERVER, feed.video, { ...options(), tracker: feed.tracker, keypoints: !feed.tracker, token: streamToken }));
  for (const type of TOLD) own.addEventListener(type, ({ detail }) => heard.dispatchEvent(new CustomEvent(type, { detail: { ...detail, source } })));
  let refusal = null;
  own.addEventListener("ready", () => {
    if (state.stream !== "connecting") refresh(); // it may be another server now
    update({ stream: "live", streamFault: null });
  });
  own.addEventListener("error", async ({ detail }) => {
    if (!detail.fatal) return;
    refusal = explain(detail);
    update({ stream: "refused", streamFault: refusal });
    if (!STALE.includes(detail.code)) return;
    await refresh();
    setTimeout(() => own === stream && connect(), RETRY_MS);
  });
  own.addEventListener("lost", () => {
    update({ stream: "lost", streamFault: refusal ?? "The connection to the server was lost. Trying again." });
    refusal = null;
  });
}

watch(["model", "vocabulary", "spelling", "scene", "grammar"], () => {
  if (!stream || state.stream === "refused" || streamQuery !== JSON.stringify(options())) connect();
});

$("start").onclick = startCamera;
$("stop").onclick = $("stop-here").onclick = () => stop();
