"""The shipped model's input: each hand's shape, place and motion, and the arms and head.

Points are complex numbers here, x + iy, which keeps the arrays small and the angles simple.
"""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signserve.keypoints.skeleton import BODY, ELBOWS, EYES, HANDS, MOUTH, REST_LINE, WRISTS, Points, as_points
from signserve.keypoints.track import Floats

_PARENTS = np.array([0 if joint % 4 == 1 else joint - 1 for joint in range(1, 21)])
_BENDS = np.array([bone for bone in range(20) if bone % 4])
_TIPS = [4, 8, 12, 16, 20]
_SPANS = np.array([*combinations([0, *_TIPS], 2), *((tip, tip - 3) for tip in _TIPS), (4, 6), (4, 10), (4, 17)]).T
_PALM = [0, 5, 9, 13, 17]
_REACH = [0, 4, 8, 12]  # the points that touch things
_MOVERS = [9, 8, 0]
_COMPASS = np.exp(0.25j * np.pi * np.arange(8)).astype(np.complex64)
_PLACES = np.array([x + y * 1j for x in (-0.5, -0.15, 0.15, 0.5) for y in (-0.9, -0.55, -0.2, 0.2, 0.65)], np.complex64)


def geometry(skeletons: Floats) -> list[Floats]:
    """(signs, frames, 52, 2) as the left hand's, the right hand's and the body's (signs, frames, values)."""
    points = as_points(skeletons)
    swapped = np.concatenate([points[..., HANDS[1]], points[..., HANDS[0]], points[..., BODY]], -1)
    hands = _hand(np.concatenate([points, swapped]), *HANDS)  # both in one go, at little more than one's cost
    return [hands[: len(points)], hands[len(points) :], _body(points)]


def hand_geometry(skeletons: Floats) -> Floats:
    """The right hand's alone."""
    return _hand(as_points(skeletons), *HANDS[::-1])


def _hand(points: Points, own_side: slice, other_side: slice) -> Floats:
    hand = points[..., own_side]
    other = points[..., other_side]
    mouth = points[..., MOUTH].mean(-1, keepdims=True)
    motion, other_motion = (_near(12 * _change(each[..., _MOVERS])) for each in (hand, other))
    palm, other_palm = (each[..., _PALM].mean(-1, keepdims=True) for each in (hand, other))
    bones = hand[..., 1:] - hand[..., _PARENTS]
    lengths = np.abs(bones)
    # The palm's longest line hardly changes as the fingers move or the hand turns.
    size = np.maximum(lengths[..., 4::4].max(-1), 1.5 * np.abs(hand[..., 5] - hand[..., 17]))[..., None] + 0.02
    shape = (hand - palm) * (1 / size)
    directions = bones * (1 / (lengths + 0.05 * size))
    facing = (shape[..., 5:6] - shape[..., :1]).conj() * (shape[..., 17:18] - shape[..., :1])
    reach = hand[..., _REACH]
    to_other = np.concatenate([palm - other_palm, reach - other_palm, reach[..., 1:3] - other[..., 8:9]], -1)
    spans = np.abs(shape[..., _SPANS[0]] - shape[..., _SPANS[1]])
    reshaping = _near(3 * _change(shape[..., _TIPS]))
    # Products of movements tell circles from reversals, and hands that move together from those that alternate.
    turning = motion * (motion - _change(motion)).conj()
    together = np.concatenate(
        [motion[..., :1] * other_motion[..., :1], motion[..., :1] * other_motion[..., :1].conj()], -1
    )
    return _values(
        [
            1.5 * shape,
            directions,
            directions[..., _BENDS] * directions[..., _BENDS - 1].conj() - 0.6,
            2 * facing,
            2 * palm,
            2 * _near(reach - mouth),
            2 * _near(to_other),
            2 * motion,
            4 * turning,
            4 * together,
            2 * reshaping,
        ],
        [
            2 * spans - 1.5,
            4 * np.maximum((motion[..., :2, None] * _COMPASS).real, 0).reshape(*hand.shape[:2], -1) ** 2,
            3 * np.abs(reshaping) - 1,
            np.minimum(8 * np.abs(_change(spans[..., :15])), 3) - 0.5,
            np.minimum(6 * np.abs(_change(facing.imag)), 3),
            3 * np.exp(-12 * np.abs(hand[..., 8:9] - _PLACES) ** 2),
            np.isfinite(palm),
            np.isfinite(other_palm + palm),
        ],
    )


def _body(points: Points) -> Floats:
    eyes, mouth = (points[..., pair].mean(-1, keepdims=True) for pair in (EYES, MOUTH))
    # A hand's own wrist is more exact than the pose's, which stands in while the hand is lost.
    wrists = points[..., [hand.start for hand in HANDS]]
    wrists = np.where(np.isnan(wrists), points[..., WRISTS], wrists)
    wrists = np.where(wrists.imag < REST_LINE, wrists, np.complex64(np.nan))
    forearms = wrists - points[..., ELBOWS]
    return _values(
        [
            2 * wrists,
            2 * _near(wrists - eyes),
            2 * _near(wrists[..., :1] - wrists[..., 1:]),
            2 * _near(4 * _change(wrists)),
            forearms * (1 / (np.abs(forearms) + 0.2)),
            4 * (mouth - mouth.mean(1, keepdims=True)),
        ],
        [np.isfinite(wrists), np.isfinite(forearms)],
    )


def _near(offsets: Points) -> Points:
    """Offsets with the short ones stretched: contact matters more than how far apart."""
    result: Points = offsets * (1 / (np.abs(offsets) + 0.5))
    return result


def _change(values: NDArray[Any]) -> NDArray[Any]:
    change: NDArray[Any] = values - np.concatenate([values[:, :1], values[:, :-1]], 1)
    return change


def _values(pairs: list[Points], singles: list[NDArray[Any]]) -> Floats:
    joined = np.ascontiguousarray(np.concatenate(pairs, -1, dtype=np.complex64))
    values: Floats = np.concatenate([joined.view(np.float32), *singles], -1, dtype=np.float32)
    values[~np.isfinite(values)] = 0
    return values
