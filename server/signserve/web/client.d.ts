// The types of client.js. Later releases may add fields and messages.

/** A text from POST /tokens, or a function that gives a new one whenever one is needed. */
export type Token = string | null | (() => string | null | Promise<string | null>);

export interface Options {
  model?: string;
  vocabulary?: string;
  glosses?: string[];
  /** Favours these signs, or in capitals spelled words. */
  hotwords?: string[];
  spelling?: "off" | "auto" | "only" | "digits";
  top_k?: number;
  min_confidence?: number;
  early_exit?: "auto" | "confidence" | "patience" | "off";
  mirrored?: boolean;
  /** "left,top,right,bottom", in fractions of the picture. */
  region?: string | [number, number, number, number];
  fps?: number;
  aspect?: number;
}

/** `(a|b)` is a choice, `[a]` is optional and `{list}` is a slot. A word in capitals is spelled. */
export interface Grammar {
  phrases: (string | { signs: string; id?: string; text?: string })[];
  lists?: Record<string, (string | number)[]>;
}

/** What an open stream may change. Null clears one. */
export type Changes = { grammar?: Grammar | null } & { [Name in "vocabulary" | "glosses" | "hotwords" | "spelling"]?: Options[Name] | null };

/** In fractions of the picture, y downward: x, y, and perhaps z and visibility. */
export type Point = { x: number; y: number; z?: number; visibility?: number } | (number | null)[] | null;

/** MediaPipe's 33 points of the pose, and 21 of each hand. */
export interface Keypoints {
  pose?: Point[] | null;
  left_hand?: Point[] | null;
  right_hand?: Point[] | null;
}

export type Tracker = (video: HTMLVideoElement, t_ms: number) => Keypoints | null | Promise<Keypoints | null>;

export interface Notice {
  code: string;
  message: string;
}

export interface Guess {
  gloss: string;
  confidence: number;
  also: string[];
  spelled: boolean;
}

export interface Caption {
  type: "partial" | "final";
  index: number;
  /** Null withdraws a partial. */
  gloss: string | null;
  confidence: number;
  start_ms: number;
  end_ms: number;
  alternatives: Guess[];
  exit_layer: number | null;
  also: string[];
  spelled: boolean;
}

export interface Unknown {
  type: "unknown";
  start_ms: number;
  end_ms: number;
  alternatives: Guess[];
}

export interface Match {
  id: string;
  text: string;
  glosses: string[];
  slots: Record<string, string>;
  confidence: number;
  start_ms: number;
  end_ms: number;
}

/** Each event's `detail`, by its type. */
export interface Messages {
  ready: { type: "ready"; protocol: number; model: string; fps: number; max_frame_bytes: number; packed_keypoints: boolean; max_batch_frames: number; warnings?: Notice[] };
  ack: { type: "ack"; t_ms: number; dropped: number; latency_ms: number; keypoints?: Keypoints };
  partial: Caption;
  final: Caption & { gloss: string };
  match: { type: "match"; match: Match | null; alternatives: Match[] };
  configured: { type: "configured"; warnings?: Notice[] };
  corrected: { type: "corrected"; id: string; gloss: string; warnings?: Notice[] };
  unknown: Unknown;
  pause: { type: "pause" };
  flushed: { type: "flushed" };
  rate: { type: "rate"; fps: number };
  hint: Notice & { type: "hint" };
  error: Notice & { type: "error"; fatal: boolean; t_ms?: number | null; request?: "configure" | "correct" };
  lost: null;
}

export interface Prediction {
  gloss: string | null;
  reason: "no_person" | "no_hands" | "unsure" | null;
  predictions: Guess[];
  model: string;
  exit_layer: number | null;
  start_ms: number | null;
  end_ms: number | null;
  timings_ms: Record<string, number>;
  also: string[];
  spelled: boolean;
  warnings?: Notice[];
}

