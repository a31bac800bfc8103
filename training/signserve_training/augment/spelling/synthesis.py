"""Synthesises fingerspelling from still shapes, with what comes around it: rests, signs and a hand that is away."""

import numpy as np
from numpy.random import Generator

from signserve.keypoints.track import Floats
from signserve.recognition.alphabet import BLANK, CHARACTERS, DIGITS, MOVING_LETTERS, REPEAT, WORD_END
from signserve_training.augment.spelling.signer import Signer
from signserve_training.augment.spelling.timeline import Timeline
from signserve_training.augment.spelling.words import random_word
from signserve_training.data.hands.corpus import Hands
from signserve_training.data.hands.kinematics import ABDUCTIONS, AXES, FINGER_OF, FLEXIONS, IN_PLANE, LENGTHS, turned

PACES = (0.8, 5.0)  # letters a second
_MAX_COARTICULATION = 0.2  # at the fastest pace, a letter takes up to this much of each neighbour's shape
_LINGERS = 0.5  # the share of words whose last character is held longer
_NOT_DIGITS = "AGHILNPQSTY"
# A right hand's ways, as the camera sees them, in palms.
_HOOK = np.array([(0, 0), (-0.05, 0.35), (0.15, 0.6), (0.5, 0.5)])
_ZIGZAG = np.array([(0, 0), (-1, 0), (0, 0.8), (-1, 0.8)])
_FINGERS = np.zeros(len(FINGER_OF), bool)
_FINGERS[FLEXIONS] = ~IN_PLANE


