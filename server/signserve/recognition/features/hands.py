"""A speller's input: one hand's shape and movement, measured in its own palm, so that no body need be in view."""

import numpy as np

from signserve.keypoints.landmarks import FINGERTIPS, HAND_PARENTS, MIDDLE_MCP, PALM, WRIST
from signserve.keypoints.skeleton import Points, as_points
from signserve.keypoints.track import Floats

_PALM_EDGES = np.array([(0, 5), (0, 9), (0, 13), (0, 17), (5, 17), (2, 17)]).T
_PALM_LENGTH = 1.15  # from the wrist to the middle knuckle, in mean edges of a palm that faces the camera
# Where the thumb lies among the fingers is all that tells A, M, N, S and T apart.
_PAIRS = np.array([(a, b) for a in (3, *FINGERTIPS) for b in range(21) if b != a]).T
_MOVING = [WRIST, MIDDLE_MCP, *FINGERTIPS]
_MAX_VALUE = 8.0  # a hand that is seen end on has a tiny palm


def palm_size(hands: Points) -> Floats:
    """Of (..., 21) points. It is about the palm's length, and changes little as the hand turns or closes."""
    result: Floats = _PALM_LENGTH * np.abs(hands[..., _PALM_EDGES[0]] - hands[..., _PALM_EDGES[1]]).mean(-1)
    return result


def hand_features(hands: Floats, before: Floats) -> Floats:
    """(frames, 21, 2) points, and those of the frame before each, as (frames, values). A missing hand is NaN."""
    now, then = as_points(hands), as_points(before)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        size = palm_size(now)[:, None]
        shape = (now - now[:, PALM].mean(1, keepdims=True)) / size
        axis = shape[:, PALM[1:]].mean(1, keepdims=True) - shape[:, [WRIST]]
        upright = shape * axis.conj() / (np.abs(axis) + 1e-3)
        bones = 3 * (shape[:, 1:] - shape[:, HAND_PARENTS])
        distances = 2 * np.abs(shape[:, _PAIRS[0]] - shape[:, _PAIRS[1]]) - 1.5
        steps = (now - then) / size
        speeds = np.stack([np.abs(steps[:, WRIST]), np.abs(steps - steps[:, [WRIST]]).mean(1)], 1)
        vectors = np.concatenate([1.5 * shape, 1.5 * upright, bones], 1)
        movement = np.concatenate([steps[:, _MOVING].real, steps[:, _MOVING].imag, 2 * speeds], 1)
        seen = np.isfinite(np.concatenate([shape[:, :1], steps[:, :1]], 1))
        values = np.concatenate([vectors.real, vectors.imag, distances, np.arcsinh(6 * movement), seen], 1)
    return np.where(np.isfinite(values), values, 0).clip(-_MAX_VALUE, _MAX_VALUE).astype(np.float32)
