import type { Keypoints, Tracker } from "./client.js";

/** `@mediapipe/holistic`'s `Holistic`. */
export interface Solution {
  onResults(listener: (results: any) => void): void;
  send(inputs: { image: HTMLVideoElement }): Promise<void>;
}

/** One of `@mediapipe/tasks-vision`'s, whose `runningMode` is "VIDEO". */
export interface Landmarker {
  detectForVideo(video: HTMLVideoElement, timestamp: number): unknown;
}

/** From the results of a `Holistic`, of a HolisticLandmarker, or of a PoseLandmarker and a HandLandmarker together. */
export function fromMediaPipe(...results: object[]): Keypoints;
export function mediaPipeTracker(...models: (Solution | Landmarker)[]): Tracker;
