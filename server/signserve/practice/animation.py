"""Skeletons as keypoints that a camera might have given: in a picture, and rising from the lap."""

import numpy as np

from signserve.keypoints.skeleton import BODY, ELBOWS, FROM_TRACK, HANDS, KNUCKLES, WRISTS
from signserve.keypoints.track import POINTS, Floats, Track

_LAP = 1.5  # shoulder widths below the shoulders
_IN_PICTURE = 0.3, (0.5, 0.5)  # a shoulder width, and where the shoulders' middle is
_RESTING_ELBOWS = np.array([[0.64, 0.84], [-0.64, 0.84]], np.float32)
_RESTING_WRISTS = np.array([[0.42, _LAP], [-0.42, _LAP]], np.float32)
_SHOWN_IN_PICTURE = 0.25, (0.5, 0.42)  # with room for an outstretched arm, and for a hand in the lap
_FPS = 25
_REST_FRAMES = 6
_RISE_FRAMES = 4


def as_track(skeletons: Floats, fps: float, in_picture: tuple[float, tuple[float, float]] = _IN_PICTURE) -> Track:
    points = np.full((len(skeletons), POINTS, 4), np.nan, np.float32)
    points[:, FROM_TRACK, :2] = skeletons * in_picture[0] + in_picture[1]
    return Track(np.arange(len(points)) * 1000 / fps, points, 720, 720)


def rest(like: Floats, frames: int) -> Floats:
    result = np.repeat(like[None], frames, 0)
    result[:, : BODY.start] = np.nan
    result[:, WRISTS, 1] = _LAP
    return result


def with_arms_down(skeletons: Floats) -> Floats:
    """Both arms hang, and have no hands."""
    result = skeletons.copy()
    result[..., : BODY.start, :] = np.nan
    result[..., ELBOWS, :] = _RESTING_ELBOWS
    result[..., WRISTS, :] = _RESTING_WRISTS
    return result


def bridge(before: Floats, after: Floats, frames: int) -> Floats:
    """Eased from one pose to the other. A hand that only one of them has comes from the lap, or goes there."""
    start, end = (np.where(np.isnan(one), _lowered(other), one) for one, other in ((before, after), (after, before)))
    share = np.linspace(0, 1, frames + 2, dtype=np.float32)[1:-1, None, None]
    result: Floats = start + (end - start) * share * share * (3 - 2 * share)
    return result


def _lowered(skeleton: Floats) -> Floats:
    result = skeleton.copy()
    for knuckle, hand in zip(KNUCKLES, HANDS, strict=True):
        result[hand, 1] += _LAP - skeleton[knuckle, 1]
    return result


def at_frames(skeletons: Floats, places: Floats) -> Floats:
    """At fractional frame numbers. A hand is there only between two frames that both have it."""
    before = places.astype(int)
    share = (places - before).astype(np.float32)[:, None, None]
    result: Floats = skeletons[before] * (1 - share) + skeletons[np.ceil(places).astype(int)] * share
    return result


def performed(skeletons: Floats, duration_ms: float) -> Track:
    """From rest, through `skeletons` in that time, and back to rest. Each hand rises when it is needed."""
    frames = max(round(duration_ms / 1000 * _FPS), 2)
    sign = at_frames(skeletons, np.linspace(0, len(skeletons) - 1, frames))
    before, after = (rest(each, _REST_FRAMES + _RISE_FRAMES) for each in with_arms_down(sign[[0, -1]]))
    whole = np.concatenate([before, sign, after])
    for side, hand in enumerate(HANDS):
        if len(up := np.flatnonzero(np.isfinite(whole[:, hand.start, 0]))):
            arm = [*range(hand.start, hand.stop), ELBOWS.start + side]
            rise = bridge(before[0], whole[up[0]], _RISE_FRAMES)[:, arm]
            fall = bridge(whole[up[-1]], after[0], _RISE_FRAMES)[:, arm]
            whole[up[0] - _RISE_FRAMES : up[0], arm], whole[up[-1] + 1 : up[-1] + 1 + _RISE_FRAMES, arm] = rise, fall
    hand_wrists = whole[:, [hand.start for hand in HANDS]]
    whole[:, WRISTS] = np.where(np.isnan(hand_wrists), whole[:, WRISTS], hand_wrists)
    return as_track(whole, _FPS, _SHOWN_IN_PICTURE)
