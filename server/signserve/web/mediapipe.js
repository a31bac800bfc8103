// Tracks with MediaPipe's own packages in the browser, so that video never leaves the device. Its exports are public.

const POSE_POINTS = 33;
const HAND_POINTS = 21;

/** The tasks give a list of people, and the older solutions one person's points. */
const people = (found) => (found?.[0]?.x === undefined ? (found ?? []) : [found]);

/** The tasks give a hand's points a visibility of 0, though they are seen. */
const withoutVisibility = (hand) => hand?.map(({ x, y, z }) => ({ x, y, z })) ?? null;

/**
 * One frame's `{pose, left_hand, right_hand}`, from the results of `@mediapipe/holistic`, of a HolisticLandmarker,
 * or of a PoseLandmarker and a HandLandmarker together. The face is left out.
 */
export function fromMediaPipe(...results) {
  const parts = (name, count) => results.flatMap((result) => people(result[name])).filter((points) => points.length === count);
  const [pose = null] = [...parts("poseLandmarks", POSE_POINTS), ...parts("landmarks", POSE_POINTS)];
  const [left] = parts("leftHandLandmarks", HAND_POINTS);
  const [right] = parts("rightHandLandmarks", HAND_POINTS);
  const unnamed = parts("landmarks", HAND_POINTS); // the server gives each hand the side of the nearer arm
  const right_hand = withoutVisibility(right ?? unnamed.shift());
  return { pose, left_hand: withoutVisibility(left ?? unnamed.shift()), right_hand };
}

/** A CaptionStream's `tracker`, from a `Holistic`, or from landmarkers whose `runningMode` is "VIDEO". */
export function mediaPipeTracker(...models) {
  return async (video, t_ms) => fromMediaPipe(...(await Promise.all(models.map((model) => detect(model, video, t_ms)))));
}

async function detect(model, image, t_ms) {
  if (model.detectForVideo) return model.detectForVideo(image, t_ms);
  let found = {};
  model.onResults((results) => (found = results));
  await model.send({ image });
  return found;
}
