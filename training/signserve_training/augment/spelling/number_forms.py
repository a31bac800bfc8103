"""How ASL makes its number signs, as changes to the shapes of digits and letters."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from signserve.keypoints.landmarks import FINGERTIPS, THUMB_MCP
from signserve.keypoints.track import Floats
from signserve.recognition.alphabet import NUMBER_SIGNS
from signserve_training.data.hands.kinematics import (
    ABDUCTIONS,
    FINGER_OF,
    IN_PLANE,
    bent,
    to_points,
    turned,
    twisted,
    with_fingers,
)

Shape = Callable[[str], Floats]  # a character's pose

_THUMB, _INDEX, _MIDDLE = 0, 1, 2
RAISED = {  # the fingers that stand up in each digit
    "1": [1],
    "2": [1, 2],
    "3": [1, 2],
    "4": [1, 2, 3, 4],
    "5": [1, 2, 3, 4],
    "6": [1, 2, 3],
    "7": [1, 2, 4],
    "8": [1, 3, 4],
    "9": [2, 3, 4],
}


class Between(Protocol):
    def __call__(self, least: float, most: float, usual: float | None = None) -> float:
        """Picks an amount. The usual one is halfway, unless it is given."""


class Swing(NamedTuple):
    """The poses that a number sign goes through and back again. It rests in the first, and may start in the last."""

    poses: list[Floats]
    starts_last: bool = False


def still_form(symbol: str, shape: Shape, between: Between) -> Floats:
    """A digit, the thumb that stands for ten, or the L that stands for twenty."""
    if symbol == "10":
        fist = with_fingers(shape("A"), shape("L"), [_THUMB])
        return _thumb_up(bent(fist, [_THUMB], [between(-0.2, 0.3), 0, 0]), between)
    if symbol == "20":
        return turned(shape("L"), np.array([between(-0.1, 0.7, 0), 0, 0]))
    return shape(symbol)


def closed_to_zero(digit: Floats, symbol: str, shape: Shape) -> Floats:
    """The 0 of a ten such as 30, which only the digit's own fingers make."""
    return with_fingers(digit, shape("0"), [_THUMB, *RAISED[symbol]])


def swing(number: str, shape: Shape, between: Between) -> Swing:
    rest = still_form(NUMBER_SIGNS[number], shape, between)
    if number == "10":  # shakes
        way = 1 if between(0, 1) < 0.5 else -1
        turn = np.array([between(-0.3, 0.3), between(-0.9, 0.9), between(0.15, 1.1) * way])
        return Swing([rest, turned(rest, turn)])
    if number in ("11", "12"):  # flicks up, with the palm in
        rest = twisted(rest, between(2.4, 3.6))
        flexed = bent(rest, RAISED[number[1]], [between(0.2, 1.1), between(0.9, 1.7), between(0.3, 0.9)])
        return Swing([rest, flexed], starts_last=True)
    if number in ("13", "14", "15"):  # beckons
        rest = twisted(rest, between(2.4, 3.6))
        rest[ABDUCTIONS] *= np.where(IN_PLANE, 1, between(0, 1))
        depth = between(0.3, 1.3, 1.1)
        return Swing([rest, bent(rest, RAISED[number[1]], [depth, depth * between(0, 1.2), depth * between(0, 0.5)])])
    if number == "20":  # pinches
        rest = twisted(bent(rest, [_INDEX], [between(0, 1.0), between(0, 0.5), 0]), between(-0.3, 1.3))
        closed = with_fingers(rest, shape("9" if between(0, 1) < 0.4 else "0"), [_THUMB, _INDEX])
        opening = np.where(FINGER_OF == _THUMB, between(0.1, 1, 1), between(0.3, 1, 1)) * (rest - closed)
        return Swing([closed + opening, closed + between(0, 0.5, 0) * opening])
    if number == "21":  # the thumb wags
        rest = twisted(rest, between(0, 3)) if between(0, 1) < 0.4 else _thumb_up(rest, between)
        return Swing([rest, bent(rest, [_THUMB], [between(0, 0.25), between(0.15, 0.6), between(0.5, 1.3)])])
    if number in ("23", "25"):  # the middle finger wags
        return Swing([rest, bent(rest, [_MIDDLE], [between(0.5, 1.3), between(0, 0.8), between(0, 0.3)])])
    angle = between(1.2, 3.1, 2.7)  # 16 to 19 twist
    lean = np.array([0, 0, between(-0.6, 0.6)])
    return Swing([turned(twisted(rest, share * angle), share * lean) for share in (0, 0.5, 1)], starts_last=True)


def _thumb_up(pose: Floats, between: Between) -> Floats:
    """Rolled until the thumb points up, and then turned about it."""
    points = to_points(pose[None])[0]
    x, y = points[FINGERTIPS[_THUMB], :2] - points[THUMB_MCP, :2]
    upright = turned(pose, np.array([0, 0, between(-0.35, 0.35) - np.arctan2(x, -y)]))
    return turned(upright, np.array([0, between(-3.6, 0.4, -2.7), 0]))
