"""The confidence that a stream's next caption needs, given what came just before.

People who talk gesture for many seconds on end, and now and then a gesture is like a sign. So after gestures, the
threshold rises, until a caption or a rest.

The usual threshold is high enough to decline signs from outside the vocabulary. Someone whose last few signs were all
inside it is likely to keep to it, so then the threshold falls toward `min_confidence_inside`. A doubtful sign raises it
again.
"""

import math

from signserve.bundles.manifest import Calibration
from signserve.captioning.signs.segmenter import Span

# Tuned on the validation recordings.
_GESTURING_MS = 2000  # of gestures raise it fully,
_MAX_RISE = 0.4  # this share of the way to certainty
_REST_MS = 5000
_SMOOTHING = 0.3  # each sign's weight in the running share of confident ones
_INSIDE_FROM = 0.5  # the share from which it falls, so that a stream that is half outside gets the usual one
_INSIDE_FULLY = 0.8


class StreamThreshold:
    def __init__(self) -> None:
        self._gestured_ms = 0.0
        self._gestured_until_ms = -math.inf
        self._confident_share = 0.0

    def __call__(self, calibration: Calibration, span: Span) -> float:
        usual = calibration.stream_min_confidence
        rise = (1 - usual) * _MAX_RISE * min(self._gestured_before(span) / _GESTURING_MS, 1)
        inside = min(max((self._confident_share - _INSIDE_FROM) / (_INSIDE_FULLY - _INSIDE_FROM), 0), 1)
        return usual + rise - inside * max(usual - calibration.min_confidence_inside, 0)

    def saw_gesture(self, span: Span) -> None:
        """A span that was no sign. It may overlap those before it."""
        if span.end_ms > self._gestured_until_ms:
            new_ms = span.end_ms - max(span.start_ms, self._gestured_until_ms)
            self._gestured_ms = self._gestured_before(span) + new_ms
            self._gestured_until_ms = span.end_ms
            self._confident_share *= (1 - _SMOOTHING) ** (new_ms / 1000)

    def saw_sign(self, *, confident: bool) -> None:
        """A final caption or an `unknown`. It is `confident` if the usual threshold would have passed it."""
        self._confident_share += _SMOOTHING * (confident - self._confident_share)
        if confident:
            self._gestured_ms = 0.0

    def _gestured_before(self, span: Span) -> float:
        return self._gestured_ms if span.start_ms - self._gestured_until_ms < _REST_MS else 0
