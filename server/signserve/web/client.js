// Talks to a signserve server. It touches no page, and depends on nothing. Its exports are public.
// A `token` is a text from POST /tokens, or a function that gives a new one whenever one is needed.

/** A refusal by the server, with its `code`, or the code "offline". */
export class ServerError extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

function address(base, path, query) {
  const url = new URL(path, base);
  for (const [name, value] of Object.entries(query ?? {})) {
    if (value === undefined || value === null || value === "") continue;
    for (const each of ["glosses", "hotwords"].includes(name) ? [value].flat() : [value]) url.searchParams.append(name, each);
  }
  return url;
}

const current = async (token) => (typeof token === "function" ? token() : token);

async function request(url, { token, headers, ...options }) {
  const secret = await current(token);
  const authorization = secret ? { Authorization: `Bearer ${secret}` } : {};
  const response = await fetch(url, { ...options, headers: { ...headers, ...authorization } }).catch(() => {
    throw new ServerError("offline", "The server cannot be reached. Check that it is running.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new ServerError(error?.code ?? "failed", error?.message ?? `The server answered ${response.status}.`);
}

/** Calls a route, and gives its JSON, or a Blob of any other answer. `body` is a Blob, or an object to send as JSON. */
export async function call(base, method, path, { query, body, token } = {}) {
  const json = body !== undefined && !(body instanceof Blob);
  const response = await request(address(base, path, query), {
    method,
    token,
    body: json ? JSON.stringify(body) : body,
    headers: json ? { "Content-Type": "application/json" } : {},
  });
  if (response.status === 204) return null;
  return response.headers.get("Content-Type") === "application/json" ? response.json() : response.blob();
}

/** Which of a grammar's phrases a video or keypoint file shows. */
export async function match(base, file, grammar, { token, ...query } = {}) {
  const body = new FormData();
  body.append("grammar", JSON.stringify(grammar));
  body.append("file", file);
  return (await request(address(base, "match", query), { method: "POST", body, token })).json();
}

/** Captions a recording. `onProgress` is told the share that is done. */
export async function captionFile(base, file, { token, ...query } = {}, onProgress = () => {}, signal) {
  const url = address(base, "caption", { ...query, progress: true });
  const response = await request(url, { method: "POST", body: file, signal, token });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    for (const message of lines.map((line) => JSON.parse(line))) {
      if (message.error) throw new ServerError(message.error.code, message.error.message);
      if (message.captions) return message;
      onProgress(message.progress);
    }
  }
  throw new ServerError("offline", "The connection was lost before the captions were done.");
}

const MOST_IN_FLIGHT = 2;
const MOST_IN_BATCH = 16;
const KEEPALIVE_MS = 20000;
const SILENCE_MS = 8000;
const LONGEST_RETRY_MS = 5000;
const FRAME_PIXELS = 640 * 480;
const JPEG_QUALITY = 0.85;
const REFUSED = 1008;
const CLOSE_WAIT_MS = 3000;
const THROTTLED_MS = 700;
const THROTTLED_TICKS = 3; // one late tick may be a busy moment
const TOLD_WHILE_CLOSING = ["partial", "final", "match", "unknown", "pause", "corrected", "flushed"];

const PARTS = { pose: 33, left_hand: 21, right_hand: 21 };

/** A binary message's mark and time, with room for `length` bytes in all. */
function stamped(mark, time, length) {
  const message = new DataView(new ArrayBuffer(length));
  message.setUint8(0, mark);
  message.setFloat64(1, time, true);
  return message;
}

/** Packed, if it is one person's parts and nothing else. The server reads, or explains, anything else as JSON. */
function keypointsMessage(found, time, width, height) {
  const isPlain = Object.entries(found).every(([name, points]) => name in PARTS && (!points || points.length === PARTS[name]));
  if (!isPlain) return JSON.stringify({ ...found, type: "keypoints", t_ms: time, width, height });
  const values = Object.entries(PARTS)
    .flatMap(([name, count]) => found[name] ?? Array(count).fill(null))
    .flatMap((point) => ["x", "y", "z", "visibility"].map((name, n) => point?.[name] ?? point?.[n] ?? NaN));
  const message = stamped(2, time, 17 + 4 * values.length);
  message.setUint32(9, width, true);
  message.setUint32(13, height, true);
  values.forEach((value, n) => message.setFloat32(17 + 4 * n, value, true));
  return message;
}

/** Calls `tick` at an interval, and gives a function that stops it. A hidden tab slows its timers, but not a worker's. */
function repeat(tick, intervalMs) {
  let timer, worker;
  const fallBack = () => (timer = setInterval(tick, intervalMs));
  const source = URL.createObjectURL(new Blob([`setInterval(() => postMessage(0), ${+intervalMs})`], { type: "text/javascript" }));
  try {
    worker = Object.assign(new Worker(source), { onmessage: tick, onerror: fallBack }); // a page's policy may forbid it
  } catch {
    fallBack();
  }
  return () => {
    clearInterval(timer);
    if (worker) Object.assign(worker, { onmessage: null, onerror: null }).terminate();
    URL.revokeObjectURL(source);
  };
}

/** In a hidden tab, `toBlob` waits up to a second for idle time. */
async function jpegOf(canvas) {
  if (!document.hidden) return new Promise((done) => canvas.toBlob(done, "image/jpeg", JPEG_QUALITY));
  return Uint8Array.from(atob(canvas.toDataURL("image/jpeg", JPEG_QUALITY).split(",")[1]), (byte) => byte.charCodeAt(0));
}

/**
 * Captions a <video> live. Each server message becomes an event of its type, with the message as `detail`;
 * an "ack" also has `latency_ms`. "lost" says that the connection broke, and is being tried again.
 * If the browser holds a hidden tab's frames back, a "hint" with the code "tab_hidden" says so.
 * `options` are the stream's query options, such as `vocabulary`, `glosses` (a list) and `spelling`, and `token`.
 * If `token` is a function that throws, an "error" of the code "token_failed" says so, and it is tried again.
 * With the option `grammar`, a "match" ends each phrase. A stream whose options are refused ends with a fatal "error".
 * With the option `tracker`, keypoints are sent and no picture is: `tracker(video, t_ms)` gives, or promises,
 * `{pose, left_hand, right_hand}`. If it throws, the stream ends with an "error" of the code "tracker_failed".
 * `batch` sends that many frames of keypoints in each message, which spares the server and delays the captions.
 */
export class CaptionStream extends EventTarget {
  #base;
  #query; // the options that go in the address
  #settings; // and those that go in a `configure`, again after each reconnection
  #configures = []; // each unanswered one's `changes`, and unless it restores the settings its `resolve` and `reject`
  #corrections = []; // each unanswered one's `resolve` and `reject`
  #isReady = false;
  #token;
  #video;
  #tracker;
  #batchSize;
  #batch = []; // packed frames that are not sent yet
  #attempt;
  #socket;
  #retryTimer;
  #stopTicks;
  #canvas = document.createElement("canvas");
  #inFlight = []; // each unanswered frame's `t_ms` and `sentAt`
  #flushes = []; // a function to call for each that is unanswered
  #failures = 0;
  #sentAt = 0;
  #tickedAt = Infinity;
  #lateTicks = 0;
  #frame; // the promise of the one that is being encoded or tracked
  #isHeldBack = false;
  #isEnded = false;
  #closed;

  constructor(base, video, { token, tracker, batch = 1, grammar, hotwords, ...options } = {}) {
    super();
    this.#tracker = tracker;
    this.#batchSize = Math.min(batch, MOST_IN_BATCH);
    this.#token = token;
    this.#base = new URL(base);
    this.#query = options;
    this.#settings = grammar || hotwords ? { grammar, hotwords: hotwords && [hotwords].flat() } : null; // too long for an address
    this.#video = video;
    this.#connect();
  }

  /**
   * Changes any of `grammar`, `vocabulary`, `glosses`, `hotwords` and `spelling`; null clears one. It ends what is under
   * way, and resolves to the "configured" message, if need be after a reconnection. A refusal changes nothing.
   */
  configure(changes) {
    return new Promise((resolve, reject) => {
      this.#configures.push({ changes: JSON.parse(JSON.stringify(changes)), resolve, reject });
      if (this.#isEnded) this.#end();
      else if (this.#isReady) this.#send(JSON.stringify({ ...changes, type: "configure" }));
    });
  }

  /**
   * Teaches a caption of the last minute, or anything with `start_ms` and `end_ms`, to the stream's vocabulary as `gloss`.
   * It resolves to the "corrected" message. A caption from before a reconnection can no longer be corrected.
   */
  correct({ start_ms, end_ms }, gloss) {
    return new Promise((resolve, reject) => {
      if (this.#isReady && this.#send(JSON.stringify({ type: "correct", start_ms, end_ms, gloss }))) this.#corrections.push({ resolve, reject });
      else reject(new ServerError("closed", "The stream is not open."));
    });
  }

  /** Ends the sign under way. It resolves once that sign's caption has been told, or at once with no connection. */
  async flush() {
    await this.#frame;
    await (this.#closed ?? this.#ask("flush"));
  }

  /** Sends no more frames, and tells the last sign's caption. It resolves to false if the server did not answer. */
  close() {
    this.#closed ??= this.#finish();
    return this.#closed;
  }

  async #finish() {
    this.#stopSending();
    let timer;
    const isAnswered = await Promise.race([this.#ask("close"), new Promise((done) => (timer = setTimeout(done, CLOSE_WAIT_MS)))]);
    clearTimeout(timer);
    this.#end();
    return Boolean(isAnswered);
  }

  #end() {
    this.#isEnded = true;
    this.#disconnect();
    this.#configures.splice(0).forEach(({ reject }) => reject?.(new ServerError("closed", "The stream has ended.")));
  }

  #ask(type) {
    return new Promise((done) => (this.#send(JSON.stringify({ type })) ? this.#flushes.push(done) : done()));
  }

  #stopSending() {
    this.#attempt = null;
    this.#isReady = false;
    clearTimeout(this.#retryTimer);
    this.#stopTicks?.();
  }

  #disconnect() {
    this.#stopSending();
    this.#flushes.splice(0).forEach((done) => done());
    this.#corrections.splice(0).forEach(({ reject }) => reject(new ServerError("offline", "The connection was lost before the correction was answered.")));
    if (!this.#socket) return;
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
  }

  async #connect() {
    const attempt = (this.#attempt = Symbol());
    let token;
    try {
      token = await current(this.#token);
    } catch (error) {
      if (attempt !== this.#attempt) return;
      if (error.code !== "unauthorized") {
        if (!this.#failures) this.#tell({ type: "error", code: "token_failed", message: `No token could be had: ${error.message}`, fatal: false });
        return attempt === this.#attempt && this.#retry();
      }
      this.#end();
      return this.#tell({ type: "error", code: error.code, message: error.message, fatal: true });
    }
    if (attempt !== this.#attempt) return; // closed meanwhile
    this.#inFlight = [];
    this.#batch = [];
    const url = address(this.#base, "stream", this.#query);
    url.protocol = url.protocol.replace("http", "ws");
    this.#socket = new WebSocket(url, token ? ["token", token] : []);
    this.#socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    this.#socket.onclose = ({ code }) => (code === REFUSED || this.#closed ? this.#end() : this.#retry());
  }

  #retry() {
    this.#disconnect();
    // By chance sooner or later, so that a restarted server does not get all its clients back at once.
    const wait = Math.min(LONGEST_RETRY_MS, 400 * 2 ** this.#failures++) * (0.5 + Math.random() / 2);
    this.#retryTimer = setTimeout(() => this.#connect(), wait);
    this.dispatchEvent(new CustomEvent("lost"));
  }

  #receive(message) {
    if (message.request === "correct") return this.#corrections.shift().reject(new ServerError(message.code, message.message));
    if (message.type === "corrected") this.#corrections.shift().resolve(message);
    if (this.#closed && !TOLD_WHILE_CLOSING.includes(message.type)) return;
    if (message.type === "ready") this.#sendSettings();
    if (message.type === "configured" || message.request === "configure") return this.#answerConfigure(message);
    if (message.type === "ready" || message.type === "rate") {
      this.#failures = 0;
      this.#tickedAt = Infinity;
      this.#stopTicks?.();
      this.#stopTicks = repeat(() => this.#tick(), 1000 / message.fps);
    }
    if (message.type === "ack" || message.type === "error") {
      // Earlier frames that got no answer were dropped.
      this.#inFlight = this.#inFlight.filter(({ t_ms }) => t_ms > (message.t_ms ?? Infinity));
      message.latency_ms = performance.now() - message.t_ms;
    }
    this.#tell(message);
    if (message.type === "flushed") this.#flushes.shift()?.(true);
  }

  #sendSettings() {
    this.#isReady = true;
    const waiting = this.#configures.filter(({ resolve }) => resolve);
    this.#configures = this.#settings ? [{ changes: this.#settings }, ...waiting] : waiting;
    for (const { changes } of this.#configures) this.#send(JSON.stringify({ ...changes, type: "configure" }));
  }

  #answerConfigure(message) {
    const { changes, resolve, reject } = this.#configures.shift();
    if (message.type === "configured") {
      const { vocabulary, glosses, spelling, ...others } = this.#query;
      const listed = glosses ? [glosses].flat() : undefined;
      this.#settings = { vocabulary: vocabulary || undefined, glosses: listed, spelling, ...this.#settings, ...changes };
      this.#query = others;
      this.#tell(message);
      resolve?.(message);
    } else if (reject) {
      reject(new ServerError(message.code, message.message));
    } else {
      this.#end();
      this.#tell({ ...message, fatal: true });
    }
  }

  #tell(message) {
    this.dispatchEvent(new CustomEvent(message.type, { detail: message }));
  }

  #tick() {
    const now = performance.now();
    const { videoWidth, paused } = this.#video;
    if (now - this.#inFlight[0]?.sentAt > SILENCE_MS) return this.#retry();
    this.#watchHiding(now);
    if (now - this.#sentAt > KEEPALIVE_MS) this.#send(JSON.stringify({ type: "keepalive" }));
    if (paused) this.#sendBatch();
    if (!videoWidth || paused || this.#frame || this.#inFlight.length >= MOST_IN_FLIGHT) return;
    this.#frame = this.#sendFrame(now).finally(() => (this.#frame = null));
  }

  /** A phone stops a hidden tab's camera, and a page that forbids workers has its timers slowed. */
  #watchHiding(now) {
    const isStopped = this.#video.paused || this.#video.srcObject?.getVideoTracks?.()[0]?.muted;
    this.#lateTicks = now - this.#tickedAt > THROTTLED_MS ? this.#lateTicks + 1 : 0;
    const isHeldBack = document.hidden && Boolean(isStopped || this.#lateTicks >= THROTTLED_TICKS);
    this.#tickedAt = now;
    if (isHeldBack === this.#isHeldBack) return;
    this.#isHeldBack = isHeldBack;
    const hint = isHeldBack ? { code: "tab_hidden", message: "Captions stop while this tab is hidden." } : { code: "ok", message: "Captions go on." };
    this.#tell({ type: "hint", ...hint });
  }

  async #sendFrame(t_ms) {
    const attempt = this.#attempt;
    const message = await (this.#tracker ? this.#keypoints(t_ms) : this.#picture(t_ms));
    if (!message || attempt !== this.#attempt) return;
    if (message instanceof DataView && this.#batchSize > 1) {
      if (this.#batch.push(message) >= this.#batchSize) this.#sendBatch();
    } else if (this.#send(message)) {
      this.#inFlight.push({ t_ms, sentAt: this.#sentAt });
    }
  }

  #sendBatch() {
    const frames = this.#batch.splice(0);
    const message = Uint8Array.from(frames.flatMap(({ buffer }) => [...new Uint8Array(buffer)]));
    if (frames.length && this.#send(message)) this.#inFlight.push({ t_ms: frames.at(-1).getFloat64(1, true), sentAt: this.#sentAt });
  }

  async #keypoints(now) {
    const { videoWidth, videoHeight } = this.#video;
    try {
      return keypointsMessage((await this.#tracker(this.#video, now)) ?? {}, now, videoWidth, videoHeight);
    } catch (error) {
      if (this.#closed) return;
      await this.close();
      this.#tell({ type: "error", code: "tracker_failed", message: `The tracker failed: ${error}`, fatal: true });
    }
  }

  async #picture(now) {
    const { videoWidth, videoHeight } = this.#video;
    const scale = Math.min(1, Math.sqrt(FRAME_PIXELS / (videoWidth * videoHeight)));
    this.#canvas.width = Math.round(videoWidth * scale);
    this.#canvas.height = Math.round(videoHeight * scale);
    this.#canvas.getContext("2d").drawImage(this.#video, 0, 0, this.#canvas.width, this.#canvas.height);
    const jpeg = await jpegOf(this.#canvas);
    return jpeg && new Blob([stamped(1, now, 9), jpeg]);
  }

  #send(data) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return false;
    this.#sendBatch(); // which came first
    this.#socket.send(data);
    this.#sentAt = performance.now();
    return true;
  }
}
