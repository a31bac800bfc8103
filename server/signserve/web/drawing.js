// Geometry and strokes that the drawn signer's parts share. A point is [x, y], and perhaps z.

export const HANDS = ["left_hand", "right_hand"];

export const middle = (points) => [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
export const distance = ([ax, ay], [bx, by]) => Math.hypot(ax - bx, ay - by);
export const towards = (from, to, share) => [0, 1].map((axis) => from[axis] + share * (to[axis] - from[axis]));
export const pick = (points, numbers) => (numbers.every((n) => points?.[n]) ? numbers.map((n) => points[n]) : null);
export const inPixels = ({ width, height }, [x, y, z]) => [x * width, y * height, z ?? 0];

export function boundsOf(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return { left: Math.min(...xs), right: Math.max(...xs), top: Math.min(...ys), bottom: Math.max(...ys) };
}

export function stroke(pen, points, colour, lineWidth, filled = false) {
  Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth });
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  if (filled) pen.closePath(), pen.fill();
  pen.stroke();
}

const RISE_MS = 150;

/** A keypoint file's frames in which a hand is up, but for its rise from the lap and its fall. */
export function signingFrames({ frames }, part) {
  const up = frames.filter((frame) => frame[part]?.every(Boolean));
  return up.filter(({ t_ms }) => t_ms > up[0].t_ms + RISE_MS && t_ms < up.at(-1).t_ms - RISE_MS);
}
