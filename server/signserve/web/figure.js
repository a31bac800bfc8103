// Draws a person from one frame of a keypoint file, for a learner to copy.

const COLOURS = { body: "#33514c", arm: "#4a716a", head: "#5c857e", face: "#16211f", outline: "#0c1211", left_hand: "#ffc24b", right_hand: "#6cebdb" };
const FINGERS = [[17, 18, 19, 20], [13, 14, 15, 16], [9, 10, 11, 12], [5, 6, 7, 8], [1, 2, 3, 4]]; // the thumb last, as it lies on top
const PALM = [0, 1, 5, 9, 13, 17];
const ARMS = { left_hand: [11, 13, 15], right_hand: [12, 14, 16] };
const [EYES, MOUTH, SHOULDERS] = [[2, 5], [9, 10], [11, 12]];
// In shoulder widths.
const VIEW = 2.45;
const VIEW_ABOVE = 1.4;

const middle = (points) => [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
const distance = ([ax, ay], [bx, by]) => Math.hypot(ax - bx, ay - by);
const pick = (points, numbers) => (numbers.every((n) => points?.[n]) ? numbers.map((n) => points[n]) : null);

/** The square of the picture to show, in its pixels: the signer's upper body, or for spelling the hand. */
export function viewOf({ frames, width, height, spelled }) {
  const inPixels = ([x, y]) => [x * width, y * height];
  const shoulders = frames.map(({ pose }) => pick(pose, SHOULDERS)?.map(inPixels)).filter(Boolean);
  const pair = shoulders[shoulders.length >> 1];
  const unit = distance(...pair);
  if (!spelled) return { left: middle(pair)[0] - (VIEW / 2) * unit, top: middle(pair)[1] - VIEW_ABOVE * unit, side: VIEW * unit, unit };
  const held = frames.slice(0.35 * frames.length, 0.65 * frames.length).flatMap((frame) => frame.right_hand ?? []).map(inPixels);
  const [xs, ys] = [0, 1].map((axis) => held.map((point) => point[axis]));
  const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
  const side = Math.max(right - left, bottom - top, 0.8 * unit) + 0.4 * unit;
  return { left: (left + right - side) / 2, top: (top + bottom - side) / 2, side, unit };
}

export function drawFigure(canvas, frame, { width, height }, { left, top, side, unit }) {
  const pen = canvas.getContext("2d");
  const scale = canvas.width / side;
  pen.reset();
  pen.setTransform(scale, 0, 0, scale, -left * scale, -top * scale);
  pen.lineCap = pen.lineJoin = "round";
  const placed = (part) => frame[part]?.map((point) => point && [point[0] * width, point[1] * height]);
  const pose = placed("pose");
  drawBody(pen, pose, unit);
  for (const [part, joints] of Object.entries(ARMS)) {
    const [shoulder, elbow, wrist] = joints.map((n) => pose?.[n]);
    const arm = [shoulder, elbow, placed(part)?.[0] ?? wrist];
    if (arm.every(Boolean)) stroke(pen, arm, COLOURS.arm, 0.17 * unit);
  }
  for (const part of Object.keys(ARMS)) if (placed(part)?.every(Boolean)) drawHand(pen, placed(part), COLOURS[part]);
}

function stroke(pen, points, colour, lineWidth, filled = false) {
  Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth });
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  if (filled) pen.closePath(), pen.fill();
  pen.stroke();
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
  pen.moveTo(...mouth[0]);
  pen.quadraticCurveTo(lips[0], lips[1] + 0.04 * unit, ...mouth[1]);
  pen.stroke();
}

/** Each finger has an outline, so that one that is curled over the palm still shows. */
function drawHand(pen, hand, colour) {
  const thickness = 0.19 * Math.max(distance(hand[0], hand[9]), 1.4 * distance(hand[5], hand[17]), distance(hand[5], hand[8]));
  stroke(pen, pick(hand, PALM), COLOURS.outline, 1.3 * thickness, true);
  stroke(pen, pick(hand, PALM), colour, thickness, true);
  for (const finger of FINGERS.map((numbers) => pick(hand, numbers))) {
    stroke(pen, [middle(finger.slice(0, 2)), ...finger.slice(1)], COLOURS.outline, 1.3 * thickness);
    stroke(pen, finger, colour, thickness);
    stroke(pen, [middle(finger.slice(2)), finger[3]], "#ffffff90", 0.55 * thickness);
  }
}
