// Draws a person from one frame of a keypoint file, for a learner to copy.

import { HANDS, boundsOf, distance, inPixels, middle, pick, signingFrames, stroke } from "./drawing.js";
import { drawHand } from "./hand.js";

const COLOURS = { body: "#33514c", arm: "#4a716a", head: "#5c857e", face: "#16211f" };
const ARMS = { left_hand: [11, 13, 15], right_hand: [12, 14, 16] };
const [EYES, MOUTH, SHOULDERS] = [[2, 5], [9, 10], [11, 12]];
// In shoulder widths.
const UPPER_BODY = [[-0.9, -1.05], [0.9, 0.85]];
const MIN_VIEW = 0.8;
const MARGIN = 0.17;

/** The square of the picture to show, in its pixels: the hands as they sign, and unless they spell, the upper body. */
export function viewOf(file) {
  const shoulders = file.frames.map(({ pose }) => pick(pose, SHOULDERS)).filter(Boolean);
  const pair = shoulders[shoulders.length >> 1].map((point) => inPixels(file, point));
  const [unit, [x, y]] = [distance(...pair), middle(pair)];
  const hands = HANDS.flatMap((part) => signingFrames(file, part).flatMap((frame) => frame[part])).map((point) => inPixels(file, point));
  const body = file.spelled ? [] : UPPER_BODY.map(([across, down]) => [x + across * unit, y + down * unit]);
  const { left, right, top, bottom } = boundsOf([...hands, ...body]);
  const side = Math.max(right - left, bottom - top, MIN_VIEW * unit) + 2 * MARGIN * unit;
  return { left: (left + right - side) / 2, top: (top + bottom - side) / 2, side, unit };
}

/** `drawBehindHands` is given the pen, which draws in the picture's pixels. */
export function drawFigure(canvas, frame, file, { left, top, side, unit }, drawBehindHands = () => {}) {
  const pen = canvas.getContext("2d");
  const scale = canvas.width / side;
  pen.reset();
  pen.setTransform(scale, 0, 0, scale, -left * scale, -top * scale);
  pen.lineCap = pen.lineJoin = "round";
  const placed = (part) => frame[part]?.map((point) => point && inPixels(file, point));
  const pose = placed("pose");
  drawBody(pen, pose, unit);
  for (const [part, joints] of Object.entries(ARMS)) {
    const [shoulder, elbow, wrist] = joints.map((n) => pose?.[n]);
    const arm = [shoulder, elbow, placed(part)?.[0] ?? wrist];
    if (arm.every(Boolean)) stroke(pen, arm, COLOURS.arm, 0.17 * unit);
  }
  drawBehindHands(pen);
  for (const part of HANDS) if (placed(part)?.every(Boolean)) drawHand(pen, placed(part), part);
}

function drawBody(pen, pose, unit) {
  const [shoulders, eyes, mouth] = [SHOULDERS, EYES, MOUTH].map((numbers) => pick(pose, numbers));
  if (!shoulders) return;
  const [x, y] = middle(shoulders);
  const hips = shoulders.map(([side]) => [x + 0.75 * (side - x), y + 1.8 * unit]).reverse();
  stroke(pen, [...shoulders, ...hips], COLOURS.body, 0.17 * unit, true);
  if (!eyes || !mouth) return;
  const [between, lips] = [middle(eyes), middle(mouth)];
  stroke(pen, [[x, y], lips], COLOURS.body, 0.26 * unit);
  const tall = Math.max(1.55 * distance(between, lips), 0.3 * unit);
  pen.fillStyle = COLOURS.head;
  pen.beginPath();
  pen.ellipse(...between, 0.74 * tall, tall, 0, 0, 2 * Math.PI);
  pen.fill();
  for (const eye of eyes) stroke(pen, [eye, [eye[0], eye[1] + 0.01 * unit]], COLOURS.face, 0.05 * unit);
  pen.lineWidth = 0.025 * unit;
  pen.beginPath();
  pen.moveTo(mouth[0][0], mouth[0][1]);
  pen.quadraticCurveTo(lips[0], lips[1] + 0.04 * unit, mouth[1][0], mouth[1][1]);
  pen.stroke();
}
