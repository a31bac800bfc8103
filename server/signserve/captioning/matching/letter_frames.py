"""The speller's evidence: each frame of a raised hand, as a span that may be a character or its doubling."""

import math

import numpy as np

from signserve.captioning.matching.evidence import Evidence
from signserve.captioning.open.loop import chance
from signserve.captioning.spelling.search import character_odds
from signserve.keypoints.skeleton import KNUCKLES
from signserve.keypoints.track import Floats, Keypoints
from signserve.recognition.alphabet import CLASSES, DIGITS, LETTERS, REPEAT, SYMBOLS, WORD_END
from signserve.recognition.features.frames import frame_skeleton
from signserve.recognition.speller import NO_HAND, Speller
from signserve.recognition.spelling_hand import HandPicker
from signserve.recognition.tagger import Tags
from signserve.recognition.timed_stream import Timed, TimedStream
from signserve.runtime.steps import Steps

# Chosen on words made from the validation signers' hands.
_WEIGHT = 0.4  # of a frame's log-odds against no character, which brings them to the scale of a sign's gain
_NEW_COST, _REPEAT_COST = 0.5, 0.0
_SURELY_NO_WORD = 0.98
_AWAY_MS = 300  # with no hand for this long, no network runs
_HOLD_MS = 700  # a character that is held for longer has stopped the word
_ZERO = np.zeros(1, np.float32)


class LetterScorer:
    """From a speller's frame to evidence for a graph of `unit_count` units, whose spelled words have `characters`."""

    def __init__(self, characters: str, unit_count: int, step_ms: float) -> None:
        self._unit_count = unit_count
        self._step_ms = step_ms
        alphabets = [alphabet for alphabet in (LETTERS, DIGITS) if alphabet[0] in characters]
        self._masks = np.ones((len(alphabets), CLASSES))  # letters and digits never compete
        self._masks[:, :REPEAT] = [[symbol[0] in alphabet for symbol in SYMBOLS] for alphabet in alphabets]

    def __call__(self, t_ms: float, log_probs: Floats) -> Evidence | None:
        """None for a frame that is surely no part of a word."""
        probs = self._masks * np.exp(log_probs, dtype=np.float64)
        probs /= probs.sum(1, keepdims=True) + 1e-300
        if probs[:, WORD_END].min() > _SURELY_NO_WORD:
            return None
        odds = character_odds(probs)
        gains = np.full((self._unit_count + 1, 1), -np.inf, np.float32)
        gains[: REPEAT + 1, 0] = _WEIGHT * np.log((odds * self._masks[:, : REPEAT + 1]).max(0) + 1e-9)
        # It starts a little late, so that rounding never makes it overlap the frame before.
        starts = [t_ms - self._step_ms + 1]
        return Evidence(starts, t_ms, gains, _NEW_COST, _REPEAT_COST, gains[: REPEAT + 1].max(0), _ZERO, _ZERO)


class LetterFrames:
    """A `Source`. Signs have letters' shapes too, so it passes over two raised hands that surely do not spell."""

    def __init__(self, speller: Speller, tags: Tags, characters: str, unit_count: int, *, early_exit: bool) -> None:
        self._tags = tags
        self.known_ms = self.stopped_ms = -math.inf
        self.is_up = False
        self._speller = speller
        self._characters = characters
        self._early_exit = early_exit
        self._score = LetterScorer(characters, unit_count, 1000 / speller.manifest.fps)
        self._pick = HandPicker()
        self._stream: TimedStream[bool] | None = None  # a frame's tag says whether it has a hand
        self._hand_ms = self._changed_ms = -math.inf
        self._shown: int | None = None  # the last character that was read
        self._is_used = False  # by the last phrase, while the hand still shows it

    def push(self, frame: Keypoints, rate_share: float) -> Steps[list[Evidence]]:
        """The model has a rate of its own, whatever `rate_share`."""
        found = (yield from self.flush()) if frame.t_ms - self._hand_ms > _AWAY_MS and self._stream else []
        yield from self._tags.push(frame)
        if (hand := None if self._is_a_sign(frame) else self._pick(frame)) is not None:
            self._hand_ms = frame.t_ms
            if self._stream is None:
                stream = self._speller.stream(self._characters, early_exit=self._early_exit)
                self._stream = TimedStream(stream, self._speller.manifest.fps)
                found += self._read((yield from self._stream.step(frame.t_ms, NO_HAND, False)))
        self.is_up = hand is not None
        if self._stream:
            found += self._read(
                (yield from self._stream.push(frame.t_ms, NO_HAND if hand is None else hand, self.is_up))
            )
        waiting = self._stream.unanswered if self._stream else ()
        self.known_ms = next((t_ms - 1 for t_ms, has_hand in waiting if has_hand), frame.t_ms)
        self.stopped_ms = min(self._changed_ms + _HOLD_MS, math.inf if self.is_up else self._hand_ms)
        return found

    def flush(self) -> Steps[list[Evidence]]:
        found = self._read((yield from self._stream.flush())) if self._stream else []
        self._stream = self._shown = None
        self._is_used = False
        self._pick = HandPicker()
        return found

    def forget(self) -> None:
        self._is_used = self._shown is not None

    def _is_a_sign(self, frame: Keypoints) -> bool:
        if chance(chance(self._tags.spelling(frame.t_ms, frame.t_ms))) > 0.5:
            return False
        return bool(np.isfinite(frame_skeleton(frame)[KNUCKLES]).all())

    def _read(self, outputs: list[Timed[bool]]) -> list[Evidence]:
        found = []
        for t_ms, has_hand, output in outputs:
            if not has_hand or (evidence := self._score(t_ms, output.log_probs)) is None:
                continue
            if evidence.best[0] > 0 and (unit := int(evidence.gains[: REPEAT + 1].argmax())) != self._shown:
                self._shown, self._changed_ms, self._is_used = unit, t_ms, False
            found += [] if self._is_used else [evidence]
        return found
