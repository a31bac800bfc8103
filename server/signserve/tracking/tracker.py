"""Follows one signer's body and hands from frame to frame.

The tracker does no I/O and runs no network: `step` yields the crops that it wants looked at, and is sent
the outputs. It spends the costly pose network only where that may find something: see `_pose_is_due`.
"""

from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import TypeVar

import cv2
import numpy as np

from signserve.keypoints.skeleton import KNUCKLE, REST_LINE
from signserve.keypoints.track import PARTS, Floats, Keypoints, no_points
from signserve.media.frame import Frame, Pixels
from signserve.tracking.crops import Crop, body_crop, crop_around_hand, crop_from_arm, crop_from_finder, whole_picture
from signserve.tracking.outputs import SIZES, nearest_person, pose_points

FPS = 15  # the rate worth tracking at; faster sources are thinned to it
REVISION = 1  # rises whenever the same frames would give other keypoints, so that caches are not reused

T = TypeVar("T")
Asking = Generator[tuple[str, Pixels], list[Floats], T]  # yields a network's name and a crop, is sent the outputs

POSE_INTERVALS_MS = (120, 190, 390)  # with no, one and both hands followed
STILL_INTERVAL_MS = 1000  # with no hand followed and nothing moving
SEARCH_INTERVAL_MS = 250  # with nobody in view
STALE_MS = 500  # after a gap this long, the last places of the hands say nothing
LEAST_PRESENCE = 0.5
IDLE_LINE = REST_LINE + 0.25  # shoulder widths below the shoulders; a hand lower than this is not followed
_ARMS = ([15, 17, 19, 21], [16, 18, 20, 22])  # each side's wrist, little finger, index and thumb in the pose
_THUMBNAIL = (64, 48)


@dataclass(frozen=True)
class _Hand:
    points: Floats  # (21, 3) in pixels
    presence: float
    velocity: Floats  # pixels a millisecond


