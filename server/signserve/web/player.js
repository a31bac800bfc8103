// Plays a keypoint file on a canvas, over and over.

import { towards } from "./drawing.js";
import { drawFigure, viewOf } from "./figure.js";
import { drawTrail, trailsOf } from "./trail.js";

const PARTS = ["pose", "left_hand", "right_hand"];
const SPELLING_BEGUN_MS = 440;

export const durationOf = ({ frames }) => frames.at(-1).t_ms - frames[0].t_ms;

/** The keypoints `elapsedMs` after the first frame, between two frames where both have them. */
export function frameAt({ frames }, elapsedMs) {
  const time = frames[0].t_ms + elapsedMs;
  const number = Math.max(frames.findLastIndex(({ t_ms }) => t_ms <= time), 0);
  const [before, after = before] = frames.slice(number);
  const share = (time - before.t_ms) / (after.t_ms - before.t_ms || Infinity);
  const between = (from, to) => from && [...towards(from, to ?? from, share), from[2] ?? 0];
  return Object.fromEntries(PARTS.map((part) => [part, before[part]?.map((point, n) => between(point, after[part]?.[n])) ?? null]));
}

export class Player {
  speed = 1;
  #canvas;
  #file;
  #view;
  #trails;
  #elapsedMs;
  #isPaused = false;
  #request;

  constructor(canvas) {
    this.#canvas = canvas;
  }

  /** A paused player shows a sign's middle or a letter's start, and the whole path. With no file it is cleared. */
  play(file) {
    this.#file = file;
    this.#view = file && viewOf(file);
    this.#trails = file && !file.isPhrase ? trailsOf(file, this.#view.unit) : [];
    this.#elapsedMs = file && this.#isPaused ? (file.spelled ? SPELLING_BEGUN_MS : durationOf(file) / 2) : 0;
    this.#draw();
  }

  set paused(value) {
    this.#isPaused = value;
    this.#draw();
  }

  #draw(drawnAt = performance.now()) {
    cancelAnimationFrame(this.#request);
    if (!this.#file) return this.#canvas.getContext("2d").reset();
    const timeMs = this.#isPaused ? Infinity : this.#file.frames[0].t_ms + this.#elapsedMs;
    const drawTrails = (pen) => this.#trails.forEach((trail) => drawTrail(pen, trail, timeMs, this.#view.unit));
    drawFigure(this.#canvas, frameAt(this.#file, this.#elapsedMs), this.#file, this.#view, drawTrails);
    if (this.#isPaused) return;
    this.#request = requestAnimationFrame((now) => {
      this.#elapsedMs = (this.#elapsedMs + this.speed * Math.max(now - drawnAt, 0)) % (durationOf(this.#file) || 1);
      this.#draw(now);
    });
  }
}
