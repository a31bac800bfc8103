"""Siformer's kinematic rectification: joint angles are drawn toward the range that a hand can take.

Hands are (..., 21, 2) in MediaPipe's order, with y upward as in the paper. A missing hand stays NaN.
"""

from collections.abc import Sequence

import numpy as np

from signserve.keypoints.skeleton import HANDS
from signserve.keypoints.track import Floats

# The moved joint, the joint that its angle at the wrist is measured to, and the left hand's range in degrees.
_ABDUCTION = [(1, 5, 0, 45), (2, 5, -7, 12), (5, 9, -15, 15), (13, 9, -15, 15), (17, 13, -15, 15)]
_THUMB_FLEXION = [(1, -45, 20), (2, -80, 12), (3, -90, 30)]
# A picture does not say which way a finger faces, so its ranges hold both ways.
_FINGER_FLEXION = [(base + n, limit) for base in (5, 9, 13, 17) for n, limit in enumerate((90, 130, 90))]


def rectify_abduction(hand: Floats, alpha: float, *, right: bool) -> Floats:
    """Corrects how far the fingers spread, by the share `alpha` of the excess."""
    hand = hand.copy()
    for moved, reference, low, high in _ABDUCTION:
        angle = _angle(hand[..., moved, :] - hand[..., 0, :], hand[..., reference, :] - hand[..., 0, :])
        # The angle runs from the moved joint, so turning that joint back widens it.
        _turn(hand, moved, 0, -alpha * _shortfall(angle, *((-high, -low) if right else (low, high))))
    return hand


def rectify_flexion(hand: Floats, alpha: float) -> Floats:
    """Corrects how far each joint bends, from the wrist outward."""
    hand = hand.copy()
    as_listed = (hand[..., 17, 0] > hand[..., 1, 0]) == (hand[..., 0, 1] < hand[..., 1, 1])
    for joint, low, high in _THUMB_FLEXION:
        _bend(hand, joint, np.where(as_listed, low, -high), np.where(as_listed, high, -low), alpha)
    for joint, limit in _FINGER_FLEXION:
        _bend(hand, joint, -limit, limit, alpha)
    return hand


def _bend(hand: Floats, joint: int, low: Floats | float, high: Floats | float, alpha: float) -> None:
    parent = 0 if joint % 4 == 1 else joint - 1
    angle = _angle(hand[..., joint, :] - hand[..., parent, :], hand[..., joint + 1, :] - hand[..., joint, :])
    _turn(hand, joint + 1, joint, alpha * _shortfall(angle, low, high))


def _angle(u: Floats, v: Floats) -> Floats:
    """From u to v in radians; NaN where either has no length."""
    cross = u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0]
    dot = (u * v).sum(-1)
    return np.where((cross == 0) & (dot == 0), np.nan, np.arctan2(cross, dot))


def _shortfall(angle: Floats, low: Floats | float, high: Floats | float) -> Floats:
    return np.nan_to_num(np.clip(angle, np.radians(low), np.radians(high)) - angle)


def _turn(hand: Floats, moved: int, pivot: int, angle: Floats) -> None:
    """Turns one joint about another, and carries the rest of its finger along."""
    x, y = np.moveaxis(hand[..., moved, :] - hand[..., pivot, :], -1, 0)
    cos, sin = np.cos(angle) - 1, np.sin(angle)
    tip = (moved + 3) // 4 * 4
    hand[..., moved : tip + 1, :] += np.stack([x * cos - y * sin, x * sin + y * cos], -1)[..., None, :]


def rectified(skeletons: Floats, kinds: Sequence[str], alpha: float) -> Floats:
    """(..., 52, 2) skeletons, whose y is downward, with both hands rectified for each of the `kinds` in turn."""
    y_up = np.array([1, -1], np.float32)
    result: Floats = skeletons * y_up
    for kind in kinds:
        for side, hand in enumerate(HANDS):
            points = result[..., hand, :]
            result[..., hand, :] = (
                rectify_abduction(points, alpha, right=side == 1)
                if kind == "abduction"
                else rectify_flexion(points, alpha)
            )
    result *= y_up
    return result
