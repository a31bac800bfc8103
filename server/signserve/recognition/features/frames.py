"""A sentence model's input from keypoints: each frame by itself, so that a stream needs no later one."""

import numpy as np

from signserve.keypoints import skeleton
from signserve.keypoints.sign import USUAL_FACE
from signserve.keypoints.skeleton import HANDS, KNUCKLES, MOUTH, REST_LINE, SHOULDERS, length
from signserve.keypoints.track import Floats
from signserve.recognition.features.geometry import hand_geometry

HISTORY = 2  # a frame's features take this many frames before it


def frame_skeletons(points: Floats, aspect: float) -> Floats:
    """(frames, 75, 4) as (frames, 52, 2), each from its own shoulders. A resting hand is left out."""
    skeletons = skeleton.in_picture_heights(points, aspect)
    shoulders = skeletons[:, SHOULDERS]
    unit = np.maximum(length(shoulders[:, 0] - shoulders[:, 1]), 1e-3)
    result: Floats = (skeletons - shoulders.mean(1, keepdims=True)) / unit[:, None, None]
    for knuckle, hand in zip(KNUCKLES, HANDS, strict=True):
        result[result[:, knuckle, 1] > REST_LINE, hand] = np.nan
    result[:, MOUTH] = np.where(np.isnan(result[:, MOUTH]), USUAL_FACE[2:], result[:, MOUTH])
    return result


def frame_features(skeletons: Floats) -> Floats:
    """(frames, 52, 2) as (frames, 2, values): the right hand, and the left as its mirror image would be."""
    with np.errstate(invalid="ignore", over="ignore"):
        return hand_geometry(np.stack([skeletons, skeleton.mirror(skeletons)])).transpose(1, 0, 2)
