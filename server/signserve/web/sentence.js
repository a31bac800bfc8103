// For a visitor with no camera: a drawn signer makes a few signs, whose keypoints go through the real stream.

import { phraseFile } from "./desk.js";
import { $ } from "./dom.js";
import { drawFigure, viewOf } from "./figure.js";
import { demonstration } from "./learn.js";
import { begin, stop } from "./live.js";
import { explain } from "./messages.js";
import { durationOf, frameAt } from "./player.js";
import { remindToSignIn } from "./server.js";
import { state, update } from "./state.js";
import { refresh } from "./sync.js";
import { wordsOf } from "./vocabularies.js";

const SENTENCE = ["hello", "friend", "want", "coffee"];
const SPELLED = { only: [..."HELP"], digits: [..."135"] };
const LAST_CAPTION_MS = 1200;

function glosses() {
  const words = wordsOf(state.vocabulary);
  return SPELLED[state.spelling] ?? (SENTENCE.every((gloss) => words.includes(gloss)) ? SENTENCE : words.slice(0, SENTENCE.length));
}

/** Which of the files is playing `elapsedMs` after the first began, and its frame. After the last, the signer rests. */
function placeIn(files, elapsedMs) {
  const [file, ...later] = files;
  if (later.length && elapsedMs > durationOf(file)) return placeIn(later, elapsedMs - durationOf(file));
  return { file, frame: frameAt(file, Math.min(elapsedMs, durationOf(file))), isOver: elapsedMs > durationOf(file) + LAST_CAPTION_MS };
}

async function play() {
  if (state.needsKey) return remindToSignIn("Sign in first, and then watch the demonstration.");
  if (!state.vocabulary) await refresh();
  if (!state.vocabulary) return; // the banner says why
  const isDesk = state.scene === "desk";
  const answers = await Promise.allSettled(isDesk ? [state.phrase].filter(Boolean).map(phraseFile) : glosses().map(demonstration));
  const files = answers.map(({ value }) => value).filter(Boolean);
  if (state.source !== "off") return;
  if (!files.length) return update({ streamFault: explain(answers[0]?.reason ?? { code: isDesk ? "no_phrases" : "empty_vocabulary" }) });
  const views = new Map(files.map((file) => [file, viewOf({ ...file, spelled: false })]));
  const video = { videoWidth: files[0].width, videoHeight: files[0].height };
  let startedAt; // when the stream asked for its first frame
  const tracker = (_, now) => {
    const { file, frame } = placeIn(files, now - (startedAt ??= now));
    Object.assign(video, { videoWidth: file.width, videoHeight: file.height });
    return frame;
  };
  const draw = () => {
    if (state.source !== "demonstration") return;
    const { file, frame, isOver } = placeIn(files, startedAt ? performance.now() - startedAt : 0);
    drawFigure($("actor"), frame, file, views.get(file));
    if (isOver) stop();
    else requestAnimationFrame(draw);
  };
  begin("demonstration", { video, tracker });
  draw();
}

$("watch").onclick = play;
