"""A stream's last minute of keypoints, from which a correction takes its example."""

import math
from collections import deque
from dataclasses import replace

import numpy as np
from pydantic import ValidationError

from signserve.errors import SignserveError, explain
from signserve.keypoints.plausibility import head_is_out, without_body
from signserve.keypoints.track import PARTS, Keypoints, Track
from signserve.keypoints.turns import main_signer
from signserve.media.frame import FrameSampler
from signserve.protocol import Correction, CorrectMessage
from signserve.tracking.tracker import FPS

_KEPT_MS = 60_000
_MAX_STRETCH_MS = 10_000
_MARGIN_MS = 1000 / FPS / 2  # so that a time which was rounded still takes in its frame
_WRISTS = PARTS["left_hand"].start, PARTS["right_hand"].start


def parse_correction(message: CorrectMessage) -> Correction:
    """Raises `bad_message`."""
    try:
        correction = Correction.model_validate(message.fields)
    except ValidationError as error:
        raise SignserveError("bad_message", f"In `correct`, {explain(error.errors())}.") from error
    if not 0 < correction.end_ms - correction.start_ms <= _MAX_STRETCH_MS:
        fault = f"A correction is of one sign: `end_ms` is after `start_ms`, by at most {_MAX_STRETCH_MS:,}."
        raise SignserveError("bad_message", fault)
    return correction


class RecentKeypoints:
    """It keeps the frames that have a hand, thinned and in float16, which is at most 0.8 MB."""

    def __init__(self) -> None:
        self._frames: deque[Keypoints] = deque()
        self._sampler = FrameSampler(FPS)
        self._now_ms = -math.inf

    def add(self, frame: Keypoints) -> None:
        self._now_ms = frame.t_ms
        while self._frames and self._frames[0].t_ms < frame.t_ms - _KEPT_MS - _MARGIN_MS:
            self._frames.popleft()
        if not all(math.isnan(frame.points[wrist, 0]) for wrist in _WRISTS) and self._sampler.wants(frame.t_ms):
            self._frames.append(replace(frame, points=frame.points.astype(np.float16)))

    def track(self, start_ms: float, end_ms: float) -> Track:
        """Raises `unknown_stretch` or `no_hands`."""
        if not self._now_ms - _KEPT_MS <= start_ms <= self._now_ms:
            advice = "Give a caption's own `start_ms` and `end_ms`, on the stream that sent it."
            raise SignserveError("unknown_stretch", f"That stretch is not in this stream's last minute. {advice}")
        inside = (frame for frame in self._frames if start_ms - _MARGIN_MS <= frame.t_ms <= end_ms + _MARGIN_MS)
        frames = [replace(frame, points=frame.points.astype(np.float32)) for frame in inside]
        if len(frames) < 2:
            raise SignserveError("no_hands", "No hands were seen in that stretch of the stream.")
        track = Track.of(without_body(frame) if head_is_out(frame) else frame for frame in main_signer(frames))
        return replace(track, t_ms=track.t_ms - track.t_ms[0])
