// Cuts a stream's keypoints into a learner's attempts: from when a hand comes up until it goes down.

const DOWN_MS = 350;
const MIN_MS = 300;
const MAX_SIGN_MS = 4500;
const MAX_LETTER_MS = 2000; // a letter is held, so it is judged while the hand is still up
const SETTLE_MS = 2000; // a hand that was up already is given this long to go down
const REST_LINE = 1.05; // shoulder widths below the shoulders
const KNUCKLE = 9;

function hasHandUp({ pose, left_hand, right_hand }, aspect) {
  const [left, right] = [pose?.[11], pose?.[12]];
  const line = left && right ? (left[1] + right[1]) / 2 + REST_LINE * aspect * Math.abs(left[0] - right[0]) : Infinity;
  return [left_hand, right_hand].some((hand) => hand?.[KNUCKLE]?.[1] < line);
}

export class Attempts {
  #isLetter;
  #frames = [];
  #upAt;
  #waitUntil; // for the hands to go down, before the next attempt can begin

  constructor(isLetter) {
    this.#isLetter = isLetter;
  }

  get isUnderWay() {
    return this.#frames.length > 0;
  }

  /** Gives an attempt's frames once it is over. */
  push(frame, aspect) {
    const isUp = hasHandUp(frame, aspect);
    this.#waitUntil ??= this.#isLetter ? 0 : frame.t_ms + SETTLE_MS;
    if (!isUp) this.#waitUntil = 0;
    if (frame.t_ms < this.#waitUntil || !(isUp || this.#frames.length)) return null;
    this.#frames.push(frame);
    if (isUp) this.#upAt = frame.t_ms;
    const isLong = frame.t_ms - this.#frames[0].t_ms > (this.#isLetter ? MAX_LETTER_MS : MAX_SIGN_MS);
    return isLong || frame.t_ms - this.#upAt > DOWN_MS ? this.end() : null;
  }

  /** For a signer who has stopped with the hands still up. */
  end() {
    const frames = this.#frames.splice(0);
    if (!frames.length) return null;
    if (!this.#isLetter && frames.at(-1).t_ms === this.#upAt) this.#waitUntil = Infinity;
    return this.#upAt - frames[0].t_ms >= MIN_MS ? frames : null;
  }
}
