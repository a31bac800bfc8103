"""Finds where one sign ends and the next begins, while the hands stay up.

A Siformer slides over the frames: at each decoding step it scores windows of several lengths that end now. Dynamic
programming then finds the best-scoring sequence of windows, with a background class for what lies between them.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from signserve.keypoints.sign import Sign
from signserve.keypoints.track import Floats
from signserve.runtime.steps import Steps

ScoreWindows = Callable[[Sequence[Sign]], Steps[Floats]]  # each window's cosine to its nearest sign

MAX_WINDOW_MS = 4800  # a slow dictionary sign, with its repeats
_WINDOWS_MS = (400, 530, 670, 800, 930, 1070, 1330, 1600, 1870, 2270, 2670, 3200)  # densest at signs' usual lengths
_MIN_WINDOW_MS = 300
# These two were tuned for word error rate on the validation signers.
_BACKGROUND_COSINE = 0.33  # the score of time that is given to no sign
_INSERTION_PENALTY = 0.07  # for each sign, in cosine × seconds: what keeps one sign from being read as two
_MAX_SPANS = 7  # kept of a path; earlier ones have long been captioned


@dataclass(frozen=True)
class Span:
    start_ms: float
    end_ms: float


@dataclass(frozen=True)
class _Path:
    """The best segmentation of everything up to `t_ms`."""

    t_ms: float
    score: float
    spans: tuple[Span, ...]


class Segmenter:
    """Its work at a step, and its memory, do not grow with the stream."""

    def __init__(self, score_windows: ScoreWindows) -> None:
        self._score_windows = score_windows
        self._paths: deque[_Path] = deque()

    def step(self, recent: Sign) -> Steps[tuple[Span, ...]]:
        """The last few signs of the best path so far. `recent` is the last `MAX_WINDOW_MS` of signing."""
        now = recent.end_ms
        paths = self._paths
        if not paths:
            paths.append(_Path(recent.start_ms, 0, ()))
        if now <= paths[-1].t_ms:
            return paths[-1].spans
        while len(paths) > 1 and now - paths[0].t_ms > MAX_WINDOW_MS:
            paths.popleft()
        nearest = (min(paths, key=lambda path: abs(now - path.t_ms - length)) for length in _WINDOWS_MS)
        starts = [path for path in dict.fromkeys([paths[0], *nearest]) if now - path.t_ms >= _MIN_WINDOW_MS]
        windows = [recent.between(path.t_ms, now) for path in starts]
        cosines = (yield from self._score_windows(windows)).tolist() if windows else []
        best = _Path(now, paths[-1].score, paths[-1].spans)
        for path, cosine in zip(starts, cosines, strict=True):
            gain = (cosine - _BACKGROUND_COSINE) * (now - path.t_ms) / 1000
            # The first sign pays no penalty, or a quick one would never outweigh the background.
            score = path.score + gain - _INSERTION_PENALTY * bool(path.spans)
            if score > best.score:
                best = _Path(now, score, (*path.spans, Span(path.t_ms, now))[-_MAX_SPANS:])
        paths.append(best)
        return best.spans
