"""Each number's movement from 10 to 99, built from the average hands of digits and letters."""

from functools import cache

import numpy as np

from signserve.keypoints.track import Floats
from signserve.practice.alignment import FRAMES
from signserve.recognition.alphabet import NUMBER_SIGNS
from signserve_training.augment.spelling.number_forms import Shape, still_form, swing
from signserve_training.data.hands.corpus import PALM_IN, Hands
from signserve_training.data.hands.kinematics import to_points, turned

NUMBERS = [str(number) for number in range(10, 100)]
NUMBER_MS = 1500.0

_ASIDE = np.array([-0.7, 0])  # in palms: the second digit is made further out
_HOP = np.array([0, -0.35])
_TAP = np.array([0.6, 0, 0])
_Key = tuple[Floats, Floats, int]  # a pose, the wrist's place, and the frames that it takes to get there


def usual_shapes(hands: Hands) -> Shape:
    """Each character's median pose, among the medians of its people."""

    @cache
    def shape(character: str) -> Floats:
        palm_in = hands.poses[character].get(PALM_IN)
        groups = [rows for rows in hands.by_person[character] if rows is not palm_in]
        median: Floats = np.median([np.median(rows, 0) for rows in groups], 0)
        return median

    return shape


def number_movement(number: str, shape: Shape) -> Floats:
    """(FRAMES, 21, 2) of a right hand, in palms."""
    poses, places, frames = map(np.array, zip(*_keys(number, shape), strict=True))
    position = np.interp(np.linspace(0, frames.sum(), FRAMES), frames.cumsum(), np.arange(len(frames)))
    before, after, share = position.astype(int), np.ceil(position).astype(int), position[:, None] % 1
    pose, place = (each[before] * (1 - share) + each[after] * share for each in (poses, places))
    result: Floats = to_points(pose)[..., :2] + place[:, None]
    return result


def _usual(least: float, most: float, usual: float | None = None) -> float:
    return (least + most) / 2 if usual is None else usual


def _keys(number: str, shape: Shape) -> list[_Key]:
    here = np.zeros(2)
    if number in NUMBER_SIGNS:
        way, starts_last = swing(number, shape, _usual)
        there, back = way[1:], way[-2::-1]
        first, moves = (way[-1], back + there + back) if starts_last else (way[0], 2 * (there + back))
        each = 4 // len(there) if starts_last else 3
        return [(first, here, 0), (first, here, 3), *((pose, here, each) for pose in moves), (way[0], here, 4)]
    first, second = (still_form(symbol, shape, _usual) for symbol in number)
    if number[0] == number[1]:
        tapped = turned(first, _TAP)
        hop = [(first, here, 0), (first, here, 5), (tapped, here, 2), (first, _ASIDE + _HOP, 3)]
        return [*hop, (tapped, 2 * _ASIDE, 3), (tapped, 2 * _ASIDE, 6)]
    first = still_form("20", shape, _usual) if number[0] == "2" else first
    return [(first, here, 0), (first, here, 7), (second, _ASIDE, 4), (second, _ASIDE, 8)]
