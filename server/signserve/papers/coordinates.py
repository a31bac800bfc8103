"""The Siformer paper's input: plain coordinates of 21 + 21 + 12 points, each part in a box of its own."""

import numpy as np

from signserve.keypoints.skeleton import ELBOWS, EYES, HANDS, MOUTH, SHOULDERS, WRISTS, length
from signserve.keypoints.track import Floats

_HAND_ORDER = [0, 8, 7, 6, 5, 12, 11, 10, 9, 16, 15, 14, 13, 20, 19, 18, 17, 4, 3, 2, 1]
_NECK = 1
_LEFT_EYE = 3
_RIGHT_SHOULDER = 6
_LEFT_SHOULDER = 7


def to_picture(skeletons: Floats, pictures: Floats) -> Floats:
    """(signs, frames, points, 2) as fractions of each sign's picture, with y upward as in the paper."""
    result = skeletons * pictures[:, None, 1:] + pictures[:, None, :1]
    result[..., 1] = 1 - result[..., 1]
    return result


def from_picture(points: Floats, pictures: Floats) -> Floats:
    downward = np.stack([points[..., 0], 1 - points[..., 1]], -1)
    return (downward - pictures[:, None, :1]) / pictures[:, None, 1:]


def coordinates(skeletons: Floats, pictures: Floats, *, normalise: bool) -> list[Floats]:
    """The left hand's 42, the right hand's 42 and the body's 24 values a frame. A missing point is −0.5."""
    points = to_picture(skeletons, pictures)
    parts = [*(points[..., hand, :][..., _HAND_ORDER, :] for hand in HANDS), body_points(points)]
    if normalise:
        parts = [normalise_hand(parts[0]), normalise_hand(parts[1]), normalise_body(parts[2])]
    return [(np.nan_to_num(part) - 0.5).reshape(*part.shape[:2], -1).astype(np.float32) for part in parts]


def body_points(points: Floats) -> Floats:
    """Nose, neck, then right and left eye, ear, shoulder, elbow and wrist.

    The skeleton has no nose or ears: the nose is put between eyes and mouth, and the ears beyond the eyes.
    """
    eyes, mouth, neck = (points[..., pair, :].mean(-2, keepdims=True) for pair in (EYES, MOUTH, SHOULDERS))
    ears = eyes + 2.2 * (points[..., EYES, :] - eyes)
    pairs = [points[..., EYES, :], ears, *(points[..., pair, :] for pair in (SHOULDERS, ELBOWS, WRISTS))]
    return np.concatenate([(eyes + mouth) / 2, neck, *(pair[..., ::-1, :] for pair in pairs)], -2)


def normalise_hand(hand: Floats) -> Floats:
    """Maps a square 1.2 times the hand's extent to [0, 1]."""
    low, high = hand.min(-2, keepdims=True), hand.max(-2, keepdims=True)
    side = 1.2 * (high - low).max(-1, keepdims=True)
    result: Floats = (hand - (low + high) / 2) / np.maximum(side, 1e-6) + 0.5
    return result


def normalise_body(body: Floats) -> Floats:
    """Maps a box of six shoulder widths, from one width above the left eye, to [0, 1].

    The paper's fallbacks for missing shoulders are not needed: `find_sign` has filled them in.
    """
    width = length(body[..., _LEFT_SHOULDER, :] - body[..., _RIGHT_SHOULDER, :])
    x = body[..., _NECK, 0]
    top = body[..., _LEFT_EYE, 1] + width
    low = np.maximum(np.stack([x - 3 * width, top - 6 * width], -1), 0)[..., None, :]
    high = np.maximum(np.stack([x + 3 * width, top], -1), 0)[..., None, :]
    result: Floats = (body - low) / np.maximum(high - low, 1e-6)
    return result
