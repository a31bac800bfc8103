"""The Siformer paper's four transforms. Points are fractions of the picture, with y upward."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from signserve.keypoints.skeleton import BODY, ELBOWS, SHOULDERS, WRISTS
from signserve.keypoints.track import Floats
from signserve.papers.coordinates import from_picture, to_picture
from signserve_training.recipe import Transform

_CORNERS = np.array([[0, 0], [1, 0], [0, 1], [1, 1]], np.float32)


def rotate(points: Floats, degrees: float, about: Floats | float = 0.5) -> Floats:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    result: Floats = (points - about) @ np.array([[cos, sin], [-sin, cos]]) + about
    return result


def squeeze(points: Floats, left: float, right: float) -> Floats:
    """The picture's left and right edges move inward by these shares."""
    result: Floats = points * (1 - left - right, 1) + (left, 0)
    return result


def perspective(points: Floats, reach: float, *, left: bool) -> Floats:
    """One side's two corners move inward by `reach`, both across and along that side."""
    moved = _CORNERS + reach * (1 - 2 * _CORNERS) * (_CORNERS[:, :1] == (0 if left else 1))
    matrix = cv2.getPerspectiveTransform(_CORNERS, moved.astype(np.float32))
    projected = points @ matrix[:, :2].T + matrix[:, 2]
    result: Floats = projected[..., :2] / projected[..., 2:]
    return result


def rotate_arm(skeletons: Floats, side: int, degrees: Sequence[float]) -> Floats:
    """Turns what lies beyond the neck, the shoulder and the elbow of one arm about each, by its angle."""
    result = skeletons.copy()
    chain = [SHOULDERS.start + side, ELBOWS.start + side, WRISTS.start + side]
    for link, angle in enumerate(degrees):
        pivot = result[:, [chain[link - 1]]] if link else result[:, SHOULDERS].mean(1, keepdims=True)
        result[:, chain[link:]] = rotate(result[:, chain[link:]], angle, pivot)
    return result


def apply_transforms(skeletons: Floats, pictures: Floats, transforms: Sequence[Transform], rng: Generator) -> Floats:
    """Half of the signs get one of `transforms`. All but `rotate` move the body alone, as in the paper."""
    points = to_picture(skeletons, pictures)
    for clip in (points[n] for n in np.flatnonzero(rng.random(len(points)) < 0.5)):
        match transforms[int(rng.integers(len(transforms)))]:
            case "rotate":
                clip[:] = rotate(clip, rng.uniform(-13, 13))
            case "squeeze":
                clip[:, BODY] = squeeze(clip[:, BODY], *rng.uniform(0, 0.15, 2))
            case "perspective":
                clip[:, BODY] = perspective(clip[:, BODY], rng.uniform(0, 0.1), left=rng.random() < 0.5)
            case "arm_rotate":
                for side in (0, 1):
                    clip[:] = rotate_arm(clip, side, (rng.uniform(-4, 4, 3) * (rng.random(3) < 0.3)).tolist())
    return from_picture(points, pictures)