class Tracker:
    def __init__(self) -> None:
        self._forget((0, 0))

    def _forget(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._pose: Floats | None = None
        self._hands: list[_Hand | None] = [None, None]
        self._last_ms = self._pose_ms = -np.inf
        self._thumbnail = np.zeros(_THUMBNAIL[::-1], np.uint8)

    def step(self, frame: Frame) -> Asking[Keypoints]:
        pixels = frame.pixels
        if pixels.shape != self._shape:
            self._forget(pixels.shape)
        elapsed_ms, self._last_ms = frame.t_ms - self._last_ms, frame.t_ms
        lost = elapsed_ms >= STALE_MS and any(self._hands)
        if lost:
            self._hands = [None, None]
        for side, hand in enumerate(self._hands):
            if hand is not None:
                self._hands[side] = yield from _follow(hand, pixels, elapsed_ms, self._shoulder_line())
                lost |= self._hands[side] is None
        lost |= self._on_one_hand()
        if lost or self._pose_is_due(frame):
            self._pose_ms, self._thumbnail = frame.t_ms, _thumbnail(pixels)
            yield from self._find_pose(pixels)
            yield from self._find_hands(pixels)
        keypoints = self._keypoints(frame)
        self._hands = [h if h and self._depth(h.points[KNUCKLE]) < IDLE_LINE else None for h in self._hands]
        return keypoints

    def _pose_is_due(self, frame: Frame) -> bool:
        """The body hardly moves. The pose is needed mostly to notice a hand that comes up."""
        waited_ms, followed = frame.t_ms - self._pose_ms, sum(hand is not None for hand in self._hands)
        if waited_ms < (SEARCH_INTERVAL_MS if self._pose is None else POSE_INTERVALS_MS[followed]):
            return False
        if followed or waited_ms >= STILL_INTERVAL_MS:
            return True
        return bool(np.count_nonzero(cv2.absdiff(_thumbnail(frame.pixels), self._thumbnail) > 14) > 8)

    def _find_pose(self, pixels: Pixels) -> Asking[None]:
        if self._pose is not None:
            self._pose = yield from _look_at_body(pixels, body_crop(self._pose[33, :2], self._pose[34, :2]))
        if self._pose is None:
            shown = whole_picture(pixels.shape[1], pixels.shape[0])
            boxes, logits = yield "person", shown.cut(pixels, SIZES["person"])
            crop = nearest_person(boxes, logits, shown)
            self._pose = (yield from _look_at_body(pixels, crop)) if crop else None

    def _find_hands(self, pixels: Pixels) -> Asking[None]:
        """Gives each followed hand the side of the arm that it is on, and looks at the ends of the other arms."""
        if self._pose is None:
            self._hands = [None, None]
            return
        self._match_to_arms()
        height, width = pixels.shape[:2]
        for side, arm in enumerate(_ARMS):
            wrist, little, index = self._pose[arm[:3], :2]
            rough = crop_from_arm(wrist, little, index, 0.9 * self._shoulder_width())
            x, y = rough.centre
            in_view = 0 < x < width and 0 < y < height + 0.1 * self._shoulder_width()
            if self._hands[side] is None and in_view and self._depth(rough.centre) < IDLE_LINE:
                (found,) = yield "hand_finder", rough.cut(pixels, SIZES["hand_finder"])
                crop = crop_from_finder(*rough.to_picture(found.reshape(2, 2), SIZES["hand_finder"]))
                self._hands[side] = yield from _look_at_hand(pixels, crop, self._shoulder_line())
        self._match_to_arms()

    def _match_to_arms(self) -> None:
        own, other = ([self._arm_distance(h, side ^ swap) for side, h in enumerate(self._hands)] for swap in (0, 1))
        if np.nansum(other) < np.nansum(own) - 0.25:
            self._hands.reverse()
            own = other[::-1]
        if self._on_one_hand():
            self._hands[int(np.argmax(own))] = None
        self._hands = [None if distance > 0.7 else hand for hand, distance in zip(self._hands, own, strict=True)]

    def _arm_distance(self, hand: _Hand | None, side: int) -> float:
        """In shoulder widths, between a hand's wrist and palm and those of one of the pose's arms."""
        if hand is None or self._pose is None:
            return np.nan
        offsets = hand.points[[0, 17, 5], :2] - self._pose[_ARMS[side][:3], :2]
        return float(np.average(np.hypot(*offsets.T), weights=[2, 1, 1]) / self._shoulder_width())

    def _on_one_hand(self) -> bool:
        """When the hands cross, both crops can settle on the same one."""
        left, right = self._hands
        if left is None or right is None:
            return False
        apart = np.hypot(*(left.points - right.points)[:, :2].T).mean()
        return bool(apart < 0.2 * np.ptp(left.points[:, :2], axis=0).max())

    def _shoulder_width(self) -> float:
        assert self._pose is not None
        return max(float(np.hypot(*(self._pose[11, :2] - self._pose[12, :2]))), 1.0)

    def _shoulder_line(self) -> float:
        assert self._pose is not None
        return float(self._pose[11:13, 1].mean())

    def _depth(self, point: Floats) -> float:
        return (float(point[1]) - self._shoulder_line()) / self._shoulder_width()

    def _keypoints(self, frame: Frame) -> Keypoints:
        points = no_points()
        if self._pose is not None:
            points[PARTS["pose"]] = self._pose[:33]
        for hand, part, arm in zip(self._hands, ("left_hand", "right_hand"), _ARMS, strict=True):
            if hand is not None:
                points[PARTS[part], :3], points[PARTS[part], 3] = hand.points, hand.presence
                points[arm, :2] = hand.points[[0, 17, 5, 2], :2]  # the pose may be some frames old
        height, width = frame.pixels.shape[:2]
        points[:, :3] /= (width, height, width)
        return Keypoints(frame.t_ms, points, frame.width, frame.height)


def _thumbnail(pixels: Pixels) -> Pixels:
    # Sampling and then averaging four is much quicker than averaging every pixel, and as deaf to sensor noise.
    sampled = cv2.resize(pixels, (2 * _THUMBNAIL[0], 2 * _THUMBNAIL[1]), interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.cvtColor(cv2.resize(sampled, _THUMBNAIL), cv2.COLOR_RGB2GRAY), np.uint8)


def _look_at_body(pixels: Pixels, crop: Crop) -> Asking[Floats | None]:
    raw, presence, heatmap = yield "pose", crop.cut(pixels, SIZES["pose"], repeat_edge=True)
    return pose_points(raw, heatmap, crop) if presence[0] >= LEAST_PRESENCE else None


def _look_at_hand(pixels: Pixels, crop: Crop, shoulder_line: float) -> Asking[_Hand | None]:
    cut = crop.cut(pixels, SIZES["hand"], repeat_edge=True)
    raw, presence = yield "hand", cut
    # The light network often misses a hand against the face. Elsewhere, the full one finds little but ghosts.
    if presence[0] < LEAST_PRESENCE and crop.centre[1] < shoulder_line:
        raw, presence = yield "hand_full", cut
    if presence[0] < LEAST_PRESENCE:
        return None
    points = crop.to_picture(raw.reshape(21, 3), SIZES["hand"])
    points[:, 2] /= 0.4  # MediaPipe's own scale for a hand's depth
    return _Hand(points, float(presence[0]), np.zeros(2))


def _follow(hand: _Hand, pixels: Pixels, elapsed_ms: float, shoulder_line: float) -> Asking[_Hand | None]:
    crop = crop_around_hand(hand.points[:, :2])
    # Half the last movement: a hand is as likely to be stopping as going on.
    crop = replace(crop, centre=crop.centre + hand.velocity * elapsed_ms / 2)
    found = yield from _look_at_hand(pixels, crop, shoulder_line)
    if found is None:
        return None
    return replace(found, velocity=(found.points - hand.points)[:, :2].mean(0) / max(elapsed_ms, 1))
