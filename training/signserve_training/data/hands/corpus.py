"""What a speller learns from: the poses of still characters, and recordings of what moves."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from signserve.errors import SignserveError
from signserve.keypoints.landmarks import FINGERTIPS, PALM, WRIST
from signserve.keypoints.track import PARTS, Floats, Track
from signserve.recognition.alphabet import CHARACTERS, DIGITS, MOVING_LETTERS, NUMBER_SIGNS
from signserve_training.data.dataset import Clip, DataSet, Excerpt
from signserve_training.data.fingerprint import Fingerprint
from signserve_training.data.hands.depth import DepthLookup
from signserve_training.data.hands.kinematics import FINGER_OF, looks_left_handed, to_poses
from signserve_training.data.readers.hand_shapes import HandShapes, read_hand_shapes
from signserve_training.data.readers.keypoint_table import read_keypoint_folder
from signserve_training.data.summary import announced
from signserve_training.recipe import SpellerData

OTHER_THUMB = "other thumb"  # a group of `Hands.poses` that nobody made
PALM_IN = "palm in"  # one of digits that are seen from the back, as the start of 11 to 15 shows them
NUMBER_PARTS = DIGITS + "AL"  # the shapes that the number signs are built from
_PALM_IN = ("11", "12", "13", "14", "15")
_LETTER_FOR_DIGIT = {"0": "O", "2": "V", "6": "W", "9": "F"}  # the same shapes
_OTHER_THUMBS = {"I": "A"}  # an I's thumb may lie beside the fingers, as an A's does, and not across them
_VARIANTS_EACH = 20
_MIN_FRAMES = 8  # of a recording
_STILLS_A_TAKE = 6
_STROKE = (0.15, 0.8)  # a movement begins and ends at these shares of its farthest reach
_MAX_GROUP_WEIGHT = 5
_LOOKUP_SIZE = 4000
_ONE_SIDED = 0.85  # a signer whose hands look to be of one side this often used only that one


@dataclass(frozen=True)
class Recording:
    """(frames, SIZE) poses, and the wrist's (frames, 2) way from where it began, in palms."""

    poses: Floats
    path: Floats
    fps: float
    signer: str | None = None


@dataclass(frozen=True)
class Hands:
    """One split. `poses` has, for each character, each source's or signer's (hands, SIZE).

    `moving` has the recordings of J, Z and the number signs, and `others` those of what is not spelling.
    `people` is how many made the shapes of each of those groups, where that is known.
    """

    poses: dict[str, dict[str, Floats]]
    moving: dict[str, list[Recording]]
    others: list[Recording]
    people: dict[str, int]

    @cached_property
    def by_person(self) -> dict[str, list[Floats]]:
        """Each character's groups. One of many people stands several times, though not once for each."""
        return {
            character: [
                rows
                for name, rows in groups.items()
                for _ in range(
                    _MAX_GROUP_WEIGHT if name == OTHER_THUMB else min(self.people.get(name, 1), _MAX_GROUP_WEIGHT)
                )
            ]
            for character, groups in self.poses.items()
        }

    @property
    def has_numbers(self) -> bool:
        """Whether there is all that the number signs are built from."""
        return self.poses.keys() >= set(NUMBER_PARTS) and not self.moving.keys().isdisjoint(NUMBER_SIGNS)


@dataclass(frozen=True)
class SpellingData:
    """`takes` of letters have the letter, in capitals, as their gloss."""

    shapes: HandShapes
    takes: list[Clip]

    def fingerprint(self) -> Fingerprint:
        takes = Fingerprint.of(self.takes, [(clip.name, clip.gloss, clip.split) for clip in self.takes])
        labels = repr([takes.labels, self.shapes.characters.tolist(), self.shapes.splits.tolist()]).encode()
        content = takes.content.encode() + np.nan_to_num(self.shapes.points).tobytes()
        return Fingerprint(hashlib.sha256(labels).hexdigest(), hashlib.sha256(content).hexdigest())


def read_spelling_data(folder: Path, options: SpellerData) -> SpellingData:
    shapes = read_hand_shapes(folder / options.shapes)
    return SpellingData(shapes, [clip for name in options.takes for clip in read_takes(folder / name, options)])


def read_folder(folder: Path, encoding: str | None) -> DataSet:
    try:
        return read_keypoint_folder(folder, "signer_split", encoding)
    except OSError as error:
        raise SignserveError("bad_table", f"{folder} needs a clips.csv and a keypoints.parquet: {error}") from error


def read_takes(folder: Path, options: SpellerData) -> list[Clip]:
    found = announced(read_folder(folder, options.encoding), folder)
    return [*found.clips, *found.letters, *found.numbers, *found.non_signs]


def track_of(clip: Clip) -> Track:
    assert not isinstance(clip.source, Excerpt)
    return clip.source()


def busier_hand(track: Track) -> Floats:
    """(frames, 21, 2) of the hand that is seen more, in the frames that have it, in picture heights."""
    hands = [track.points[:, PARTS[side], :2] for side in ("right_hand", "left_hand")]
    seen = [hand[np.isfinite(hand).all((1, 2)) & (np.ptp(hand, axis=1) > 0).all(1)] for hand in hands]
    result: Floats = max(seen, key=len) * np.array([track.width / track.height, 1], np.float32)
    return result


def _palm_lengths(points: Floats) -> Floats:
    result: Floats = np.linalg.norm(points[:, PALM[1:]] - points[:, [WRIST]], axis=-1).mean(1)
    return result


