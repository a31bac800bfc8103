"""Follows one person's body and hands from frame to frame.

It spends the costly pose network only where that may find something: see `_pose_is_due`.

A hand is found at the end of one of the pose's arms. With no body in view it is found by its palm, and is then
`_armless`. For spelling, so is a hand held up to the lens, which the pose often misplaces.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from signserve.keypoints import landmarks
from signserve.keypoints.skeleton import KNUCKLE, REST_LINE
from signserve.keypoints.track import PARTS, Floats, Keypoints, no_points
from signserve.media.frame import Frame, Pixels
from signserve.runtime.steps import Steps
from signserve.tracking.changes import Box, Changes, box_around
from signserve.tracking.crops import Crop, body_crop, crop_at_wrist, crop_from_arm
from signserve.tracking.flow import FlowPatch
from signserve.tracking.hands import Hand, find_covered_hand, find_hand, find_hand_by_palm, follow_hand
from signserve.tracking.inference import InputImage
from signserve.tracking.intervals import intervals_at
from signserve.tracking.outputs import pose_points

FindBody = Callable[[], Steps[Crop | None]]

REFRESH_MS = 1000  # between poses while anything moves
STILL_MS = 4000  # and while nothing does
SEARCH_MS = 250  # with nobody in view, while anything moves
_KEPT_POSE_MS = 600
STALE_MS = 500  # after a gap this long, the last places of the hands say nothing
SETTLING_MS = 300  # an arm that was just lowered goes on moving, and is not watched
_AT_REST_MS = 600  # and after this long it has stopped
IDLE_LINE = REST_LINE + 0.25  # shoulder widths below the shoulders; a hand lower than this is not followed

# Distances in shoulder widths.
_HAND_RADIUS = 0.3  # about where the pose puts an idle hand
_HAND_MARGIN = 0.12  # round a followed hand, whose own movement says nothing of the other
_MIN_CHANGED_AREA = 0.035  # about half a hand, moving where an idle one would come up
_CHEST_TOP = (0.2, 0.6)  # below the shoulders, where that is watched for: with no hand followed, and with one
_MIN_WATCHED_HEIGHT = 0.35  # so that a view cut off at the chest still has some to watch
_EDGE_MARGIN = 0.1  # a hand this far beyond the picture's edge, or the idle line, is still partly in view
_LOWERED_BY = 0.4  # a hand lost on its way down is put this much lower, so that it is not looked for again
_MIN_SEARCH_SIDE = 0.9  # the pose's own hand points are too close together to size a crop by
_HAND_SIDE = 0.72  # of the crop that a hand usually gets
_RAISED = 1.0  # below the shoulders; a second hand above this is looked for twice
_SWAP_MARGIN = 0.25  # hands change sides only when they fit the other arms better by this
_MAX_ARM_DISTANCE = 0.7  # a hand farther from its arm is someone else's, or no hand
_BODY_MARGIN = 0.4  # round the pose's points, for clothes, hair, and movement since the last pose
_RESTING_MARGIN = 0.3
_MIN_NECK = 0.15  # from the shoulders up to the mouth
_TRUNK = 2.5  # below the shoulders

_CLOSE_UP = 0.35  # a hand's extent, of the picture's shorter side
_SAME_HAND = 0.2  # of a hand's extent: two hands whose points are nearer than this are one
_MAX_FLOW_ERROR = 12  # grey levels; a point of the face that differs by more is behind a hand
_MIN_POSE_PRESENCE = 0.5
_MIN_ARMLESS_PRESENCE = 0.5  # with no arm to vouch for it, a patch of wall must not pass for a hand
_MIN_ELBOW_VISIBILITY = 0.5  # a pose that sees both elbows is not mistaken about a raised hand
_BODY_CROP = [33, 34]  # the pose network's extra points, at the hips and above the head
_HEAD_AND_SHOULDERS = landmarks.EYES + landmarks.SHOULDERS
_ARMS = [[landmarks.SHOULDERS[side], landmarks.ELBOWS[side], *landmarks.ARM_ENDS[side]] for side in (0, 1)]


@dataclass(frozen=True)
class _Posed:
    """How things were when the pose last ran."""

    t_ms: float
    thumbnail: Pixels
    hands: list[Hand | None]
    face: tuple[FlowPatch, Floats] | None


class PersonTracker:
    """`mouth` and `shoulder_width` are in pixels, as the pose last had them."""

    def __init__(self, number: int, spelling: bool) -> None:
        self.number = number
        self._spelling = spelling
        self._intervals = intervals_at(1)
        self._forget((0, 0))

    def _forget(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._pose: Floats | None = None
        self._lost: tuple[float, Floats] | None = None  # when the pose was last missed, and how it had been
        self._posed: _Posed | None = None
        self._hands: list[Hand | None] = [None, None]
        self._armless = False  # the hands that are followed are on none of the pose's arms
        self._missed = False  # the pose had an arm raised, and no hand was found on it
        self._last_ms = -math.inf
        self._lowered_ms = [-math.inf, -math.inf]
        self._seen_ms = [-math.inf, -math.inf]
        self._shoulder_line = 0.0
        self.shoulder_width = 1.0
        self.mouth: Floats = np.zeros(2)

    @property
    def in_view(self) -> bool:
        return self._body is not None

    @property
    def _body(self) -> Floats | None:
        """A quick arm can blur or hide the face. So while a hand is seen, a missed pose stays put for a moment."""
        if self._pose is None and self._lost and any(self._hands) and self._last_ms - self._lost[0] < _KEPT_POSE_MS:
            return self._lost[1]
        return self._pose

    def _resize(self, shape: tuple[int, ...]) -> None:
        """The same view at another resolution keeps its hands, which are hard to find again while they touch."""
        if self._pose is None or not math.isclose(shape[0] * self._shape[1], shape[1] * self._shape[0], rel_tol=0.01):
            self._forget(shape)
            return
        scale = shape[0] / self._shape[0]
        self._shape = shape
        self._pose[:, :3] *= scale
        self._posed = None
        self._hands = [hand and Hand(hand.points * scale, hand.presence, hand.velocity * scale) for hand in self._hands]
        self._shoulder_line *= scale
        self.shoulder_width *= scale
        self.mouth = self.mouth * scale

    def step(
        self, image: InputImage, frame: Frame, rate_share: float, find_body: FindBody, *, alone: bool
    ) -> Steps[Keypoints]:
        """`find_body` is asked when there is no pose to go on from. A hand with no arm is taken only when `alone`."""
        may_spell = self._spelling and not all(self._hands)
        self._intervals = intervals_at(rate_share, spelling=may_spell, is_noisy=frame.is_noisy)
        if frame.pixels.shape != self._shape:
            self._resize(frame.pixels.shape)
        lost = yield from self._follow_hands(image, frame.t_ms)
        if lost or self._on_one_hand() or self._pose_is_due(image, frame.t_ms):
            had_hand = any(self._hands)
            yield from self._find_pose(image, find_body)
            if alone:
                self._drop_phantom_body()
            yield from self._find_hands(image, alone)
            if alone and (self._spelling and not had_hand if any(self._hands) else self._may_have_armless_hand()):
                yield from self._find_armless_hand(image)
            self._posed = _Posed(frame.t_ms, image.thumbnail, self._hands[:], self._face(frame.pixels))
        elif any(self._hands):
            self._carry_head(frame.pixels)
        for hand, arm in zip(self._hands, landmarks.ARM_ENDS, strict=True):
            if hand and self._pose is not None and not self._armless:
                self._pose[arm, :2] = hand.points[landmarks.ARM_END_IN_HAND, :2]
        keypoints = self._keypoints(frame)
        for side, hand in enumerate(self._hands):
            self._seen_ms[side] = frame.t_ms if hand else self._seen_ms[side]
            if hand and self._is_idle(hand):
                self._hands[side] = None
                self._lowered_ms[side] = frame.t_ms if hand.velocity[1] > 0 else self._lowered_ms[side]
        return keypoints

    @property
    def is_close_up(self) -> bool:
        """Whether a hand is held up to the lens. The person detector takes parts of such a hand for faces."""
        extents = (np.ptp(hand.points[:, :2], axis=0).max() for hand in self._hands if hand)
        return any(extent > _CLOSE_UP * min(self._shape[:2]) for extent in extents)

    @property
    def is_upright(self) -> bool:
        return self.in_view and self._shoulder_line - self.mouth[1] > _MIN_NECK * self.shoulder_width

    def has_hand_at(self, point: Floats) -> bool:
        boxes = (box_around(hand.points[:, :2], _HAND_MARGIN * self.shoulder_width) for hand in self._hands if hand)
        return any(left < point[0] < right and top < point[1] < bottom for left, top, right, bottom in boxes)

    def boxes(self, height: int) -> list[Box]:
        """Where the picture may change by this person's own movement: the hands, each arm, and the head and trunk."""
        margin = _BODY_MARGIN * self.shoulder_width
        boxes = [box_around(hand.points[:, :2], margin) for hand in self._hands if hand]
        if self._pose is not None:
            boxes += [box_around(self._pose[arm, :2], margin) for arm in _ARMS]
            boxes.append(self._trunk(self._pose, _BODY_MARGIN, height))
        return boxes

    def boxes_now(self, height: int, t_ms: float) -> list[Box]:
        """As `boxes`, but only the head and trunk of someone whose hands rest. Hidden arms are a guess at best."""
        at_rest = not any(self._hands) and t_ms - max(self._lowered_ms) > _AT_REST_MS
        return (
            [self._trunk(self._pose, _RESTING_MARGIN, height)]
            if at_rest and self._pose is not None
            else self.boxes(height)
        )

    def _trunk(self, pose: Floats, shoulder_widths: float, height: int) -> Box:
        margin = shoulder_widths * self.shoulder_width
        left, top, right, _ = box_around(pose[_HEAD_AND_SHOULDERS, :2], margin)
        return left, top - margin, right, min(self._shoulder_line + _TRUNK * self.shoulder_width, height)

    def _follow_hands(self, image: InputImage, t_ms: float) -> Steps[bool]:
        """Whether one was lost, other than on its way down."""
        elapsed_ms = t_ms - self._last_ms
        self._last_ms = t_ms
        if elapsed_ms >= STALE_MS:
            lost = any(self._hands)
            self._hands = [None, None]
            return lost
        lost = False
        width = self.shoulder_width
        for side, hand in enumerate(self._hands):
            if hand is None:
                continue
            face_line = math.inf if self._armless else self._shoulder_line
            found = self._hands[side] = yield from follow_hand(image, hand, elapsed_ms, face_line, self._intervals)
            if self._armless or self._pose is None:
                if found is None or found.presence < _MIN_ARMLESS_PRESENCE:
                    self._hands[side] = None
                    lost = True
            elif found is None:
                floor = min(self._shoulder_line + REST_LINE * width, len(image.pixels) - width / 8)
                if hand.velocity[1] > 0 and hand.points[KNUCKLE, 1] + hand.velocity[1] * elapsed_ms > floor:
                    self._pose[landmarks.ARM_ENDS[side], 1] += _LOWERED_BY * width
                    self._lowered_ms[side] = t_ms
                else:
                    lost = True
        return lost

    def _pose_is_due(self, image: InputImage, t_ms: float) -> bool:
        """The body hardly moves. The pose is needed mostly to notice a hand that comes up."""
        posed = self._posed
        followed = sum(hand is not None for hand in self._hands)
        if posed is None or (waited_ms := t_ms - posed.t_ms) >= STILL_MS:
            return True
        longest_ms = SEARCH_MS if self._pose is None and (self.in_view or not followed) else REFRESH_MS
        if waited_ms >= longest_ms:
            return bool(Changes(posed.thumbnail, image.thumbnail, image.pixels))
        if self._pose is None or (followed and self._armless) or waited_ms < self._intervals.watch_ms[followed]:
            return False
        changes = Changes(posed.thumbnail, image.thumbnail, image.pixels)
        width = self.shoulder_width
        if followed and self._missed and changes:
            return True
        for hand, before in zip(self._hands, posed.hands, strict=True):
            for each in filter(None, (hand, before) if hand else ()):
                changes.ignore(box_around(each.points[:, :2], _HAND_MARGIN * width))
        return any(
            changes.area(self._way_up(self._pose, arm, len(image.pixels))) > _MIN_CHANGED_AREA * width**2
            for hand, arm, lowered_ms in zip(self._hands, landmarks.ARM_ENDS, self._lowered_ms, strict=True)
            if hand is None and t_ms - lowered_ms > SETTLING_MS
        )

    def _way_up(self, pose: Floats, arm: list[int], height: int) -> Box:
        """Where an idle hand would be seen to move: round it and, if it is down, before the chest above it.

        The pose only guesses at a hand that is hidden, so with no other to stir the picture, the whole chest counts.
        """
        width = self.shoulder_width
        hand = pose[arm, :2]
        left, top, right, bottom = box_around(
            hand if any(self._hands) else np.vstack([hand, pose[landmarks.SHOULDERS, :2]]), _HAND_RADIUS * width
        )
        line = min(self._shoulder_line + IDLE_LINE * width, height)
        if hand[:, 1].mean() > line:
            top = min(self._shoulder_line + _CHEST_TOP[any(self._hands)] * width, line - _MIN_WATCHED_HEIGHT * width)
        return left, top, right, min(bottom, line + _EDGE_MARGIN * width)

    def _find_pose(self, image: InputImage, find_body: FindBody) -> Steps[None]:
        if (before := self._pose) is not None:
            self._pose = yield from _body_landmarks(image, body_crop(*before[_BODY_CROP, :2]))
            self._lost = (self._last_ms, before) if self._pose is None else None
        if self._pose is None:
            crop = yield from find_body()
            self._pose = (yield from _body_landmarks(image, crop)) if crop else None
        if self._pose is not None:
            self.mouth = self._pose[landmarks.MOUTH, :2].mean(0)
            left, right = self._pose[landmarks.SHOULDERS, :2]
            self._shoulder_line = (left[1] + right[1]) / 2
            self.shoulder_width = max(math.dist(left, right), 1.0)

    def _face(self, pixels: Pixels) -> tuple[FlowPatch, Floats] | None:
        if self._pose is None:
            return None
        head = self._pose[landmarks.HEAD, :2].copy()
        centre = head[landmarks.EYES + landmarks.MOUTH].mean(0)
        return FlowPatch(pixels, centre, self.shoulder_width, head[[*landmarks.EYES, landmarks.NOSE]]), head

    def _carry_head(self, pixels: Pixels) -> None:
        """Signs are placed against the face, so it moves with the eyes and the nose, unless a hand hides them."""
        if self._pose is not None and self._posed and self._posed.face:
            patch, head = self._posed.face
            movement, errors = patch.movement(pixels)
            if len(clear := np.sort(movement[errors < _MAX_FLOW_ERROR], 0)) >= 2:
                self._pose[landmarks.HEAD, :2] = head + (clear[1] + clear[-2]) / 2  # the median of two or three

    def _find_hands(self, image: InputImage, alone: bool) -> Steps[None]:
        """Gives each followed hand the side of the arm that it is on, and looks at the ends of the other arms."""
        followed = self._hands[:]
        self._armless = self._pose is None
        if self._pose is None:
            return
        self._match_to_arms()
        if alone and self._spelling and any(followed) and not any(self._hands):
            self._hands, self._armless = followed, True
            return
        self._missed = False
        for side, arm in enumerate(landmarks.ARM_ENDS):
            wrist, little, index = self._pose[arm[:3], :2]
            rough = crop_from_arm(wrist, little, index, _MIN_SEARCH_SIDE * self.shoulder_width)
            if self._hands[side] is None and self._is_in_view(rough.centre) and self._depth(rough.centre) < IDLE_LINE:
                self._hands[side] = yield from find_hand(image, rough, self._shoulder_line, self._intervals)
                self._missed |= self._hands[side] is None and self._depth(rough.centre) < REST_LINE
        self._match_to_arms()
        if any(self._hands) and not all(self._hands):
            yield from self._find_second_hand(image, self._pose, self._hands.index(None))

    def _find_second_hand(self, image: InputImage, pose: Floats, side: int) -> Steps[None]:
        """Where two hands touch, the finder is drawn to the plainer one. So this looks just where the arm ends."""
        wrist, little, index = pose[landmarks.ARM_ENDS[side][:3], :2]
        crop = crop_at_wrist(wrist, little, index, _HAND_SIDE * self.shoulder_width)
        if self._is_in_view(crop.centre) and self._depth(crop.centre) < _RAISED:
            self._hands[side] = yield from find_covered_hand(image, crop, self._intervals)
            self._match_to_arms()
            self._missed = not all(self._hands)

    def _is_in_view(self, point: Floats) -> bool:
        height, width = self._shape[:2]
        return bool(0 < point[0] < width and 0 < point[1] < height + _EDGE_MARGIN * self.shoulder_width)

    def _may_have_armless_hand(self) -> bool:
        if self._pose is None:
            return True
        arms_are_seen = self._pose[landmarks.ELBOWS, 3].min() >= _MIN_ELBOW_VISIBILITY
        return self._spelling and (self._missed or not arms_are_seen)

    def _find_armless_hand(self, image: InputImage) -> Steps[None]:
        """It takes the place of hands that were found on arms only if it shows their body to be a phantom."""
        hand = yield from find_hand_by_palm(image, self._intervals)
        if not hand or hand.presence < _MIN_ARMLESS_PRESENCE:
            return
        if self._dwarfs_body(hand) or not (any(self._hands) or self._is_idle(hand)):
            self._armless = True
            # A right hand is on the left of the picture.
            self._hands = [None, hand] if hand.points[KNUCKLE, 0] < image.pixels.shape[1] / 2 else [hand, None]
            self._drop_phantom_body()

    def _dwarfs_body(self, hand: Hand) -> bool:
        return self._pose is not None and math.dist(*hand.points[[landmarks.WRIST, KNUCKLE], :2]) > self.shoulder_width

    def _drop_phantom_body(self) -> None:
        """The pose network finds a tiny person in a hand that fills the picture, and then tiny hands on that person."""
        if large := [hand for hand in self._hands if hand and self._dwarfs_body(hand)]:
            self._pose = self._lost = None
            self._hands = [hand if any(hand is each for each in large) else None for hand in self._hands]

    def _is_idle(self, hand: Hand) -> bool:
        return self._pose is not None and self._depth(hand.points[KNUCKLE]) >= IDLE_LINE

    def _match_to_arms(self) -> None:
        own, other = ([self._arm_distance(h, side ^ swap) for side, h in enumerate(self._hands)] for swap in (0, 1))
        if np.nansum(other) < np.nansum(own) - _SWAP_MARGIN:
            self._hands.reverse()
            own = other[::-1]
        if self._on_one_hand():
            # Where the arms meet, it stays on the side that had a hand last, or it would flicker between them.
            is_newer = np.array(self._seen_ms) > max(min(self._seen_ms), self._last_ms - STALE_MS)
            self._hands[int(np.argmax(own - _SWAP_MARGIN * is_newer))] = None
        self._hands = [
            None if distance > _MAX_ARM_DISTANCE else hand for hand, distance in zip(self._hands, own, strict=True)
        ]

    def _arm_distance(self, hand: Hand | None, side: int) -> float:
        """In shoulder widths, between a hand's wrist and palm and those of one of the pose's arms."""
        if hand is None or self._pose is None:
            return np.nan
        offsets = hand.points[landmarks.ARM_END_IN_HAND[:3], :2] - self._pose[landmarks.ARM_ENDS[side][:3], :2]
        return float(np.hypot(*offsets.T) @ (0.5, 0.25, 0.25) / self.shoulder_width)

    def _on_one_hand(self) -> bool:
        """When the hands cross, both crops can settle on the same one."""
        left, right = self._hands
        if left is None or right is None:
            return False
        apart = np.hypot(*(left.points - right.points)[:, :2].T).mean()
        return bool(apart < _SAME_HAND * np.ptp(left.points[:, :2], axis=0).max())

    def _depth(self, point: Floats) -> float:
        return (float(point[1]) - self._shoulder_line) / self.shoulder_width

    def _keypoints(self, frame: Frame) -> Keypoints:
        points = no_points()
        if (body := self._body) is not None:
            points[PARTS["pose"]] = body[:33]
        for hand, part in zip(self._hands, ("left_hand", "right_hand"), strict=True):
            if hand is not None:
                points[PARTS[part], :3] = hand.points
                points[PARTS[part], 3] = hand.presence
        height, width = frame.pixels.shape[:2]
        points[:, :3] /= (width, height, width)
        return Keypoints(frame.t_ms, points, frame.width, frame.height, self.number)


def _body_landmarks(image: InputImage, crop: Crop) -> Steps[Floats | None]:
    raw, presence, heatmap = yield from image.infer("pose", crop)
    return pose_points(raw, heatmap, crop) if presence[0] >= _MIN_POSE_PRESENCE else None
