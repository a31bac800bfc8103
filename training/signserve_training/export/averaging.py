"""Several people's attempts at a sign as one skeleton, aligned in time, whose bones keep their lengths."""

from collections.abc import Sequence

import numpy as np

from signserve.keypoints.landmarks import HAND_PARENTS, PALM
from signserve.keypoints.skeleton import BODY, ELBOWS, HANDS, SHOULDERS, WRISTS, Points, as_points, as_skeletons
from signserve.keypoints.track import Floats
from signserve.practice.alignment import align
from signserve.practice.animation import at_frames, with_arms_down

_ROUNDS = 2
_MIN_TIME_UP = 0.3  # a hand that is seen for less of the sign is taken to rest
_SMOOTHING = 0.12  # the weight of each neighbouring frame
USUAL_SHOULDERS = np.array([[0.5, 0], [-0.5, 0]], np.float32)


def average_sign(attempts: Sequence[Floats], timing: Floats) -> Floats:
    """Of right-handed (frames, 52, 2) skeletons. `timing` is the one of them that the others are aligned with."""
    filled = [_without_gaps(attempt) for attempt in attempts]
    average = _without_gaps(timing)
    for _ in range(_ROUNDS):
        average = _mean_frames(np.stack([attempt[align(average, attempt)[0]] for attempt in filled]))
    return _smoothed(average)


def mean_hand(hands: Points) -> Points:
    """Over the first axis of (hands, ..., 21). A plain mean would shorten each bone that points in several ways."""
    bones = hands[..., 1:] - hands[..., HAND_PARENTS]
    mean = bones.mean(0)
    mean *= np.abs(bones).mean(0) / np.maximum(np.abs(mean), 1e-6)
    fingers = mean.reshape(*mean.shape[:-1], 5, 4).cumsum(-1).reshape(mean.shape)
    points = np.concatenate([np.zeros_like(fingers[..., :1]), fingers], -1)
    result: Points = points + (hands[..., PALM].mean((0, -1)) - points[..., PALM].mean(-1))[..., None]
    return result


def _without_gaps(skeletons: Floats) -> Floats:
    """A hand that the tracker lost for a while is interpolated, and one that is hardly seen is left out."""
    result = skeletons.copy()
    frames = np.arange(len(skeletons))
    for hand in HANDS:
        seen = frames[np.isfinite(skeletons[:, hand]).all((1, 2))]
        if len(seen) < _MIN_TIME_UP * len(frames):
            result[:, hand] = np.nan
        else:
            result[:, hand] = at_frames(skeletons[seen, hand], np.interp(frames, seen, np.arange(len(seen))))
            result[(frames < seen[0]) | (frames > seen[-1]), hand] = np.nan
    return result


def _mean_frames(aligned: Floats) -> Floats:
    """(attempts, frames, 52, 2) as (frames, 52, 2). A hand is up in the frames in which most attempts have it."""
    result = with_arms_down(aligned.mean(0))
    result[:, SHOULDERS] = USUAL_SHOULDERS
    for side, hand in enumerate(HANDS):
        seen = np.isfinite(aligned[:, :, hand.start, 0])
        for frame in np.flatnonzero(seen.mean(0) > 0.5):
            attempts = aligned[seen[:, frame], frame]
            result[frame, hand] = as_skeletons(mean_hand(as_points(attempts[:, hand])))
            result[frame, WRISTS.start + side] = result[frame, hand.start]
            if len(elbows := [each for each in attempts[:, ELBOWS.start + side] if np.isfinite(each).all()]):
                result[frame, ELBOWS.start + side] = np.mean(elbows, 0)
    result[:, : BODY.start] = _without_gaps(result)[:, : BODY.start]
    return result


def _smoothed(skeletons: Floats) -> Floats:
    """Warping repeats frames, which would show as a stutter."""
    padded = np.concatenate([skeletons[:1], skeletons, skeletons[-1:]])
    pull = np.nan_to_num(padded[:-2] - skeletons) + np.nan_to_num(padded[2:] - skeletons)
    result: Floats = skeletons + _SMOOTHING * pull
    return result
