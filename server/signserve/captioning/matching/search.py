"""One phrase's search: evidence in, and out the likeliest phrases, with what there is to judge them by."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, islice, pairwise

import numpy as np

from signserve.captioning.decoder import Decoder, Path, Segment
from signserve.captioning.grammar.graph import Graph, Reading, State
from signserve.captioning.grammar.lexicon import FIRST_SIGN
from signserve.captioning.matching.evidence import Evidence
from signserve.keypoints.track import Keypoints

_MAX_WIDENING_MS = 700


@dataclass(frozen=True)
class Candidate:
    """A whole phrase. With no `path`, it is a prefix's shortest completion, whose last words were not seen.

    Each of `sign_fits` is 1 for a sure sign, and 0 for one that gains nothing. Its confidence is at most `limit`.
    """

    phrase: int
    reading: Reading
    start_ms: float
    end_ms: float
    path: Path | None
    sign_fits: list[float]
    limit: float = 1.0


class PhraseSearch:
    """Beside the decoder's paths it follows two that no grammar binds, to judge them against.

    `free` is the score of the best path of any units, up to each step. `signing` is the same where each span counts
    only as far as it is signing and no gesture. `frames` are those of the Siformer's windows.
    """

    def __init__(self, graph: Graph) -> None:
        self.steps: list[Evidence] = []
        self.free = [0.0]
        self.signing = [0.0]
        self.frames: list[Keypoints] = []
        self._raised: list[tuple[float, float]] = []  # the stretches that those windows cover
        self._graph = graph
        self._decoder = Decoder(graph)
        self._ends_ms = [-math.inf]

    def push(self, evidence: Evidence) -> None:
        if evidence.end_ms < self._ends_ms[-1]:  # by rounding between two models' clocks
            evidence = replace(evidence, end_ms=self._ends_ms[-1])
        self._decoder.push(evidence)
        if evidence.frames:
            last_ms = self.frames[-1].t_ms if self.frames else -math.inf
            self.frames += [frame for frame in evidence.frames if frame.t_ms > last_ms]
            first_ms = evidence.frames[0].t_ms
            self._raised.append((self._raised.pop()[0] if first_ms <= last_ms else first_ms, evidence.end_ms))
        cost = evidence.least_cost
        free, signing = self.free[-1], self.signing[-1]
        for start_ms, gain, non_sign in zip(
            evidence.starts_ms, evidence.best.tolist(), evidence.non_sign.tolist(), strict=True
        ):
            row = self.row_at(start_ms)
            free = max(free, self.free[row] + gain - cost)
            signing = max(signing, self.signing[row] + gain * (1 - non_sign) - cost)
        self.free.append(free)
        self.signing.append(signing)
        self.steps.append(evidence)
        self._ends_ms.append(evidence.end_ms)

    def row_at(self, t_ms: float) -> int:
        """The place in `free` and `signing` of the last step that ends by then."""
        return bisect_right(self._ends_ms, t_ms) - 1

    @property
    def best_score(self) -> float:
        return self._decoder.best_score

    def best_prefix(self) -> Path:
        return self._decoder.best_prefix()

    def best_open_score(self) -> float:
        """Of the paths that more units may follow, but for the empty one."""
        return self._decoder.best_open_score()

    def extent(self, path: Path) -> tuple[float, float]:
        return self._start_ms(path.segments[0]), self.steps[path.segments[-1].step].end_ms

    def candidates(self, count: int) -> list[Candidate]:
        """The best whole paths. One that several phrases share is read as the most specific of them."""
        paths = islice(self._decoder.best_paths(), count)
        return [self._candidate(path, path.units, path.state, is_seen=True) for path in paths]

    def also_rans(self, taken: int) -> Iterator[Candidate]:
        """Best first: the whole paths after the first `taken`, and then the completions of the others."""
        for path in islice(self._decoder.best_paths(), taken, None):
            yield self._candidate(path, path.units, path.state, is_seen=True)
        for path in self._decoder.best_paths(whole=False):
            units, state = self._graph.completion(path.state)
            yield self._candidate(path, path.units + units, state, is_seen=False)

    def sign_extents(self, path: Path) -> list[tuple[int, float, float]]:
        """Each of its signs' unit, start and end. The search may have taken only a sign's likeliest part, so each is
        widened as far as the hands were up: by `_MAX_WIDENING_MS`, or halfway to the next unit.
        """
        units = [list(segments) for _, segments in groupby(path.segments, lambda each: each.place)]
        starts = [self._start_ms(each[0]) for each in units]
        ends = [self.steps[each[-1].step].end_ms for each in units]
        borders = [-math.inf, *((end + start) / 2 for end, start in zip(ends, starts[1:], strict=False)), math.inf]
        found = []
        for unit, start, end, (earliest, latest) in zip(path.units, starts, ends, pairwise(borders), strict=True):
            if ord(unit) >= FIRST_SIGN:
                up_ms, down_ms = next((run for run in self._raised if end <= run[1]), (start, end))
                first, last = (
                    max(earliest, up_ms, start - _MAX_WIDENING_MS),
                    min(latest, down_ms, end + _MAX_WIDENING_MS),
                )
                found.append((ord(unit), first, last))
        return found

    def _start_ms(self, segment: Segment) -> float:
        return self.steps[segment.step].starts_ms[segment.span]

    def _candidate(self, path: Path, units: str, state: State, *, is_seen: bool) -> Candidate:
        pauses = [0.0] * len(units)
        for before, after in pairwise(path.segments):
            if after.place != before.place:
                pauses[after.place] = (self._start_ms(after) - self.steps[before.step].end_ms) / 1000
        readings = ((self._graph.read(n, units, pauses), n) for n in sorted(set(self._graph.arcs(state).phrases)))
        reading, phrase = max(readings, key=lambda each: each[0].log_prior)
        gains, sure_gains = np.zeros((2, len(path.units)))
        for each in path.segments:
            gains[each.place] += self.steps[each.step].gains[ord(path.units[each.place]), each.span]
            sure_gains[each.place] += self.steps[each.step].sure_gains[each.span]
        fits = [float(gains[n] / sure_gains[n]) for n, unit in enumerate(path.units) if ord(unit) >= FIRST_SIGN]
        return Candidate(phrase, reading, *self.extent(path), path if is_seen else None, fits)
