"""Puts two attempts at a sign side by side: the same hand leads, and each frame has its counterpart in the other."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from signserve.keypoints.landmarks import FINGERTIPS, PALM
from signserve.keypoints.sign import Sign, SignTable
from signserve.keypoints.skeleton import Points, as_points, hands_of, mirror
from signserve.keypoints.track import Floats
from signserve.recognition.features.hands import palm_size
from signserve.recognition.features.signs import right_handedness

FRAMES = 20

# Of a pair of frames, in shoulder widths between their palms.
_SHAPE_COST = 0.25  # for each palm length between their fingertips
_MISSING_COST = 0.4  # for a hand that only one of them has
_WARP_COST = 0.08  # for using a frame twice
_HAND_WEIGHTS = np.array([0.5, 1])


def right_handed(sign: Sign) -> Sign:
    """As a signer whose right hand leads would make it."""
    leads = right_handedness(SignTable([sign]).evenly(FRAMES))[0] >= 0.5
    return sign if leads else replace(sign, skeletons=mirror(sign.skeletons))


def sampled(sign: Sign) -> Floats:
    """(FRAMES, 52, 2)."""
    result: Floats = SignTable([sign]).evenly(FRAMES)[0]
    return result


def palms_and_shapes(skeletons: Floats) -> tuple[Points, Floats, Points]:
    """For (frames, 2 hands): each palm's middle, its size, and the hand's 21 points from there in that size."""
    hands = as_points(hands_of(skeletons))
    palms = hands[..., PALM].mean(-1)
    sizes = np.maximum(palm_size(hands), 1e-3)
    return palms, sizes, (hands - palms[..., None]) * (1 / sizes[..., None])


def align(skeletons: Floats, other: Floats) -> tuple[NDArray[np.intp], float]:
    """For each frame of `skeletons`, the frame of `other` that it stands for, by dynamic time warping, and the cost.

    A sign that is made in another place, and otherwise alike, costs nothing.
    """
    costs = _costs(skeletons, other).tolist()
    rows, columns = len(skeletons), len(other)
    totals = [[np.inf] * (columns + 1) for _ in range(rows + 1)]
    totals[0][0] = 0
    for row in range(rows):
        above, here = totals[row], totals[row + 1]
        for column, cost in enumerate(costs[row]):
            here[column + 1] = cost + min(above[column], above[column + 1] + _WARP_COST, here[column] + _WARP_COST)
    matched: list[list[int]] = [[] for _ in range(rows)]
    row, column = rows, columns
    while row and column:
        matched[row - 1].append(column - 1)
        steps = ((row - 1, column - 1, 0), (row - 1, column, _WARP_COST), (row, column - 1, _WARP_COST))
        row, column, _ = min(steps, key=lambda step: totals[step[0]][step[1]] + step[2])
    return np.array([each[len(each) // 2] for each in matched]), totals[-1][-1] / rows


def _costs(skeletons: Floats, other: Floats) -> Floats:
    (paths, tips), (other_paths, other_tips) = _described(skeletons), _described(other)
    apart = np.abs(paths[:, None] - other_paths) + _SHAPE_COST * np.abs(tips[:, None] - other_tips).mean(-1)
    missing = _MISSING_COST * (np.isnan(paths)[:, None] != np.isnan(other_paths))
    result: Floats = np.where(np.isnan(apart), missing, apart) @ _HAND_WEIGHTS
    return result


def _described(skeletons: Floats) -> tuple[Points, Points]:
    """Each palm's way about the hands' usual place, and its fingertips."""
    palms, _, shapes = palms_and_shapes(skeletons)
    return palms - middle_of(palms), shapes[..., FINGERTIPS]


def middle_of(palms: Points) -> complex:
    """The mean of those that are seen."""
    seen = palms[np.isfinite(palms)]
    return complex(seen.sum() / max(len(seen), 1))
