"""Finds where one sign ends and the next begins, while the hands stay up.

A Siformer slides over the frames: at each decoding step its first layer scores a few windows that end now. A beam
search finds the best-scoring sequence of windows, with a background class for what lies between them. Each step's time
is a hypothesis for where a sign starts, which is tried at once and then kept only while it is among the best.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from signserve.keypoints.sign import Sign
from signserve.recognition.recogniser import WindowScore
from signserve.runtime.steps import Steps

ScoreWindows = Callable[[Sequence[Sign]], Steps[Sequence[WindowScore]]]

MAX_WINDOW_MS = 4800  # a slow dictionary sign, with its repeats
_MIN_WINDOW_MS = 250
_MIN_LONE_WINDOW_MS = 390  # a shorter one is no sign yet, and with no rival decides nothing
# These were tuned for word error rate on the validation signers.
_BACKGROUND_COSINE = 0.33  # the score of time that is given to no sign
_INSERTION_PENALTY = 0.07  # for each sign, in cosine × seconds: what keeps one sign from being read as two
_BEAM_WIDTH = 2
_BEAM_MARGIN = 1.0  # in cosine × seconds, behind the best path
_MAX_SPANS = 7  # kept of a path; earlier ones have long been captioned


@dataclass(frozen=True)
class Span:
    start_ms: float
    end_ms: float
    window_score: WindowScore | None = field(default=None, compare=False)


@dataclass(frozen=True)
class _Path:
    """The best segmentation of everything up to `t_ms`."""

    t_ms: float
    score: float
    spans: tuple[Span, ...]

    def score_with_sign(self, end_ms: float, cosine: float) -> float:
        gain = (cosine - _BACKGROUND_COSINE) * (end_ms - self.t_ms) / 1000
        # The first sign pays no penalty, or a quick one would never outweigh the background.
        return self.score + gain - _INSERTION_PENALTY * bool(self.spans)


class Segmenter:
    """Its work at a step, and its memory, do not grow with the stream."""

    def __init__(self, score_windows: ScoreWindows) -> None:
        self._score_windows = score_windows
        self._starts: list[_Path] = []  # from which a sign may be under way; the last is the newest

    def step(self, recent: Sign) -> Steps[tuple[Span, ...]]:
        """The last few signs of the best path so far. `recent` is the last `MAX_WINDOW_MS` of signing."""
        now = recent.end_ms
        self._starts = self._starts or [_Path(recent.start_ms, 0, ())]
        last = self._starts[-1]
        if now <= last.t_ms:
            return last.spans
        least_ms = _MIN_WINDOW_MS if len(self._starts) > 1 else _MIN_LONE_WINDOW_MS
        tried = [start for start in self._starts if least_ms <= now - start.t_ms <= MAX_WINDOW_MS]
        windows = [recent.between(start.t_ms, now) for start in tried]
        window_scores = (yield from self._score_windows(windows)) if windows else ()
        scores = [
            start.score_with_sign(now, window_score.cosine)
            for start, window_score in zip(tried, window_scores, strict=True)
        ]
        ranked = sorted(range(len(tried)), key=scores.__getitem__, reverse=True)
        best = _Path(now, last.score, last.spans)
        if ranked and scores[first := ranked[0]] > best.score:
            span = Span(tried[first].t_ms, now, window_scores[first])
            best = _Path(now, scores[first], (*tried[first].spans, span)[-_MAX_SPANS:])
        kept = [tried[n] for n in ranked[:_BEAM_WIDTH] if scores[n] > best.score - _BEAM_MARGIN]
        too_new = [start for start in self._starts if now - start.t_ms < least_ms]
        self._starts = [*kept, *too_new, best]
        return best.spans
