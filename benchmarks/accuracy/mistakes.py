"""A learner's mistakes, made in a right attempt's keypoints. Each gives None for a sign that it does not apply to."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from signserve.keypoints import landmarks, skeleton
from signserve.keypoints.sign import SignTable, find_sign
from signserve.keypoints.track import PARTS, Floats, Track
from signserve.recognition.features.hands import palm_size
from signserve.recognition.features.signs import right_handedness

_HANDS = (PARTS["left_hand"], PARTS["right_hand"])
_JITTER = 0.004  # shoulder widths, as a tracker's on a still hand


def _frame(track: Track) -> tuple[float, float]:
    """The shoulders' height and width, in picture heights."""
    found = skeleton.shoulder_frame(skeleton.in_picture_heights(track.points, track.width / track.height))
    assert found
    return float(found[0][1]), found[1]


def _sampled(track: Track) -> tuple[Floats, int]:
    """The sign's middle three fifths, and its leading side."""
    skeletons = SignTable([find_sign(track)]).evenly(20)
    return skeletons[0, 4:-4], int(right_handedness(skeletons)[0] > 0.5)


def lowered(track: Track) -> Track | None:
    """A sign of the face, made 0.6 shoulder widths too low."""
    shoulders, width = _frame(track)
    tops = np.concatenate([track.points[:, hand, 1].min(1) for hand in _HANDS])
    if np.nanmedian(tops) > shoulders - 0.45 * width:
        return None
    points = track.points.copy()
    for part in (*landmarks.ARM_ENDS, *_HANDS):
        points[:, part, 1] += 0.6 * width
    return replace(track, points=points)


def other_handshape(track: Track) -> Track | None:
    """Open fingers are curled into a fist, and others are straightened. The palm moves and turns as it did."""
    skeletons, side = _sampled(track)
    hand = skeleton.as_points(skeleton.hands_of(skeletons)[:, side])
    reach = np.abs(hand[:, landmarks.FINGERTIPS[1:]] - hand[:, [landmarks.WRIST]]) / palm_size(hand)[:, None]
    if not np.isfinite(reach).any():
        return None
    # How far each of a finger's three outer points is from its knuckle, along the palm, in palm lengths.
    steps = np.array([0.2, 0.0, -0.2] if np.nanmean(reach) > 1.35 else [0.42, 0.68, 0.9])
    points = track.points.copy()
    for part in _HANDS:
        for knuckle in landmarks.PALM[1:]:
            base = points[:, part.start + knuckle, None]
            points[:, part.start + knuckle + 1 : part.start + knuckle + 4, :2] = (
                base + steps[:, None] * (base - points[:, [part.start + landmarks.WRIST]])
            )[..., :2]
    return replace(track, points=points)


def one_hand(track: Track) -> Track | None:
    """A two-handed sign, with the other arm hanging."""
    skeletons, side = _sampled(track)
    other = 1 - side
    if np.isfinite(skeletons[:, skeleton.KNUCKLES[other], 0]).mean() < 0.75:
        return None
    width = _frame(track)[1]
    points = track.points.copy()
    points[:, _HANDS[other]] = np.nan
    for joints, drop in (([landmarks.ELBOWS[other]], 0.8), (landmarks.ARM_ENDS[other], 1.5)):
        points[:, joints] = points[:, [landmarks.SHOULDERS[other]]]
        points[:, joints, 1] += drop * width
    return replace(track, points=points)


def frozen(track: Track) -> Track | None:
    """The hands rise, hold the sign's middle, and drop. For signs that move a quarter of a shoulder width."""
    skeletons, side = _sampled(track)
    hand = skeleton.hands_of(skeletons)[:, side]
    hand = hand[np.isfinite(hand).all((1, 2))]
    if not len(hand) or np.ptp(hand, axis=0).max() < 0.25:
        return None
    sign = find_sign(track)
    share = (track.t_ms - sign.start_ms) / (sign.end_ms - sign.start_ms)
    held = np.abs(share - 0.5) < 0.42
    shown = np.isfinite(track.points[:, [hand.start for hand in _HANDS], 0]).sum(1)
    points = track.points.copy()
    points[held] = points[np.argmax(shown - 3 * np.abs(share - 0.5))]
    points[held, :, :2] += np.random.default_rng(0).normal(0, _JITTER * _frame(track)[1], points[held, :, :2].shape)
    return replace(track, points=points)


# By the aspect that should be named.
MISTAKES: dict[str, Callable[[Track], Track | None]] = {
    "place": lowered,
    "handshape": other_handshape,
    "hands": one_hand,
    "movement": frozen,
}