export interface MatchResult {
  match: Match | null;
  alternatives: Match[];
  reason: "no_person" | "no_hands" | "unsure" | null;
  model: string;
  timings_ms: Record<string, number>;
  warnings?: Notice[];
}

export interface Verification {
  gloss: string;
  match: boolean;
  confidence: number;
  closest: string | null;
  rival: string | null;
  feedback: { aspect: "hands" | "handshape" | "place" | "movement"; message: string }[];
  reason: "no_person" | "no_hands" | "unsure" | null;
  model: string;
  spelled: boolean;
  timings_ms: Record<string, number>;
  warnings?: Notice[];
}

export interface Transcript {
  model: string;
  captions: Messages["final"][];
  phrases: string[];
  unknown: Unknown[];
  warnings?: Notice[];
  /** The file, if another `format` than JSON was asked for. */
  text?: string;
  /** With the option `files`. */
  files?: Record<"vtt" | "srt" | "eaf" | "txt", string>;
}

export interface KeypointFile {
  format_version: number;
  width: number;
  height: number;
  frames: (Keypoints & { t_ms: number })[];
}

/** The answers of `call`, by path. */
export interface Answers {
  predict: Prediction;
  verify: Verification;
  keypoints: KeypointFile;
  demonstration: KeypointFile & { gloss: string; spelled: boolean; licence?: string };
}

/** A refusal by the server, with its `code`, or the code "offline". */
export class ServerError extends Error {
  constructor(code: string, message: string);
  code: string;
}

/** Gives a route's JSON, or a Blob of any other answer. `body` is a Blob, or an object to send as JSON. */
export function call<Path extends string>(
  base: string | URL,
  method: string,
  path: Path,
  request?: { query?: Options & Record<string, unknown>; body?: Blob | object; token?: Token },
): Promise<Path extends keyof Answers ? Answers[Path] : any>;

/** Which of a grammar's phrases a video or keypoint file shows. */
export function match(base: string | URL, file: Blob, grammar: Grammar, options?: Options & { token?: Token }): Promise<MatchResult>;

/** Captions a recording. `onProgress` is told the share that is done. */
export function captionFile(
  base: string | URL,
  file: Blob,
  options?: Options & { token?: Token; format?: "json" | "vtt" | "srt" | "eaf" | "txt"; files?: boolean; media?: string },
  onProgress?: (done: number) => void,
  signal?: AbortSignal,
): Promise<Transcript>;

/** Captions a <video> live. With `tracker`, keypoints are sent and no picture is, `batch` frames a message. */
export class CaptionStream extends EventTarget {
  constructor(base: string | URL, video: HTMLVideoElement, options?: Options & { token?: Token; tracker?: Tracker; batch?: number; keypoints?: boolean; grammar?: Grammar });
  /** Ends what is under way, and goes on with these changes. A refusal rejects with a `ServerError`, and changes nothing. */
  configure(changes: Changes): Promise<Messages["configured"]>;
  /** Teaches a caption of the last minute to the stream's vocabulary as `gloss`. A refusal rejects with a `ServerError`. */
  correct(stretch: { start_ms: number; end_ms: number }, gloss: string): Promise<Messages["corrected"]>;
  /** Ends the sign under way, and resolves once its caption has been told. */
  flush(): Promise<void>;
  /** Sends no more frames, tells the last sign's caption, and then resolves. */
  close(): Promise<boolean>;
  addEventListener<Type extends keyof Messages>(type: Type, listener: (event: CustomEvent<Messages[Type]>) => void, options?: boolean | AddEventListenerOptions): void;
  addEventListener(type: string, listener: EventListenerOrEventListenerObject | null, options?: boolean | AddEventListenerOptions): void;
  removeEventListener<Type extends keyof Messages>(type: Type, listener: (event: CustomEvent<Messages[Type]>) => void, options?: boolean | EventListenerOptions): void;
  removeEventListener(type: string, listener: EventListenerOrEventListenerObject | null, options?: boolean | EventListenerOptions): void;
}
