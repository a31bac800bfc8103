"""How a spelling hand gets about: it arrives, goes from shape to shape, holds, doubles and leaves.

On the way it makes shapes that are nearly characters, which a speller must learn to pass over.
"""

import numpy as np
from numpy.random import Generator

from signserve.keypoints.track import Floats
from signserve.recognition.alphabet import BLANK, REPEAT, SYMBOLS, WORD_END
from signserve_training.augment.spelling.signer import Signer
from signserve_training.augment.spelling.timeline import Timeline
from signserve_training.data.hands.kinematics import ABDUCTIONS, AXES, FINGER_OF, FLEXIONS, IN_PLANE, turned

_FINGERS = np.zeros(len(FINGER_OF), bool)
_FINGERS[FLEXIONS] = ~IN_PLANE
_JOINTS = np.tile([0, 1, 2.3, 3], 5) * ~IN_PLANE  # how far each bone of a relaxed finger curls, in knuckle bends
_BEATS = (0.25, 0.08)  # the share of first characters, and of later ones
_SLACK = 0.2  # the share of characters
_SWAY_SECONDS = 0.4
_UNHURRIED = 1.8  # characters a second


class Mover:
    """One signer at one pace, in characters a second. Distances are in palms, and times in seconds."""

    def __init__(self, signer: Signer, pace: float, fps: float, rng: Generator) -> None:
        self.signer = signer
        self.pace = pace
        self.frame = 1 / fps
        self.rng = rng
        self.line = Timeline(signer.any_shape())
        self.unsteadiness = rng.uniform(0.02, 0.16)
        self._detours = rng.random() ** 1.5 * min(_UNHURRIED / pace, 1) ** 2  # how often it goes by another shape
        self._flickers = rng.random() < 0.35

    def timing(self) -> tuple[float, float]:
        """Of one character: the change to it, and its hold."""
        period = np.exp(self.rng.normal(0, 0.25)) / self.pace
        change = float(np.clip(self.rng.uniform(0.25, 0.65) * period, 1.5 * self.frame, 0.8))
        return change, max(period - change, 1.05 * self.frame)

    def arrive(self, shape: Floats) -> None:
        """At a word's first shape."""
        line, rng = self.line, self.rng
        place, way = line.place, rng.random()
        if way < 0.3:  # it is found with its shape already made
            line.move(shape, place, self.frame, WORD_END, seen=False)
        elif way < 0.55:  # it rises while it takes its shape, and may overshoot
            start = place + np.array([rng.normal(0, 0.8), rng.uniform(0.4, 3)])
            line.move(self._on_the_way(shape), start, self.frame, WORD_END, seen=False)
            if rng.random() < 0.4:
                line.move(self._on_the_way(shape, 0.4), place + rng.normal(0, 0.35, 2), rng.uniform(0.15, 0.35), BLANK)
            line.move(shape, place, rng.uniform(0.13, 0.45), BLANK)
        elif way < 0.8:  # it is up already, and waits
            idle = self.idle(shape) if rng.random() < 0.6 else self.unfinished(shape)
            line.move(idle, place + rng.normal(0, 0.2, 2), self.frame, WORD_END, seen=False)
            self.sway(rng.uniform(0.02, 0.15 + 0.3 / self.pace), BLANK)
            line.move(shape, place, rng.uniform(0.13, 0.45), BLANK)
        else:
            self.change_to(shape, rng.uniform(0.15, 0.45))

    def leave(self) -> None:
        """The hand relaxes, drops out of the picture, or is lost where it is."""
        line, rng = self.line, self.rng
        up, last = line.place, line.pose
        if rng.random() < 0.4:
            idle = self.idle(last) if rng.random() < 0.7 else self.unfinished(last)
            line.move(idle, up + rng.normal((0, 0.1), 0.2), rng.uniform(0.15, 0.5), BLANK)
            self.sway(rng.uniform(0.02, 0.15 + 0.3 / self.pace), BLANK)
        if rng.random() < 0.55:
            down = up + np.array([rng.normal(0, 0.9), rng.uniform(0.2, 3)])
            line.move(self._on_the_way(line.pose), down, rng.uniform(0.15, 0.5), BLANK)
        line.move(self.signer.any_shape(), up, rng.uniform(0.15, 0.45), WORD_END, seen=False)

    def change_to(self, shape: Floats, seconds: float, aside: float = 0) -> None:
        line, rng = self.line, self.rng
        place = line.place + rng.normal((aside, 0), 0.4 if rng.random() < 0.15 else self.unsteadiness)
        # To turn the hand over, as for P or Q, the arm moves the wrist about it.
        place += rng.uniform(0, 1.2) * (line.pose[AXES][:2] - shape[AXES][:2])
        if seconds < 2.5 * self.frame or rng.random() > self._detours:
            return line.move(shape, place, seconds, BLANK)
        way = rng.random()
        if way < 0.4:
            between = self.loosened((line.pose + shape) / 2)
        elif way < 0.8:  # some fingers go first, or the wrist does
            between = line.pose + (shape - line.pose) * rng.beta(0.4, 0.4, 6)[FINGER_OF]
        else:
            between = self.relaxed((line.pose + shape) / 2)
        middle = (line.place + place) / 2 + rng.normal(0, self.unsteadiness, 2)
        line.move(between, middle, 0.5 * seconds, BLANK)
        if rng.random() < 0.5:  # a beginner hesitates
            self.sway(rng.uniform(0.01, 0.2) / self.pace, BLANK)
        return line.move(shape, place, 0.55 * seconds, BLANK)

    def nearly(self, shape: Floats) -> Floats:
        """Most often the shape itself. Else it is a little slack, and tightens as it is held."""
        slack = self.rng.uniform(0.1, 0.35) * (self.rng.random() < _SLACK)
        return shape + slack * (self.relaxed(shape) - shape) if slack else shape

    def hold(self, shape: Floats, seconds: float, symbol: str, *, is_first: bool = False) -> None:
        """The signer may stress it with a beat, and a tracker's idea of a hidden finger may jump meanwhile."""
        line, rng, label = self.line, self.rng, SYMBOLS.index(symbol)
        if shape is not line.pose:
            line.move(shape, line.place, settling := rng.uniform(0.3, 0.9) * seconds, label)
            seconds -= settling
        if seconds > 0.35 and rng.random() < (_BEATS[0] if is_first else _BEATS[1]):
            shown, place = line.pose, line.place
            dip = np.array([rng.normal(0, 0.06), rng.choice([-1, 1]) * rng.uniform(0.1, 0.55)])
            self.sway(rng.uniform(0.001, 0.1), label)
            line.move(turned(shown, rng.normal(0, (0.2, 0.05, 0.05))), place + dip, rng.uniform(0.12, 0.25), label)
            line.move(shown, place + rng.uniform(-0.5, 0.8) * dip, rng.uniform(0.12, 0.25), label)
            seconds = max(seconds - 0.3, 0.1)
        if self._flickers and seconds > 4 * self.frame and symbol in self.signer.characters:
            self.sway(first := self.rng.uniform(0.2, 0.7) * seconds, label)
            pose = self.line.pose + self.rng.uniform(0.3, 1) * self.signer.flicker(symbol)
            self.line.move(pose, self.line.place, self.frame, label)
            seconds -= first + self.frame
        self.sway(seconds, label)

    def sway(self, seconds: float, label: int) -> None:
        line, rng = self.line, self.rng
        parts = int(seconds / _SWAY_SECONDS) + 1
        for _ in range(parts):
            sway = self.unsteadiness * (seconds / parts / _SWAY_SECONDS)
            pose = line.pose + _FINGERS * rng.normal(0, 0.6 * sway, 6)[FINGER_OF]
            place = line.place + rng.normal(0, (0.35 * sway, 0.6 * sway))
            line.move(turned(pose, rng.normal(0, 0.5 * sway, 3)), place, seconds / parts, label)

    def double(self, shape: Floats) -> None:
        """By a slide to the side, by a bounce, or by opening the hand and making the shape again."""
        line, rng = self.line, self.rng
        seconds = float(np.clip(rng.uniform(0.3, 0.7) / self.pace, 2.5 * self.frame, 0.5))
        start, way = line.place, rng.random()
        shape = line.pose + rng.random() * (shape - line.pose)
        aside = np.array([rng.choice([-1, 1]) * np.exp(rng.uniform(np.log(0.13 + self.unsteadiness), 0.2)), 0])
        if way < 0.65:
            return line.move(shape, start + aside + rng.normal(0, 0.04, 2), seconds, REPEAT)
        aside *= rng.random() < 0.6
        hop = np.array([0, rng.choice([-1, 1]) * rng.uniform(0.3, 0.8)])
        pose, place = (line.pose, start + hop) if way < 0.8 else (self.loosened(line.pose, 0.3), start)
        line.move(pose, place + aside / 2, 0.7 * seconds, REPEAT)
        line.move(pose, place + aside / 2, rng.uniform(0.01, 0.5) * seconds, REPEAT)
        return line.move(shape, start + aside, 0.7 * seconds, REPEAT)

    def loosened(self, pose: Floats, least: float = 0.15) -> Floats:
        """With its fingers partly opened, and its thumb out of their way."""
        opening = self.rng.uniform(least, 0.8)
        result = pose * (1 - opening * _FINGERS)
        result[FLEXIONS][1:4] += opening * (0.5 - result[FLEXIONS][1:4])
        result[ABDUCTIONS] *= 1 - opening / 2
        return result

    def relaxed(self, pose: Floats) -> Floats:
        """With all its fingers loosely curled, the little one most."""
        rng = self.rng
        curls = rng.uniform(0.2, 0.95) + np.arange(-2.5, 2) * rng.uniform(-0.03, 0.15) + rng.normal(0, 0.06, 5)
        result = self.loosened(pose)
        result[_FINGERS] = (curls.repeat(4) * _JOINTS)[~IN_PLANE]
        return result

    def unfinished(self, shape: Floats) -> Floats:
        """With some fingers still on their way to it."""
        other = self.loosened(shape, 0.4) if self.rng.random() < 0.6 else self.relaxed(shape)
        result: Floats = shape + (other - shape) * self.rng.beta(0.4, 0.6, 6)[FINGER_OF]
        return result

    def idle(self, near: Floats) -> Floats:
        """A hand that is up and says nothing, before or after a shape."""
        pose = self.relaxed(near)
        pose += self.rng.uniform(0, 0.4) * (near - pose)
        return turned(pose, self.rng.normal(0, self.rng.choice([0.15, 0.6]), 3))

    def _on_the_way(self, shape: Floats, share: float = 1) -> Floats:
        """A rising or falling hand tips over, and has its shape wholly, partly or not yet."""
        rng = self.rng
        pose = shape + share * rng.beta(0.5, 0.5) * (self.relaxed(shape) - shape)
        return turned(pose, share * rng.normal(0, rng.choice([0.15, 0.7]), 3))
