"""What a webcam and a tracker make of a hand: a view, either side, jitter, lag, and lost and repeated frames."""

import numpy as np
from numpy.random import Generator

from signserve.keypoints.track import Floats
from signserve_training.data.hands.kinematics import rotations

# Standard deviations, in radians, logarithms and palms.
_VIEW = np.array([0.22, 0.25, 0.14])  # pitch, yaw and roll
_STRETCH = 0.08  # a picture's shape is often misstated
_BIAS = 0.025  # of a point, for as long as the hand keeps still
_JITTER = (0.002, 0.025)  # the least and the most
_BLUR = 0.12  # the most that is added for each palm a frame that the points move
_ALONG_FINGER = np.array([0.7, *[0.6, 0.8, 1.1, 1.5] * 5])[:, None]  # tips are tracked worst
_NEAREST = 3.0  # palms from the lens
_BIAS_FRAMES = 8  # over which it changes
# Shares of the sequences, or of their frames.
_SLOW_CAMERA = 0.2
_LAGGING = 0.3
_LOST_FRAMES = 0.01
_WILD_FRAMES = 0.01


def project(points: Floats, places: Floats, strength: float, rng: Generator) -> Floats:
    """(sequences, frames, 21, 3) from the wrist, at (sequences, frames, 2), as points in a picture."""
    count = len(points)
    viewed = points @ rotations(rng.normal(0, strength * _VIEW, (count, 1, 3)))
    nearness = strength * rng.random((count, 1, 1, 1)) ** 2 / _NEAREST
    centre = viewed.mean(2, keepdims=True)
    flat = centre[..., :2] + (viewed - centre)[..., :2] / (1 + nearness * (viewed - centre)[..., 2:]).clip(0.5)
    flat = flat + places[:, :, None]
    flat[..., 0] *= rng.choice([-1, 1], (count, 1, 1)) * np.exp(rng.normal(0, strength * _STRETCH, (count, 1, 1)))
    result: Floats = flat.astype(np.float32)
    return result


def add_noise(flat: Floats, strength: float, rng: Generator) -> Floats:
    count, frames = flat.shape[:2]
    knots = rng.standard_normal((count, frames // _BIAS_FRAMES + 2, 21, 2), np.float32)
    knot, share = np.divmod(np.arange(frames) / _BIAS_FRAMES, 1)
    first, second = knots[:, knot.astype(int)], knots[:, knot.astype(int) + 1]
    bias = (first + (second - first) * share[:, None, None]) * rng.uniform(0, 2 * _BIAS, (count, 1, 1, 1))
    jitter = np.exp(rng.uniform(np.log(_JITTER[0]), np.log(_JITTER[1]), (count, 1, 1, 1)))
    jitter = np.where(rng.random((count, frames, 1, 1)) < _WILD_FRAMES, 0.12, jitter)
    speed = np.linalg.norm(np.diff(flat, axis=1, prepend=flat[:, :1]), axis=-1).mean(-1)[..., None, None]
    jitter = jitter + np.nan_to_num(speed).clip(0, 1) * rng.uniform(0, _BLUR, (count, 1, 1, 1))
    noise = (bias + jitter * rng.standard_normal(flat.shape, np.float32)) * _ALONG_FINGER
    shake = jitter * rng.standard_normal((count, frames, 1, 2))
    result: Floats = (flat + strength * (noise + shake)).astype(np.float32)
    return result


def add_lag(flat: Floats, rng: Generator) -> Floats:
    """A tracker's smoothing, which blends points in straight lines, and its lost frames."""
    lag = rng.uniform(0, 0.4, (len(flat), 1, 1, 1)) * (rng.random((len(flat), 1, 1, 1)) < _LAGGING)
    result = flat.copy()
    result[:, 1:] += np.nan_to_num(lag * (flat[:, :-1] - flat[:, 1:]))
    result[rng.random(flat.shape[:2]) < _LOST_FRAMES] = np.nan
    return result


def shown_frames(frames: int, fps: float, rng: Generator) -> np.typing.NDArray[np.intp]:
    """The frame that each of the model's steps gets. A camera that is slower than the model repeats some."""
    step = max(fps / rng.uniform(7, 14), 1) if rng.random() < _SLOW_CAMERA else 1
    return np.ceil(np.floor(np.arange(frames) / step) * step).astype(np.intp).clip(0, frames - 1)