def _poses(points: Floats) -> Floats:
    return to_poses(points / _palm_lengths(points)[:, None, None])


def _recording(points: Floats, track: Track, signer: str | None) -> Recording:
    palm = float(np.median(_palm_lengths(points)))
    path = (points[:, WRIST, :2] - points[0, WRIST, :2]) / palm
    return Recording(to_poses(points / palm), path, 1000 / float(np.median(np.diff(track.t_ms))), signer)


def _stroke(points: Floats, *, ends_afar: bool) -> Floats:
    """A take from where it begins to move. A letter `ends_afar`, and the hand's way back is no part of it."""
    points = points[1:-1]  # a timer's first frame may be the last take's
    reach = np.linalg.norm(points[:, FINGERTIPS, :2] - points[0, FINGERTIPS, :2], axis=-1).max(1)
    moved, afar = (np.flatnonzero(reach >= share * reach.max()) for share in _STROKE)
    return points[max(moved[0] - 1, 0) : afar[-1] + 1 if ends_afar else None]


def _most_open(points: Floats) -> Floats:
    """The (1, 21, 3) frame whose fingers reach farthest."""
    reach = np.linalg.norm(points[:, FINGERTIPS, :2] - points[:, [WRIST], :2], axis=-1).sum(1)
    return points[[reach.argmax()]]


def _groups(shapes: HandShapes) -> NDArray[np.str_]:
    """Each hand's signer. A source with a few hands from each of many people counts as one."""
    names, counts = np.unique(shapes.signers, return_counts=True)
    return np.where(np.isin(shapes.signers, names[counts > len(CHARACTERS)]), shapes.signers, shapes.sources)


def _as_right_hands(shapes: HandShapes) -> HandShapes:
    left = looks_left_handed(shapes.points)
    groups = _groups(shapes)
    for own in (groups == group for group in np.unique(groups)):
        if max(share := left[own].mean(), 1 - share) > _ONE_SIDED:
            left[own] = share > 0.5
    points = shapes.points.copy()
    points[left, :, 0] *= -1
    return replace(shapes, points=points)


def _depth_lookup(data: SpellingData) -> DepthLookup:
    points = _as_right_hands(data.shapes.where(data.shapes.splits == "train")).points
    if not len(deep := points[np.isfinite(points).all((1, 2))]):
        raise SignserveError("too_little_data", "No hand shape of the `train` split has z, which turning a hand needs.")
    return DepthLookup(deep[:: len(deep) // _LOOKUP_SIZE + 1])


def hands_of_split(data: SpellingData, split: str) -> Hands:
    lookup = _depth_lookup(data)
    shapes = _as_right_hands(data.shapes.where(data.shapes.splits == split))
    groups = _groups(shapes)
    stills: dict[tuple[str, str], list[Floats]] = defaultdict(list)
    for character, group in sorted(set(zip(shapes.characters.tolist(), groups.tolist(), strict=True))):
        points = shapes.points[(shapes.characters == character) & (groups == group)]
        whole = points if np.isfinite(points).all() else lookup.lift(points[..., :2])
        stills[character, group].append(_poses(whole))
    moving: dict[str, list[Recording]] = defaultdict(list)
    others = []
    for clip in (clip for clip in data.takes if clip.split == split):
        if len(flat := busier_hand(track := track_of(clip))) < _MIN_FRAMES:
            continue
        if looks_left_handed(flat[: len(flat) // 3]).mean() > 0.5:  # by its start, since J turns the hand over
            flat[..., 0] *= -1
        points = lookup.lift(flat)
        if clip.gloss in {*MOVING_LETTERS, *NUMBER_SIGNS}:
            if len(stroke := _stroke(points, ends_afar=clip.gloss in MOVING_LETTERS)) >= _MIN_FRAMES:
                moving[clip.gloss].append(_recording(stroke, track, clip.signer))
            if clip.gloss in _PALM_IN:
                stills[NUMBER_SIGNS[clip.gloss], PALM_IN].append(_poses(_most_open(points)))
        elif clip.gloss in set(CHARACTERS):
            middle = np.linspace(0, len(points), _STILLS_A_TAKE + 2).astype(int)[1:-1]
            stills[clip.gloss, clip.signer or ""].append(_poses(points[middle]))
        else:
            others.append(_recording(points, track, clip.signer))
    poses: dict[str, dict[str, Floats]] = defaultdict(dict)
    for (character, group), found in stills.items():
        poses[character][group] = np.concatenate(found)
    for digit, letter in _LETTER_FOR_DIGIT.items():
        if digit in poses and letter in poses:
            poses[digit]["letters"] = np.concatenate(list(poses[letter].values()))
    for letter, lender in _OTHER_THUMBS.items():
        if letter in poses and lender in poses:
            poses[letter][OTHER_THUMB] = _with_thumbs(poses[letter], poses[lender])
    people = {group: len(set(shapes.signers[groups == group])) for group in np.unique(groups).tolist()}
    return Hands(dict(poses), dict(moving), others, people)


def _with_thumbs(own: dict[str, Floats], lent: dict[str, Floats]) -> Floats:
    """A few of each person's poses, with that person's thumb from another letter."""
    found = []
    for person, poses in own.items():
        thumbs = lent.get(person, poses)
        rows = [np.linspace(0, len(each) - 1, _VARIANTS_EACH).astype(int) for each in (poses, thumbs)]
        found.append(np.where(FINGER_OF == 0, thumbs[rows[1]], poses[rows[0]]))
    return np.concatenate(found)
