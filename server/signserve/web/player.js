// Plays a keypoint file on a canvas, over and over.

import { drawFigure, viewOf } from "./figure.js";

const PARTS = ["pose", "left_hand", "right_hand"];

export const durationOf = ({ frames }) => frames.at(-1).t_ms - frames[0].t_ms;

/** The keypoints `elapsedMs` after the first frame, between two frames where both have them. */
export function frameAt({ frames }, elapsedMs) {
  const time = frames[0].t_ms + elapsedMs;
  const number = Math.max(frames.findLastIndex(({ t_ms }) => t_ms <= time), 0);
  const [before, after = before] = frames.slice(number);
  const share = (time - before.t_ms) / (after.t_ms - before.t_ms || Infinity);
  const between = (from, to) => from && [0, 1].map((axis) => from[axis] + share * ((to ?? from)[axis] - from[axis]));
  return Object.fromEntries(PARTS.map((part) => [part, before[part]?.map((point, n) => between(point, after[part]?.[n])) ?? null]));
}

export class Player {
  speed = 1;
  #canvas;
  #file;
  #view;
  #elapsedMs;
  #isPaused = false;
  #request;

  constructor(canvas) {
    this.#canvas = canvas;
  }

  /** A paused player shows the sign's middle. With no file it is cleared. */
  play(file) {
    this.#file = file;
    this.#view = file && viewOf(file);
    this.#elapsedMs = file && this.#isPaused ? durationOf(file) / 2 : 0;
    this.#draw();
  }

  set paused(value) {
    this.#isPaused = value;
    this.#draw();
  }

  #draw(drawnAt = performance.now()) {
    cancelAnimationFrame(this.#request);
    if (!this.#file) return this.#canvas.getContext("2d").reset();
    drawFigure(this.#canvas, frameAt(this.#file, this.#elapsedMs), this.#file, this.#view);
    if (this.#isPaused) return;
    this.#request = requestAnimationFrame((now) => {
      this.#elapsedMs = (this.#elapsedMs + this.speed * Math.max(now - drawnAt, 0)) % (durationOf(this.#file) || 1);
      this.#draw(now);
    });
  }
}
