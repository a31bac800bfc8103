"""The whole pipeline for one stream: a frame in, the protocol's messages out. It blocks, and knows no sockets."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from signserve.errors import SignserveError
from signserve.keypoints.json_format import frame_parts, is_time, parse_message
from signserve.keypoints.sign import Sign
from signserve.keypoints.track import Keypoints, no_points, unmirror
from signserve.media.frame import Pacer
from signserve.media.image import read_image
from signserve.recognition.captioner import Caption, Captioner, Pause
from signserve.recognition.recogniser import Answer
from signserve.service.engine import Engine
from signserve.service.hints import HINTS, Hinter
from signserve.service.schemas import Options, guesses
from signserve.service.stopwatch import Stopwatch
from signserve.tracking.extractors import Extractor
from signserve.tracking.tracker import FPS

Message = dict[str, Any]

_KEYPOINT_FPS = 30
_STALE_FRAMES_BEFORE_RESTART = 5
_CLOCK_JUMP_MS = 2000


@dataclass(frozen=True)
class Picture:
    t_ms: float
    content: bytes


@dataclass(frozen=True)
class Outcome:
    """`used` is False for a frame passed over on purpose. `keypoints` are the latest either way."""

    used: bool
    keypoints: dict[str, Any] | None
    messages: list[Message]


class LiveSession:
    def __init__(self, engine: Engine, options: Options, *, echo_keypoints: bool = False) -> None:
        self._engine, self._options, self._echo = engine, options, echo_keypoints
        self.model = engine.catalogue.model(options.model)
        self._scorer = engine.catalogue.scorer(self.model, options.vocabulary)
        calibration = self._scorer.calibration
        self._captioner = Captioner(
            self._recognise,
            calibration.stream_min_confidence if options.min_confidence is None else options.min_confidence,
            sure=math.inf if options.early_exit == "off" else calibration.sure,
            alternatives=options.top_k,
        )
        self._extractor: Extractor | None = None
        self._points = no_points()
        self._stale_frames = 0
        self.stopwatch = Stopwatch()
        self._start_clock()

    def _start_clock(self) -> None:
        self._last_ms = float("-inf")
        self._pacers = {True: Pacer(FPS), False: Pacer(_KEYPOINT_FPS)}
        self._hinter = Hinter()

    def push(self, frame: Picture | Message) -> Outcome:
        """Takes a picture or a `keypoints` message. A bad one raises, and leaves the stream as it was."""
        self.stopwatch = Stopwatch()
        keypoints, pixels = (None if isinstance(frame, Picture) else parse_message(frame)), None
        t_ms = frame.t_ms if isinstance(frame, Picture) else float(frame["t_ms"])
        messages = self._check_time(t_ms)
        used = self._pacers[keypoints is None].wants(t_ms)
        if used and isinstance(frame, Picture):
            with self.stopwatch("decode"):
                picture = read_image(frame.content, t_ms, self._engine.settings.max_pixels)
            with self.stopwatch("track"):
                self._extractor = self._extractor or self._engine.reader.new_extractor()
                keypoints, pixels = self._extractor(picture), picture.pixels
        self._last_ms = t_ms
        if used and keypoints:
            messages += self._caption(keypoints)
            if hint := self._hinter(keypoints, pixels):
                messages.append({"type": "hint", "code": hint, "message": HINTS[hint]})
        return Outcome(used, frame_parts(self._points) if self._echo else None, messages)

    def flush(self) -> list[Message]:
        self.stopwatch = Stopwatch()
        with self.stopwatch("recognize"):
            return list(map(_message, self._captioner.flush()))

    def close(self) -> None:
        if self._extractor:
            self._extractor.close()
            self._extractor = None

    def _check_time(self, t_ms: float) -> list[Message]:
        if not is_time(t_ms):
            raise SignserveError("bad_time", "The frame's time must be a finite number of milliseconds.")
        if t_ms > self._last_ms:
            self._stale_frames = 0
            return []
        self._stale_frames += 1
        if self._stale_frames < _STALE_FRAMES_BEFORE_RESTART or t_ms > self._last_ms - _CLOCK_JUMP_MS:
            raise SignserveError("stale_frame", f"The frame is not later than the last, at {self._last_ms:g} ms.")
        # The client's clock was set back, or one frame was stamped far ahead. Carry on in the new time.
        messages = self.flush()
        self.close()
        self._start_clock()
        return messages

    def _caption(self, keypoints: Keypoints) -> list[Message]:
        if self._options.mirrored:
            keypoints = replace(keypoints, points=unmirror(keypoints.points))
        self._points = keypoints.points
        with self.stopwatch("recognize"):
            return list(map(_message, self._captioner.push(keypoints)))

    def _recognise(self, sign: Sign) -> Answer:
        # A sign taught meanwhile counts at once. If the vocabulary was deleted, the stream keeps what it had.
        with suppress(SignserveError):
            self._scorer = self._engine.catalogue.scorer(self.model, self._options.vocabulary)
        return self.model.recognise(self.model.prepare([sign]), self._scorer, self._options.early_exit)[0]


def _message(event: Caption | Pause) -> Message:
    if isinstance(event, Pause):
        return {"type": "pause"}
    fields = {name: value for name, value in vars(event).items() if name != "kind"}
    return {"type": event.kind, **fields, "alternatives": [guess.model_dump() for guess in guesses(event.alternatives)]}
