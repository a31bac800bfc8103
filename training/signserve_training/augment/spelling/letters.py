"""Spells a word of letters."""

import numpy as np

from signserve.keypoints.track import Floats
from signserve.recognition.alphabet import BLANK, MOVING_LETTERS, REPEAT, SYMBOLS
from signserve_training.augment.spelling.mover import Mover
from signserve_training.data.hands.corpus import Hands
from signserve_training.data.hands.kinematics import LENGTHS, turned

_COARTICULATION = 0.04  # for each letter a second, a letter takes up to this much of each neighbour's shape
_LINGERS = 0.5  # the share of first and of last letters that are held longer
_RECORDED = 0.45  # the share of J and Z
# A right hand's ways, as the camera sees them, in palms.
_HOOK = np.array([(0, 0), (-0.05, 0.35), (0.15, 0.6), (0.5, 0.5)])
_ZIGZAG = np.array([(0, 0), (-1, 0), (0, 0.8), (-1, 0.8)])


def spell_letters(mover: Mover, hands: Hands, word: str) -> None:
    rng = mover.rng
    shapes = mover.signer.shapes(word.replace("J", "I"))
    shapes[:, LENGTHS] *= np.exp(rng.normal(0, mover.unsteadiness, (len(word), 1)))  # to and from the lens
    bend = rng.uniform(0, _COARTICULATION * mover.pace, (2, len(word), 1))
    shapes[1:] += bend[0, 1:] * (shapes[:-1] - shapes[1:])
    shapes[:-1] += bend[1, :-1] * (shapes[1:] - shapes[:-1])
    for number, (letter, shape) in enumerate(zip(word, shapes, strict=True)):
        change, hold = mover.timing()
        if number in (0, len(word) - 1) and rng.random() < _LINGERS:
            hold *= 1 + rng.random()
        drawing = _drawing(mover, hands, letter, shape) if letter in MOVING_LETTERS else None
        first = drawing[0][0] if drawing else mover.nearly(shape)
        if not number:
            mover.arrive(first)
        elif letter != word[number - 1]:
            mover.change_to(first, change)
        elif drawing:  # it is doubled by drawing it again
            mover.line.move(first, mover.line.place + rng.normal((0, -0.5), 0.3), change + mover.frame, REPEAT)
        else:
            mover.double(shape)
            shape = mover.line.pose
        if drawing:
            _draw(mover, letter, *drawing)
        else:
            mover.hold(shape, hold, letter, is_first=not number)


def _drawing(mover: Mover, hands: Hands, letter: str, shape: Floats) -> tuple[Floats, Floats, float]:
    """J's or Z's poses, way and seconds: as someone recorded it, or the four corners of its usual way."""
    rng = mover.rng
    seconds = float(np.clip(rng.uniform(0.8, 1.8) / mover.pace, 0.35, 1.1)) * (1.3 if letter == "Z" else 1)
    if (recordings := hands.moving.get(letter)) and rng.random() < _RECORDED:
        recording = recordings[rng.integers(len(recordings))]
        seconds = max(seconds, rng.uniform(0.4, 0.9) * len(recording.poses) / recording.fps)
        return mover.signer.as_own(recording.poses), recording.path * rng.uniform(0, 1.4), seconds
    if letter == "J":
        has_end = "J" in hands.poses and rng.random() < 0.5
        end = mover.signer.shape("J") if has_end else turned(shape, rng.normal([0.3, -1.8, 0.5], 0.35))
        dip = turned(shape, rng.normal([0.6, -0.4, -0.3], 0.4))
        poses, way = np.stack([shape, (shape + dip) / 2, (2 * dip + end) / 3, end]), _HOOK * rng.uniform(0.1, 1.8)
    else:
        shape = turned(shape, np.array([rng.uniform(0, 0.7), 0, 0]))
        way = _ZIGZAG * rng.uniform(0.4, 1.6, 2) * [rng.choice([-1, 1], p=[0.2, 0.8]), 1]
        at_wrist = rng.random() ** 2  # some draw with the wrist, and some with the arm
        angles = 0.5 * at_wrist * np.column_stack([way[:, 1], np.zeros(4), way[:, 0]])
        poses, way = turned(np.tile(shape, (4, 1)), angles), way * (1 - at_wrist)
    return poses, way + rng.normal(0, 0.06, (4, 2)), seconds


def _draw(mover: Mover, letter: str, poses: Floats, path: Floats, seconds: float) -> None:
    line, rng = mover.line, mover.rng
    label = SYMBOLS.index(letter)
    mover.sway(rng.uniform(0.001, 0.35 / mover.pace), BLANK)
    if len(poses) > len(_HOOK):
        line.play(poses, path, seconds, label)
    else:
        for pose, place in zip(poses[1:], line.place + path[1:] - path[0], strict=True):
            line.move(pose, place, seconds / 3 * rng.uniform(0.8, 1.2), label)
    mover.sway(rng.uniform(0.02, 0.6 / mover.pace), label)
    if rng.random() < 0.3:  # the hand swings back before it changes its shape
        line.move(poses[0], line.place - rng.random() * (path[-1] - path[0]), rng.uniform(0.15, 0.4), label)
