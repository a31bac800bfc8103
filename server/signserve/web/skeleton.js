// Draws one frame's keypoints.

const FINGERS = [[0, 1, 2, 3, 4], [0, 5, 6, 7, 8], [9, 10, 11, 12], [13, 14, 15, 16], [0, 17, 18, 19, 20], [5, 9, 13, 17]];
const PARTS = [
  { name: "pose", colour: "#ffffffb0", lines: [[15, 13, 11, 12, 14, 16], [3, 1], [6, 4], [9, 10]] },
  { name: "left_hand", colour: "#ffc24b", lines: FINGERS, dots: true },
  { name: "right_hand", colour: "#4be3d0", lines: FINGERS, dots: true },
];

const seen = (point) => point && (point[3] ?? 1) >= 0.4;

export function drawSkeleton(canvas, keypoints, width, height) {
  Object.assign(canvas, { width, height }); // which also clears it
  const pen = canvas.getContext("2d");
  const unit = Math.max(width, height) / 300;
  Object.assign(pen, { lineWidth: unit, lineCap: "round" });
  for (const { name, colour, lines, dots } of PARTS) {
    const points = keypoints?.[name];
    if (!points) continue;
    pen.strokeStyle = pen.fillStyle = colour;
    pen.beginPath();
    for (const line of lines) {
      for (let n = 1; n < line.length; n++) {
        const [from, to] = [points[line[n - 1]], points[line[n]]];
        if (!seen(from) || !seen(to)) continue;
        pen.moveTo(from[0] * width, from[1] * height);
        pen.lineTo(to[0] * width, to[1] * height);
      }
    }
    pen.stroke();
    for (const [x, y] of dots ? points.filter(seen) : []) {
      pen.beginPath();
      pen.arc(x * width, y * height, 1.2 * unit, 0, 2 * Math.PI);
      pen.fill();
    }
  }
}
