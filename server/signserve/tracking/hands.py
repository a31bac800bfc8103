"""Finds one hand at the end of an arm, and follows it from frame to frame."""

from dataclasses import dataclass, replace

import numpy as np

from signserve.keypoints.track import Floats
from signserve.media.frame import Pixels
from signserve.tracking.crops import Asking, Crop, crop_around_hand, crop_from_finder
from signserve.tracking.effort import Effort
from signserve.tracking.flow import Glimpse
from signserve.tracking.outputs import SIZES

LEAST_PRESENCE = 0.3


@dataclass(frozen=True)
class Hand:
    points: Floats  # (21, 3) in pixels
    presence: float
    velocity: Floats  # pixels a millisecond
    seen: tuple[Glimpse, Floats] | None = None  # as the network last saw it, and its points then
    unseen_ms: float = 0


def find_hand(rough: Crop, shoulder_line: float, effort: Effort) -> Asking[Hand | None]:
    (found,) = yield "hand_finder", rough
    crop = crop_from_finder(*rough.to_picture(found.reshape(2, 2), SIZES["hand_finder"]))
    return (yield from _look(crop, shoulder_line, effort))


def follow_hand(
    hand: Hand, pixels: Pixels, elapsed_ms: float, shoulder_line: float, effort: Effort
) -> Asking[Hand | None]:
    found = _carried(hand, pixels, hand.unseen_ms + elapsed_ms, effort)
    if found is None:
        # A hand may stop as well as go on, so the crop leads it by less than its last movement, and grows with that.
        crop, lead = crop_around_hand(hand.points[:, :2]), 0.8 * elapsed_ms * hand.velocity
        found = yield from _look(
            Crop(crop.centre + lead, crop.side + 0.7 * np.hypot(*lead), crop.up), shoulder_line, effort
        )
        if found is None:
            return None
        xy = found.points[:, :2]
        low, high = xy.min(0), xy.max(0)
        found = replace(found, seen=(Glimpse(pixels, (low + high) / 2, 2 * (high - low).max(), xy), found.points))
    return replace(found, velocity=(found.points - hand.points)[:, :2].mean(0) / max(elapsed_ms, 1))


def _carried(hand: Hand, pixels: Pixels, unseen_ms: float, effort: Effort) -> Hand | None:
    """The hand as optical flow has it, if it looks as it did."""
    most_error = next((levels for longest_ms, levels in effort.carried if unseen_ms <= longest_ms), None)
    if hand.seen is None or most_error is None:
        return None
    glimpse, points = hand.seen
    movement, errors = glimpse.movement(pixels)
    if not errors.max() < most_error:
        return None
    return replace(hand, points=np.column_stack([points[:, :2] + movement, points[:, 2]]), unseen_ms=unseen_ms)


def _look(crop: Crop, shoulder_line: float, effort: Effort) -> Asking[Hand | None]:
    raw, presence = yield "hand", crop
    # The light network often misses a hand against the face. Elsewhere, the full one finds little but ghosts.
    if effort.full_network and presence[0] < LEAST_PRESENCE and crop.centre[1] < shoulder_line:
        raw, presence = yield "hand_full", crop
    if presence[0] < LEAST_PRESENCE:
        return None
    points = crop.to_picture(raw.reshape(21, 3), SIZES["hand"])
    points[:, 2] /= 0.4  # MediaPipe's own scale for a hand's depth
    return Hand(points, float(presence[0]), np.zeros(2))
