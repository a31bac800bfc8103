"""Synthesises fingerspelling from still shapes, with what comes around it: rests, signs and a hand that is away."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from signserve.recognition.alphabet import BLANK, DIGITS, WORD_END
from signserve_training.augment.spelling.letters import spell_letters
from signserve_training.augment.spelling.mover import Mover
from signserve_training.augment.spelling.numbers import sign_number
from signserve_training.augment.spelling.signer import Signer
from signserve_training.augment.spelling.words import random_number, random_word
from signserve_training.data.hands.corpus import Hands
from signserve_training.data.hands.kinematics import AXES, turned

PACES = (0.8, 5.0)  # letters a second
_NOT_DIGITS = "AHIMNPSSTY"


class Synthesiser:
    """One signer at one pace, in letters a second. Distances are in palms, and times in seconds."""

    def __init__(self, hands: Hands, characters: str, pace: float, fps: float, strength: float, rng: Generator) -> None:
        self._hands = hands
        self._characters = characters
        self._is_numeric = characters[0] in DIGITS
        self._rng = rng
        self._signer = Signer(hands, strength, rng)
        self._mover = Mover(self._signer, pace, fps, rng)
        self.timeline = self._mover.line

    def fill(self, seconds: float) -> None:
        """Words, with something else between each two, until the timeline is this long. Most words end in time."""
        rng = self._rng
        between = (self.away, self.away, self.away, self._rest, self._recorded_sign, self._moving_sign)
        spells = rng.random() < 0.75
        while (left := seconds - self.timeline.seconds) > 0:
            longest = max(int(left * self._mover.pace), 2)
            if not spells:
                between[rng.integers(0 if self.timeline.seconds else 3, len(between))]()
            elif self._is_numeric:
                self.spell(random_number(self._characters, longest, rng, has_signs=self._hands.has_numbers))
            else:
                self.spell(random_word(self._characters, rng, longest))
            spells = not spells

    def away(self) -> None:
        self._mover.leave()

    def spell(self, word: Sequence[str]) -> None:
        """Letters, or a number's symbols."""
        if self._is_numeric:
            sign_number(self._mover, self._hands, word)
        else:
            spell_letters(self._mover, self._hands, "".join(word))

    def _rest(self) -> None:
        """A shape that is no character."""
        line, rng = self.timeline, self._rng
        known = [each for each in (_NOT_DIGITS if self._is_numeric else "5") if each in self._hands.poses]
        if not known:
            return self.away()
        shape = self._signer.shape(known[rng.integers(len(known))])
        if rng.random() < 0.3:
            shape = self._mover.idle(shape)
        elif rng.random() < 0.3:
            shape = turned(shape, rng.normal(0, 0.7, 3))
        line.move(shape, line.place + rng.normal(0, 0.3, 2), rng.uniform(0.15, 0.4), BLANK)
        return self._mover.sway(rng.uniform(0.3, 0.8), WORD_END)

    def _recorded_sign(self) -> None:
        line, rng = self.timeline, self._rng
        if not self._hands.others:
            return self._moving_sign()
        recording = self._hands.others[rng.integers(len(self._hands.others))]
        count = min(int(rng.uniform(0.5, 1.5) * recording.fps), len(recording.poses))
        part = slice(start := rng.integers(len(recording.poses) - count + 1), start + count)
        poses = self._signer.as_own(recording.poses[part])
        line.move(poses[0], line.place + rng.normal(0, 1, 2), rng.uniform(0.2, 0.4), BLANK)
        line.play(poses, recording.path[part], count / recording.fps * rng.uniform(0.7, 1.2), WORD_END)
        return self._end_sign()

    def _moving_sign(self) -> None:
        """Signs have letters' shapes too, but go somewhere, or to and fro, or round."""
        line, rng = self.timeline, self._rng
        first = turned(self._signer.any_shape(), rng.normal(0, 0.6, 3))
        second = first.copy() if rng.random() < 0.6 else self._signer.any_shape()
        second[AXES] = turned(first, rng.normal(0, 0.5, 3))[AXES]
        start = line.place + rng.normal(0, 1.2, 2)
        strokes = int(rng.choice([1, 3, 4, 6]))
        angle = rng.uniform(0, 2 * np.pi)
        turn = np.pi if strokes < 6 else rng.choice([-1, 1]) * np.pi / 2
        length = rng.uniform(1.6, 4) if strokes == 1 else rng.uniform(0.4, 1.5)
        line.move(first, start, rng.uniform(0.2, 0.4), BLANK)
        seconds = rng.uniform(0.3, 0.6) if strokes == 1 else rng.uniform(0.13, 0.25)
        for number in range(strokes):
            stroke = length * np.array([np.cos(angle + number * turn), np.sin(angle + number * turn)])
            line.move(first if number % 2 else second, line.place + stroke, seconds, WORD_END)
        self._end_sign()

    def _end_sign(self) -> None:
        """Its last shape may be held, and is no character for that."""
        if self._rng.random() < 0.5:
            self._mover.sway(self._rng.uniform(0.05, 0.6), WORD_END)
        if self._rng.random() < 0.3:
            self.away()
