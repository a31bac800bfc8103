"""Finds one hand at the end of an arm or by its palm, and follows it from frame to frame."""

from dataclasses import dataclass, replace

import numpy as np

from signserve.keypoints.track import Floats
from signserve.media.frame import Pixels
from signserve.runtime.steps import Steps
from signserve.tracking.crops import Crop, crop_around_hand, crop_from_finder, whole_picture
from signserve.tracking.flow import FlowPatch
from signserve.tracking.inference import InputImage
from signserve.tracking.intervals import Intervals
from signserve.tracking.outputs import SIZES, nearest_palm

MIN_PRESENCE = 0.3  # under MediaPipe's 0.5, since a blurred hand's points are still of use
_MIN_CARRIED_PRESENCE = 0.7  # a doubtful hand often has the wrong shape, which flow would keep
# A hand may stop as well as go on, so its crop leads it by less than its last movement, and grows with that lead.
_LEAD = 0.8
_GROWTH = 0.7
_DEPTH_SCALE = 0.4  # MediaPipe's own, for a hand's z


@dataclass(frozen=True)
class Hand:
    points: Floats  # (21, 3) in pixels
    presence: float
    velocity: Floats  # pixels a millisecond
    seen: tuple[FlowPatch, Floats] | None = None  # as the network last saw it, and its points then
    unseen_ms: float = 0


def find_hand(image: InputImage, rough: Crop, shoulder_line: float, intervals: Intervals) -> Steps[Hand | None]:
    (found,) = yield from image.infer("hand_finder", rough)
    crop = crop_from_finder(*rough.to_picture(found.reshape(2, 2), SIZES["hand_finder"]))
    return (yield from _landmarks(image, crop, shoulder_line, intervals))


def find_covered_hand(image: InputImage, crop: Crop, intervals: Intervals) -> Steps[Hand | None]:
    """With no finder, and by the full network if that may run."""
    return (yield from _landmarks(image, crop, np.inf, replace(intervals, light_network=not intervals.full_network)))


def find_hand_by_palm(image: InputImage, intervals: Intervals) -> Steps[Hand | None]:
    """The largest hand anywhere in the picture, which needs no body."""
    shown = whole_picture(image.pixels.shape[1], image.pixels.shape[0])
    boxes, logits = yield from image.infer("palm", shown)
    crop = nearest_palm(boxes, logits, shown)
    return (yield from _landmarks(image, crop, np.inf, intervals)) if crop else None


def follow_hand(
    image: InputImage, hand: Hand, elapsed_ms: float, shoulder_line: float, intervals: Intervals
) -> Steps[Hand | None]:
    found = _carried(hand, image.pixels, hand.unseen_ms + elapsed_ms, intervals)
    if found is None:
        lead = _LEAD * elapsed_ms * hand.velocity
        crop = crop_around_hand(hand.points[:, :2])
        crop = Crop(crop.centre + lead, crop.side + _GROWTH * np.hypot(*lead), crop.up)
        found = yield from _landmarks(image, crop, shoulder_line, intervals)
        if found is None:
            return None
        xy = found.points[:, :2]
        low, high = xy.min(0), xy.max(0)
        found = replace(
            found, seen=(FlowPatch(image.pixels, (low + high) / 2, 2 * (high - low).max(), xy), found.points)
        )
    return replace(found, velocity=(found.points - hand.points)[:, :2].mean(0) / max(elapsed_ms, 1))


def _carried(hand: Hand, pixels: Pixels, unseen_ms: float, intervals: Intervals) -> Hand | None:
    """The hand as optical flow has it, if it looks as it did."""
    max_error = next((levels for longest_ms, levels in intervals.carried if unseen_ms <= longest_ms), None)
    if hand.seen is None or max_error is None or hand.presence < _MIN_CARRIED_PRESENCE:
        return None
    patch, points = hand.seen
    movement, errors = patch.movement(pixels)
    if not errors.max() < max_error:
        return None
    if np.abs(movement - movement.mean(0)).max() > intervals.max_bending * np.ptp(points[:, :2], axis=0).max():
        return None
    return replace(hand, points=np.column_stack([points[:, :2] + movement, points[:, 2]]), unseen_ms=unseen_ms)


def _landmarks(image: InputImage, crop: Crop, shoulder_line: float, intervals: Intervals) -> Steps[Hand | None]:
    raw, presence = yield from image.infer("hand" if intervals.light_network else "hand_full", crop)
    # The light network often misses a hand against the face. Elsewhere, the full one finds little but ghosts.
    has_both = intervals.light_network and intervals.full_network
    if has_both and presence[0] < MIN_PRESENCE and crop.centre[1] < shoulder_line:
        raw, presence = yield from image.infer("hand_full", crop)
    if presence[0] < MIN_PRESENCE:
        return None
    points = crop.to_picture(raw.reshape(21, 3), SIZES["hand"])
    points[:, 2] /= _DEPTH_SCALE
    return Hand(points, float(presence[0]), np.zeros(2))