class Synthesiser:
    """One signer at one pace, in letters a second. Distances are in palms, and times in seconds."""

    def __init__(self, hands: Hands, characters: str, pace: float, fps: float, strength: float, rng: Generator) -> None:
        self._hands = hands
        self._characters = characters
        self._pace = pace
        self._frame = 1 / fps
        self._rng = rng
        self._signer = Signer(hands, strength, rng)
        self._unsteadiness = rng.uniform(0.02, 0.16)
        self._opens_hand = rng.random() ** 2  # how often it opens between two letters
        self.timeline = Timeline(self._any_shape())

    def fill(self, seconds: float) -> None:
        """Words, with something else between each two, until the timeline is this long."""
        rng = self._rng
        between = (self.away, self.away, self._rest, self._recorded_sign, self._moving_sign, self._moving_sign)
        spells = rng.random() < 0.75
        while self.timeline.seconds < seconds:
            self.spell(random_word(self._characters, rng)) if spells else between[rng.integers(len(between))]()
            spells = not spells

    def away(self) -> None:
        """The hand drops out of the picture, or is lost where it is, and comes back."""
        line, rng = self.timeline, self._rng
        up = line.place
        down = up + np.array([rng.normal(0, 0.7), rng.uniform(0.5, 3)])
        if rng.random() < 0.5:
            line.move(self._loosened(line.pose), down, rng.uniform(0.15, 0.4), BLANK)
        line.move(self._any_shape(), up, rng.uniform(0.2, 0.5), WORD_END, seen=False)

    def spell(self, word: str) -> None:
        rng = self._rng
        shapes = self._signer.shapes(word.replace("J", "I"))
        shapes[:, LENGTHS] *= np.exp(rng.normal(0, self._unsteadiness, (len(word), 1)))  # to and from the lens
        bend = rng.uniform(0, _MAX_COARTICULATION * self._pace / PACES[1], (2, len(word), 1))
        shapes[1:] += bend[0, 1:] * (shapes[:-1] - shapes[1:])
        shapes[:-1] += bend[1, :-1] * (shapes[1:] - shapes[:-1])
        for number, (character, shape) in enumerate(zip(word, shapes, strict=True)):
            period = np.exp(rng.normal(0, 0.2)) / self._pace
            change = float(np.clip(rng.uniform(0.25, 0.6) * period, 1.3 * self._frame, 0.7))
            hold = max(period - change, 1.05 * self._frame)
            if number == len(word) - 1 and rng.random() < _LINGERS:
                hold *= 1 + rng.random()
            if number and character == word[number - 1] and character not in MOVING_LETTERS:
                self._double(shape, hold, CHARACTERS.index(character))
            elif character in MOVING_LETTERS:
                self._draw(character, shape, change, first=not number)
            else:
                self._change_to(shape, change, first=not number)
                self._hold(hold, CHARACTERS.index(character))

    def _change_to(self, shape: Floats, seconds: float, *, first: bool) -> None:
        line, rng = self.timeline, self._rng
        place = line.place + rng.normal(0, 0.4 if rng.random() < 0.15 else self._unsteadiness, 2)
        # To turn the hand over, as for P or Q, the arm moves the wrist about it.
        place += rng.uniform(0, 1.2) * (line.pose[AXES][:2] - shape[AXES][:2])
        if first and rng.random() < 0.3:  # it is found with its shape already made
            line.move(shape, place, self._frame, WORD_END, seen=False)
        elif first and rng.random() < 0.5:  # it rises while it takes its shape
            start = place + np.array([rng.normal(0, 0.7), rng.uniform(0.5, 3)])
            line.move(self._loosened(shape), start, self._frame, WORD_END, seen=False)
            line.move(shape, place, rng.uniform(0.15, 0.45), BLANK)
        elif seconds > 2.5 * self._frame and rng.random() < self._opens_hand:
            halfway = self._loosened((line.pose + shape) / 2)
            line.move(halfway, (line.place + place) / 2, 0.6 * seconds, BLANK)
            line.move(shape, place, 0.6 * seconds, BLANK)
        else:
            line.move(shape, place, seconds, BLANK)

    def _hold(self, seconds: float, label: int) -> None:
        """The hand settles, and sways."""
        line, rng = self.timeline, self._rng
        parts = int(seconds / 0.4) + 1
        for _ in range(parts):
            sway = self._unsteadiness * (seconds / parts / 0.4)
            pose = line.pose + _FINGERS * rng.normal(0, 0.6 * sway, 6)[FINGER_OF]
            place = line.place + rng.normal(0, 0.5 * sway, 2)
            line.move(turned(pose, rng.normal(0, 0.5 * sway, 3)), place, seconds / parts, label)

    def _double(self, shape: Floats, hold: float, label: int) -> None:
        """By a slide to the side, by a bounce, or by opening the hand and making the shape again."""
        line, rng = self.timeline, self._rng
        seconds = float(np.clip(rng.uniform(0.3, 0.7) / self._pace, 2.5 * self._frame, 0.5))
        start, way = line.place, rng.random()
        shape = line.pose + rng.random() * (shape - line.pose)
        if way < 0.6:
            slide = np.array([rng.choice([-1, 1]) * rng.uniform(0.3, 1.2), rng.normal(0, 0.08)])
            line.move(shape, start + slide, seconds, REPEAT)
        else:
            aside = start + np.array([rng.normal(0, 0.1), rng.choice([-1, 1]) * rng.uniform(0.3, 0.6)])
            pose, place = (line.pose, aside) if way < 0.75 else (self._loosened(line.pose, 0.3), start)
            line.move(pose, place, 0.7 * seconds, REPEAT)
            line.move(pose, place, rng.uniform(0.01, 0.5) * seconds, REPEAT)
            line.move(shape, start, 0.7 * seconds, REPEAT)
        self._hold(hold, label)

    def _draw(self, letter: str, shape: Floats, change: float, *, first: bool) -> None:
        """J or Z, as someone recorded it or along its usual way."""
        line, rng = self.timeline, self._rng
        label = CHARACTERS.index(letter)
        seconds = float(np.clip(rng.uniform(1, 1.8) / self._pace, 0.35, 1.1)) * (1.3 if letter == "Z" else 1)
        wait = rng.uniform(0, 0.3 / self._pace)
        if (recordings := self._hands.moving[letter]) and rng.random() < 0.45:
            recording = recordings[rng.integers(len(recordings))]
            poses = turned(recording.poses, np.tile(rng.normal(0, 0.12, 3), (len(recording.poses), 1)))
            self._change_to(poses[0], change, first=first)
            seconds = max(seconds, rng.uniform(0.4, 0.8) * len(poses) / recording.fps)
            labels = [BLANK if number < len(poses) / 5 else label for number in range(len(poses))]
            return line.play(poses, recording.path * rng.uniform(0.6, 1.3), seconds, labels)
        self._change_to(shape, change, first=first)
        line.move(shape, line.place, wait + 1e-3, BLANK)
        start = line.place
        if letter == "J":
            end = self._signer.shapes("J")[0] if "J" in self._hands.poses and rng.random() < 0.5 else None
            end = turned(shape, rng.normal([0.3, -1.8, 0.5], 0.35)) if end is None else end
            dip = turned(shape, rng.normal([0.6, -0.4, -0.3], 0.4))
            poses = np.stack([(shape + dip) / 2, (2 * dip + end) / 3, end])
            way = _HOOK[1:] * rng.uniform(0.1, 1.8)
        else:
            shape = turned(shape, np.array([rng.uniform(0, 0.7), 0, 0]))
            way = _ZIGZAG[1:] * rng.uniform(0.4, 1.6, 2) * [rng.choice([-1, 1], p=[0.2, 0.8]), 1]
            at_wrist = rng.random() ** 2  # some draw with the wrist, and some with the arm
            angles = 0.5 * at_wrist * np.column_stack([way[:, 1], np.zeros(3), way[:, 0]])
            poses, way = turned(np.tile(shape, (3, 1)), angles), way * (1 - at_wrist)
        for pose, place in zip(poses, way + rng.normal(0, 0.06, (3, 2)), strict=True):
            line.move(pose, start + place, seconds / 3 * rng.uniform(0.8, 1.2), label)
        self._hold(rng.uniform(0.02, 0.6 / self._pace), label)
        return None

    def _rest(self) -> None:
        """A shape that is no character."""
        line, rng = self.timeline, self._rng
        if self._characters[0] in DIGITS:
            known = [letter for letter in _NOT_DIGITS if letter in self._hands.poses]
            shape = self._signer.shapes(known[rng.integers(len(known))])[0] if known else None
        else:
            shape = self._signer.shapes("5")[0] if "5" in self._hands.poses else None
        if shape is None:
            return self.away()
        if rng.random() < 0.4:
            shape = turned(shape, rng.normal(0, 0.7, 3))
        line.move(shape, line.place + rng.normal(0, 0.4, 2), rng.uniform(0.15, 0.4), BLANK)
        return self._hold(rng.uniform(0.3, 0.8), WORD_END)

    def _recorded_sign(self) -> None:
        line, rng = self.timeline, self._rng
        if not self._hands.others:
            return self._moving_sign()
        recording = self._hands.others[rng.integers(len(self._hands.others))]
        count = min(int(rng.uniform(0.5, 1.3) * recording.fps), len(recording.poses))
        part = slice(start := rng.integers(len(recording.poses) - count + 1), start + count)
        line.move(recording.poses[start], line.place + rng.normal(0, 1, 2), rng.uniform(0.2, 0.4), BLANK)
        seconds = count / recording.fps * rng.uniform(0.7, 1.2)
        return line.play(recording.poses[part], recording.path[part], seconds, [WORD_END] * count)

    def _moving_sign(self) -> None:
        """Signs have letters' shapes too, but go somewhere, or to and fro."""
        line, rng = self.timeline, self._rng
        first = turned(self._any_shape(), rng.normal(0, 0.6, 3))
        second = first.copy() if rng.random() < 0.6 else self._any_shape()
        second[AXES] = turned(first, rng.normal(0, 0.5, 3))[AXES]
        start = line.place + rng.normal(0, 1.2, 2)
        strokes = int(rng.choice([1, 3, 4]))
        angle = rng.uniform(0, 2 * np.pi)
        stroke = np.array([np.cos(angle), np.sin(angle)]) * (
            rng.uniform(1.6, 4) if strokes == 1 else rng.uniform(0.4, 1.5)
        )
        line.move(first, start, rng.uniform(0.2, 0.4), BLANK)
        seconds = rng.uniform(0.3, 0.6) if strokes == 1 else rng.uniform(0.13, 0.25)
        for number in range(1, strokes + 1):
            line.move(second if number % 2 else first, start + number % 2 * stroke, seconds, WORD_END)

    def _any_shape(self) -> Floats:
        known = list(self._hands.poses)
        shape: Floats = self._signer.shapes(known[self._rng.integers(len(known))])[0]
        return shape

    def _loosened(self, pose: Floats, least: float = 0.15) -> Floats:
        """With its fingers partly opened, and its thumb out of their way."""
        opening = self._rng.uniform(least, 0.8)
        result = pose * (1 - opening * _FINGERS)
        result[FLEXIONS][1:4] += opening * (0.5 - result[FLEXIONS][1:4])
        result[ABDUCTIONS] *= 1 - opening / 2
        return result
