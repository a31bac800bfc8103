// The path that a moving hand has taken, such as a J's or a Z's.

import { HANDS, boundsOf, distance, inPixels, signingFrames, stroke } from "./drawing.js";

const FINGERTIPS = [8, 12, 16, 20];
const WAY_THERE = 0.22; // of a recorded sign, at each end, is mostly the hand coming and going
const COLOUR = "#ff8fb1";
// In shoulder widths.
const MIN_EXTENT = 0.2;
const WIDTH = 0.022;
const HEAD = 0.07;

/** For each hand that travels, the places and times of the fingertip that it holds out farthest. */
export function trailsOf(file, unit) {
  return HANDS.flatMap((part) => {
    const up = signingFrames(file, part);
    const cut = file.spelled ? 0 : Math.round(WAY_THERE * up.length);
    const frames = up.slice(cut, up.length - cut);
    const reach = (tip) => frames.reduce((sum, frame) => sum + distance(frame[part][0], frame[part][tip]), 0);
    const [tip] = FINGERTIPS.toSorted((a, b) => reach(b) - reach(a));
    const trail = frames.map((frame) => ({ t_ms: frame.t_ms, place: inPixels(file, frame[part][tip]) }));
    const { left, right, top, bottom } = boundsOf(trail.map(({ place }) => place));
    return Math.max(right - left, bottom - top) > MIN_EXTENT * unit ? [trail] : [];
  });
}

/** As far as the hand had come at `timeMs`, with an arrow's head. */
export function drawTrail(pen, trail, timeMs, unit) {
  const places = trail.filter(({ t_ms }) => t_ms <= timeMs).map(({ place }) => place);
  const end = places.at(-1);
  const behind = places.findLast((place) => distance(place, end) > HEAD * unit);
  if (!behind) return;
  const back = Math.atan2(behind[1] - end[1], behind[0] - end[0]);
  const barb = (angle) => [end[0] + HEAD * unit * Math.cos(angle), end[1] + HEAD * unit * Math.sin(angle)];
  stroke(pen, places, COLOUR, WIDTH * unit);
  stroke(pen, [barb(back - 0.5), end, barb(back + 0.5)], COLOUR, WIDTH * unit);
}
