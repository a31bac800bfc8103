// Several of the model's demonstrations as one keypoint file, with no rest between them.

import { HANDS, signingFrames } from "./drawing.js";

const BETWEEN_MS = 160;
const SLIDE = 0.06; // of the picture, to double a letter

const hasHand = (frame) => HANDS.some((part) => frame[part]);
const slid = (frame) => ({ ...frame, right_hand: frame.right_hand?.map(([x, ...rest]) => [x - SLIDE, ...rest]) ?? null });

/** The hand stays up between the letters of a word. */
export function joined(files) {
  const frames = [];
  files.forEach((file, n) => {
    const [before, after] = [files[n - 1], files[n + 1]];
    const beside = (other) => (!other ? file.frames : file.spelled && other.spelled ? signingFrames(file, "right_hand") : file.frames.filter(hasHand));
    const [startMs, endMs] = [beside(before)[0].t_ms, beside(after).at(-1).t_ms];
    const offsetMs = (before ? frames.at(-1).t_ms + BETWEEN_MS : 0) - startMs;
    const own = file.frames.filter(({ t_ms }) => t_ms >= startMs && t_ms <= endMs).map((frame) => ({ ...frame, t_ms: frame.t_ms + offsetMs }));
    frames.push(...(file.spelled && before?.gloss === file.gloss ? own.map(slid) : own));
  });
  return { width: files[0].width, height: files[0].height, frames, isPhrase: true };
}
