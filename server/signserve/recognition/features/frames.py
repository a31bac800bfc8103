"""The input of a sentence model or a tagger: each frame by itself, so that a stream needs no later one."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from signserve.keypoints import skeleton
from signserve.keypoints.sign import USUAL_FACE
from signserve.keypoints.skeleton import HANDS, KNUCKLES, MOUTH, REST_LINE, SHOULDERS, length
from signserve.keypoints.track import Floats, Keypoints
from signserve.recognition.features.geometry import hand_geometry

HISTORY = 2  # a frame's features take this many frames before it


def frame_skeletons(points: Floats, aspect: float) -> Floats:
    """(frames, 75, 4) as (frames, 52, 2), each from its own shoulders. A resting hand is left out."""
    skeletons = skeleton.in_picture_heights(points, aspect)
    left, right = skeletons[:, SHOULDERS.start, None], skeletons[:, SHOULDERS.start + 1, None]
    result: Floats = (skeletons - (left + right) / 2) / np.maximum(length(left - right), 1e-3)[..., None]
    drop_resting_hands(result)
    np.copyto(result[:, MOUTH], USUAL_FACE[2:], where=np.isnan(result[:, MOUTH]))
    return result


def frame_skeleton(frame: Keypoints) -> Floats:
    return np.asarray(frame_skeletons(frame.points[None], frame.width / frame.height)[0])


def drop_resting_hands(skeletons: Floats) -> None:
    """Of (..., 52, 2), in place."""
    for knuckle, hand in zip(KNUCKLES, HANDS, strict=True):
        skeletons[skeletons[..., knuckle, 1] > REST_LINE, hand] = np.nan


def is_raised(skeletons: Floats) -> NDArray[np.bool_]:
    """Whether each of (..., 52, 2) has a hand up."""
    return np.asarray(np.isfinite(skeletons[..., KNUCKLES, 0]).any(-1))


def frame_features(skeletons: Floats) -> Floats:
    """(..., frames, 52, 2) as (..., frames, 2, values): the right hand, and the left as its mirror image would be."""
    both = np.stack([skeletons, skeleton.mirror(skeletons)])
    with np.errstate(invalid="ignore", over="ignore"):
        values = hand_geometry(both.reshape(-1, *both.shape[-3:]))
    return np.moveaxis(values.reshape(*both.shape[:-2], -1), 0, -2)


def newest_features(streams: Sequence[Sequence[Floats]]) -> Floats:
    """(streams, 2, values), from each stream's last few skeletons. Before its first, nothing moved."""
    padded = [[recent[0]] * (HISTORY + 1 - len(recent)) + list(recent) for recent in streams]
    return np.ascontiguousarray(frame_features(np.array(padded))[:, -1])
