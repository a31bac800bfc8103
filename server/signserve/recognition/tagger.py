"""A small VLT that says what raised hands are doing. It knows no vocabulary, so it serves any model of signs."""

import math
from collections import deque
from enum import IntEnum

import numpy as np

from signserve.bundles.bundle import Bundle, open_bundle
from signserve.bundles.manifest import VltManifest
from signserve.errors import SignserveError
from signserve.keypoints.landmarks import SHOULDERS
from signserve.keypoints.skeleton import FROM_TRACK, KNUCKLES
from signserve.keypoints.track import Keypoints
from signserve.media.frame import Resampler
from signserve.recognition.features.frames import HISTORY, frame_skeleton, is_raised, newest_features
from signserve.recognition.vlt import StreamingVlt, VltStream
from signserve.runtime.network import CPU
from signserve.runtime.steps import Steps

NO_TAGGER = "off"
_MAX_STEPS = 256  # that are remembered
_KNUCKLES = FROM_TRACK[KNUCKLES].tolist()


class Tag(IntEnum):
    """The tagger's classes."""

    REST = 0
    GESTURE = 1
    SIGNING = 2
    SPELLING = 3


class Tagger:
    """Safe to use from any thread."""

    def __init__(self, bundle: Bundle[VltManifest], provider: str = CPU) -> None:
        self.bundle = bundle
        self.manifest = bundle.manifest
        self._vlt = StreamingVlt(bundle, provider, newest_features, HISTORY)

    def stream(self) -> VltStream:
        """Its frames come from `frame_skeleton`."""
        return VltStream(self._vlt, None)


def load_tagger(name_or_folder: str, provider: str = CPU) -> Tagger | None:
    if name_or_folder == NO_TAGGER:
        return None
    bundle = open_bundle(name_or_folder)
    if bundle.manifest.task != "activity":
        raise SignserveError("bad_setting", f"{name_or_folder} is no tagger. Name a tagger's bundle, or `{NO_TAGGER}`.")
    return Tagger(bundle.of_kind(VltManifest), provider)


class Tags:
    """One person's tags of late. Where there are none, as with no `tagger` or no body, nothing is ruled out.

    The tagger runs only while a hand is up. It is shown a rest as one step, and forgets all after a long one.
    """

    def __init__(self, tagger: Tagger | None) -> None:
        self._tagger = tagger
        self.reset()

    def reset(self) -> None:
        self._stream: VltStream | None = None
        self._clock: Resampler | None = None  # while a hand is up
        self._raised_ms = -math.inf
        self._steps: deque[tuple[float, float, float]] = deque(maxlen=_MAX_STEPS)  # time, signing and spelling

    def push(self, frame: Keypoints) -> Steps[None]:
        if self._tagger is None:
            return
        fps, now = self._tagger.manifest.fps, frame.t_ms
        if now - self._raised_ms > self._tagger.manifest.back * 1000 / fps:
            self._stream = self._clock = None
        ticks = self._clock.ticks(now) if self._clock else [now]
        if not ticks:
            return
        if any(math.isnan(frame.points.item(shoulder, 0)) for shoulder in SHOULDERS):
            self._steps.append((now, 1, 1))
        if self._clock is None and all(math.isnan(frame.points.item(knuckle, 0)) for knuckle in _KNUCKLES):
            return  # as below, without the cost of a skeleton
        skeleton = frame_skeleton(frame)
        if not (is_up := is_raised(skeleton)) and self._clock is None:
            return
        if not is_up:
            self._clock, ticks = None, ticks[:1]
        elif self._clock is None:
            self._clock = Resampler(fps)
            self._clock.ticks(now)
        self._stream = self._stream or self._tagger.stream()
        for _ in ticks:
            (output,) = yield from self._stream.push(skeleton)
        if is_up:
            gesture, signing, spelling = np.exp(output.log_probs[Tag.GESTURE :]).tolist()
            total = gesture + signing + spelling + 1e-12
            self._steps.append((now, (signing + spelling) / total, spelling / total))
            self._raised_ms = now

    def rate(self, frame: Keypoints) -> Steps[float]:
        """Takes a frame, and gives the chance that it is signing."""
        yield from self.push(frame)
        return self.signing(frame.t_ms, frame.t_ms)

    def signing(self, start_ms: float, end_ms: float) -> float:
        """The chance that the hands signed or spelled then, and did not gesture."""
        return self._mean(start_ms, end_ms, 1)

    def spelling(self, start_ms: float, end_ms: float) -> float:
        return self._mean(start_ms, end_ms, 2)

    def _mean(self, start_ms: float, end_ms: float, column: int) -> float:
        """A later step has seen more of the span, and counts for more. A span with no step has the last before it."""
        total = weights = 0.0
        for step in reversed(self._steps):
            if step[0] <= start_ms:
                return total / weights if weights else step[column]
            if step[0] <= end_ms:
                total += (step[0] - start_ms) * step[column]
                weights += step[0] - start_ms
        return total / weights if weights else 1
