"""Gives depth to hands that were stored flat, from the nearest hand that has it, so that they can be turned."""

import numpy as np

from signserve.keypoints.landmarks import PALM, WRIST
from signserve.keypoints.skeleton import as_points
from signserve.keypoints.track import Floats
from signserve.recognition.features.hands import palm_size

_CHUNK = 2048  # hands at a time, which bounds the table of distances


def _in_palms(points: Floats) -> Floats:
    """(hands, 21, 2 or 3), from the wrist, in the size that the palm has in the picture."""
    result: Floats = (points - points[:, [WRIST]]) / palm_size(as_points(points[..., :2]))[:, None, None]
    return result


def _outline(points: Floats) -> Floats:
    flat = _in_palms(points[..., :2])
    result: Floats = (flat - flat[:, PALM].mean(1, keepdims=True)).reshape(len(points), -1)
    return result


class DepthLookup:
    def __init__(self, right_hands: Floats) -> None:
        self._outlines = _outline(right_hands)
        self._half_norms = (self._outlines**2).sum(1) / 2
        self._depths = _in_palms(right_hands)[..., 2]

    def lift(self, flat: Floats) -> Floats:
        """Right hands, (hands, 21, 2), as (hands, 21, 3)."""
        chunks = np.split(_outline(flat), range(_CHUNK, len(flat), _CHUNK))
        nearest = np.concatenate([(chunk @ self._outlines.T - self._half_norms).argmax(1) for chunk in chunks])
        depths = self._depths[nearest] * palm_size(as_points(flat))[:, None]
        return np.concatenate([flat, depths[..., None]], -1)
