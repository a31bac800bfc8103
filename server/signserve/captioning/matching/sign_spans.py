"""The Siformer's evidence: while a hand is at work, its first layer scores a few windows that end now."""

import math
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from signserve.captioning.grammar.lexicon import FIRST_SIGN, SignUnits
from signserve.captioning.matching.evidence import Evidence
from signserve.captioning.matching.search import Candidate, PhraseSearch
from signserve.keypoints.activity import Activity, ActivityMeter
from signserve.keypoints.sign import MAX_BRIDGE_MS, NoSignError, find_sign
from signserve.keypoints.track import Floats, Keypoints, Track
from signserve.recognition.scorer import FAR_BETTER
from signserve.recognition.sign_model import SignModel
from signserve.runtime.steps import Steps
from signserve.schemas import ExitMode

# Chosen on phrases of the validation signers' signs. A longer sign is several windows in a row.
_STRIDE_MS = 120  # every second frame at 15 fps
_LENGTHS_MS = (267, 533, 1067)
_MIN_LENGTH_MS = 190
_FULL_GAIN = 9.0  # of a second that is surely one sign; a window's gain grows with the root of its length
_BELOW_CHANCE = 1.25  # a sign gains nothing when its log-probability is this far below a blind guess's
_NEW_COST, _REPEAT_COST = 1.0, 2.5
_HOLD_MS = 450  # hands that are up and still for longer have stopped


class SignSpans:
    """A `Source`. `units` may be replaced at any moment."""

    def __init__(self, model: SignModel, units: SignUnits) -> None:
        self.units = units
        self.known_ms = self.stopped_ms = -math.inf
        self.is_up = False
        self._model = model
        self._no_gain = math.log(len(model.manifest.classes)) + _BELOW_CHANCE
        self._meter = ActivityMeter()
        self._frames: deque[Keypoints] = deque()  # those in which a hand is up
        self._marks_ms: deque[float] = deque()  # where a window may start: the hands came up, or another window ended
        self._raised_ms = self._moved_ms = -math.inf

    def push(self, frame: Keypoints, rate_share: float) -> Steps[list[Evidence]]:
        now = frame.t_ms
        activity = self._meter(frame)
        self.is_up = is_up = activity in (Activity.STILL, Activity.MOVING)
        found = []
        if not is_up or now - self._raised_ms > MAX_BRIDGE_MS:
            found += yield from self._score()
        if now - self._raised_ms > (_STRIDE_MS if activity is Activity.DOWN else MAX_BRIDGE_MS):
            self.forget()
        if is_up:
            if activity is Activity.MOVING or now - self._raised_ms > MAX_BRIDGE_MS:
                self._moved_ms = now
            self._raised_ms = now
            self._keep(frame)
            if now - self._marks_ms[-1] >= _STRIDE_MS / rate_share:
                found += yield from self._score()
        self.known_ms = self._raised_ms - 1 if is_up else now
        self.stopped_ms = min(self._moved_ms + _HOLD_MS, self._raised_ms if activity is Activity.DOWN else math.inf)
        return found

    def flush(self) -> Steps[list[Evidence]]:
        found = yield from self._score()
        self.forget()
        self._meter = ActivityMeter()
        self._raised_ms = self._moved_ms = -math.inf
        return found

    def forget(self) -> None:
        self._frames.clear()
        self._marks_ms.clear()

    def rescored(
        self, search: PhraseSearch, candidates: Sequence[Candidate], early_exit: ExitMode
    ) -> Steps[list[Candidate]]:
        """With each sign judged whole, as a clip is. The later layers run for these windows alone, and once for each.

        A small grammar makes a faint likeness pass. So if for every unit of a phrase one other sign is far likelier,
        or more likely than not, its confidence is limited to its own signs' probability.
        """
        extents = [search.sign_extents(candidate.path) if candidate.path else [] for candidate in candidates]
        units = self.units
        windows = {}
        for start_ms, end_ms in {(start_ms, end_ms) for each in extents for _, start_ms, end_ms in each}:
            with suppress(NoSignError):
                windows[start_ms, end_ms] = find_sign(
                    Track.of(f for f in search.frames if start_ms <= f.t_ms <= end_ms)
                )
        if not windows:
            return list(candidates)
        answers = yield from self._model.recognise_each((list(windows.values()), units.scorer.flat, early_exit))
        probs = {
            extent: (units.probs(answer.confidences[None])[0], max(answer.confidences.max(), answer.outside_prob))
            for extent, answer in zip(windows, answers, strict=True)
        }
        rescored = []
        for candidate, signs in zip(candidates, extents, strict=True):
            if signs and all(sign[1:] in probs for sign in signs):
                own, best = np.array(
                    [(probs[sign[1:]][0][sign[0] - FIRST_SIGN], probs[sign[1:]][1]) for sign in signs]
                ).T
                beaten = best > np.clip(0.5, own, FAR_BETTER * own)
                is_outvoted = len(signs) == len(candidate.reading.words) and beaten.all()
                candidate = replace(
                    candidate, sign_fits=self._fits(own).tolist(), limit=own.max() if is_outvoted else 1
                )
            rescored.append(candidate)
        return rescored

    def _keep(self, frame: Keypoints) -> None:
        self._frames.append(frame)
        if not self._marks_ms:
            self._marks_ms.append(frame.t_ms)
        while len(self._marks_ms) > 1 and frame.t_ms - self._marks_ms[1] >= _LENGTHS_MS[-1]:
            self._marks_ms.popleft()
        while self._frames[0].t_ms < self._marks_ms[0]:
            self._frames.popleft()

    def _score(self) -> Steps[list[Evidence]]:
        """The windows that end at the last frame with a hand up, unless they have been scored."""
        end_ms = self._raised_ms
        if not self._marks_ms or self._marks_ms[-1] == end_ms:
            return []
        marks = [mark for mark in self._marks_ms if end_ms - mark >= _MIN_LENGTH_MS]
        self._marks_ms.append(end_ms)
        if not marks or end_ms > self._moved_ms + _HOLD_MS:
            return []
        starts = sorted({min(marks, key=lambda mark: abs(end_ms - length - mark)) for length in _LENGTHS_MS})
        try:
            recent = find_sign(Track.of(self._frames))
        except NoSignError:
            return []
        windows = [recent.between(start, end_ms) for start in starts]
        units = self.units
        probs, best, non_sign = yield from self._model.score_spans((windows, units.scorer.flat))
        sure_gains = _FULL_GAIN * np.sqrt((end_ms - np.array(starts)) / 1000, dtype=np.float32)
        gains = units.table(self._fits(units.probs(probs).T) * sure_gains)
        best = np.maximum(self._fits(best) * sure_gains, gains.max(0))
        return [
            Evidence(starts, end_ms, gains, _NEW_COST, _REPEAT_COST, best, non_sign, sure_gains, list(self._frames))
        ]

    def _fits(self, probs: Floats) -> Floats:
        fits: Floats = 1 + np.log(probs + 1e-12) / self._no_gain
        return fits
