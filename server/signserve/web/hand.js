// Draws a hand, its farthest parts first. The palm is pale and creased, and the back is darker and has nails.

import { distance, middle, pick, stroke, towards } from "./drawing.js";

const SKINS = {
  left_hand: { palm: "#ffe3a8", back: "#e8a21f" },
  right_hand: { palm: "#bdf7ee", back: "#35c2b0" },
};
const OUTLINE = "#0c1211";
const CREASE = "#0c121155";
const NAIL = "#ffffffd0";
const PALM = [0, 1, 5, 9, 13, 17];
const FINGERS = [[17, 18, 19, 20], [13, 14, 15, 16], [9, 10, 11, 12], [5, 6, 7, 8], [1, 2, 3, 4]];

const arrow = (from, to) => [to[0] - from[0], to[1] - from[1]];
const depthOf = (points) => points.reduce((sum, point) => sum + point[2], 0) / points.length;

/** From 0, for the back of the hand, to 1, for the palm. */
function palmShare(hand, part) {
  const [[ix, iy], [lx, ly]] = [5, 17].map((n) => arrow(hand[0], hand[n]));
  const turn = (ix * ly - iy * lx) / (Math.hypot(ix, iy) * Math.hypot(lx, ly) || 1);
  return (1 + Math.tanh((part === "left_hand" ? 8 : -8) * turn)) / 2;
}

function isCurled(hand, [knuckle, joint, , tip]) {
  const [[ax, ay], [bx, by]] = [arrow(hand[0], knuckle), arrow(joint, tip)];
  return ax * bx + ay * by < 0;
}

export function drawHand(pen, hand, part) {
  const thickness = 0.19 * Math.max(distance(hand[0], hand[9]), 1.4 * distance(hand[5], hand[17]), distance(hand[5], hand[8]));
  const shown = palmShare(hand, part);
  const skin = (share) => `color-mix(in srgb, ${SKINS[part].palm} ${Math.round(100 * share)}%, ${SKINS[part].back})`;
  const outline = pick(hand, PALM);

  function drawPalm() {
    stroke(pen, outline, OUTLINE, 1.3 * thickness, true);
    stroke(pen, outline, skin(shown), thickness, true);
    const crease = [5, 9, 17].map((n, place) => towards(hand[n], hand[0], [0.2, 0.33, 0.25][place]));
    if (shown > 0.6) stroke(pen, crease, CREASE, 0.1 * thickness);
  }

  function drawFinger(finger) {
    const curled = finger[0] !== hand[1] && isCurled(hand, finger);
    const pad = curled ? 0 : shown; // a curled finger shows its back from either side
    stroke(pen, [middle(finger.slice(0, 2)), ...finger.slice(1)], OUTLINE, 1.3 * thickness);
    stroke(pen, finger, skin(pad), thickness);
    if (curled ? shown > 0.6 : shown < 0.4) stroke(pen, [towards(finger[2], finger[3], 0.7), finger[3]], NAIL, 0.55 * thickness);
  }

  function drawThumbTip() {
    const end = [towards(hand[3], hand[4], 0.85), hand[4]];
    stroke(pen, end, OUTLINE, 1.3 * thickness);
    stroke(pen, end, skin(shown), thickness);
  }

  const fingers = FINGERS.map((numbers) => pick(hand, numbers));
  const layers = [{ depth: depthOf(outline), draw: drawPalm }, ...fingers.map((each) => ({ depth: depthOf(each.slice(1)), draw: () => drawFinger(each) }))];
  const peepsOut = layers.some(({ depth }) => layers.at(-1).depth > depth && depth > hand[4][2]); // from under the fingers, as in M
  if (peepsOut) layers.push({ depth: hand[4][2], draw: drawThumbTip });
  for (const { draw } of layers.sort((a, b) => b.depth - a.depth)) draw();
}
