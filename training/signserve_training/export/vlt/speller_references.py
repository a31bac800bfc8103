"""Each character's and number's demonstration: an average of several people's hands, held up beside a made-up body."""

from collections.abc import Sequence

import numpy as np

from signserve.keypoints.landmarks import INDEX_MCP, WRIST
from signserve.keypoints.sign import USUAL_FACE
from signserve.keypoints.skeleton import (
    BODY,
    ELBOWS,
    EYES,
    MOUTH,
    RIGHT_HAND,
    SHOULDERS,
    WRISTS,
    Points,
    as_points,
    as_skeletons,
)
from signserve.keypoints.track import Floats
from signserve.practice.alignment import FRAMES, align
from signserve.practice.animation import at_frames, with_arms_down
from signserve.practice.references import Reference
from signserve.practice.traits import measure
from signserve_training.data.hands.corpus import NUMBER_PARTS, OTHER_THUMB, PALM_IN, Hands, Recording
from signserve_training.data.hands.kinematics import to_points
from signserve_training.export.averaging import USUAL_SHOULDERS, average_sign, mean_hand
from signserve_training.export.vlt.number_references import NUMBER_MS, NUMBERS, number_movement, usual_shapes
from signserve_training.grouping import grouped

_MIN_PEOPLE = 2
_MAX_GROUPS = 3  # of those who make it most alike
_TAKES_COMPARED = 10  # of each person
_TAKES_AVERAGED = 2
_SIDEWAYS = "GHPQ"  # a right hand points across the body, though its thumb does not show its side
_HOLD_MS = 900.0
# In shoulder widths. The hand is nearer the camera than the body is, which also makes it easier to read.
_PALM = 0.36
_WRIST = np.array([-0.62, 0.3], np.float32)
_ELBOW = np.array([-0.72, 0.9], np.float32)


def fit_references(hands: Hands, glosses: Sequence[str]) -> dict[int, Reference]:
    """By their places in `glosses`. A character that a single person made has none, and then no number has one."""
    found = {
        each: _drawn(hands.moving[each]) if each in hands.moving else _held(hands, each)
        for each in glosses
        if each not in NUMBERS
    }
    if hands.has_numbers and len(parts := list(filter(None, map(found.get, NUMBER_PARTS)))) == len(NUMBER_PARTS):
        shape, signers = usual_shapes(hands), min(part.signers for part in parts)
        for number in NUMBERS:
            skeletons = _on_a_body(number_movement(number, shape))
            found[number] = Reference.of(skeletons, NUMBER_MS, signers, [measure(skeletons)])
    return {place: reference for place, each in enumerate(glosses) if (reference := found.get(each))}


def _held(hands: Hands, character: str) -> Reference | None:
    names = [name for name in hands.poses[character] if name not in (OTHER_THUMB, PALM_IN)]
    shapes = np.array([_mean_shape(hands.poses[character][name], character) for name in names])
    shapes -= shapes[:, [WRIST]]
    apart = np.abs(shapes[:, None] - shapes).mean(-1)
    alike = np.argsort(apart[apart.sum(1).argmin()])[:_MAX_GROUPS]
    if (signers := sum(hands.people.get(names[each], 1) for each in alike)) < _MIN_PEOPLE:
        return None
    skeletons = _on_a_body(as_skeletons(mean_hand(shapes[alike]))[None].repeat(FRAMES, 0))
    return Reference.of(skeletons, _HOLD_MS, signers, [measure(skeletons)])


def _mean_shape(poses: Floats, character: str) -> Points:
    hands = as_points(to_points(poses)[..., :2])
    if character in _SIDEWAYS:
        hands = np.where(hands[:, [INDEX_MCP]].real < 0, -hands.conj(), hands)
    return mean_hand(hands)


def _drawn(recordings: Sequence[Recording]) -> Reference | None:
    by_signer = grouped(recordings, lambda recording: recording.signer)
    if len(by_signer) < _MIN_PEOPLE:
        return None
    takes = []
    for own in by_signer.values():
        takes += _most_typical(list(map(_performed, own[:: len(own) // _TAKES_COMPARED + 1])))[:_TAKES_AVERAGED]
    skeletons = average_sign(takes, _most_typical(takes)[0])
    duration_ms = float(np.median([1000 * len(recording.poses) / recording.fps for recording in recordings]))
    return Reference.of(skeletons, duration_ms, len(by_signer), list(map(measure, takes)))


def _most_typical(takes: Sequence[Floats]) -> list[Floats]:
    """In that order."""
    return sorted(takes, key=lambda take: sum(align(take, other)[1] for other in takes))


def _performed(recording: Recording) -> Floats:
    hand = to_points(recording.poses)[..., :2] + (recording.path - recording.path.mean(0))[:, None]
    return _on_a_body(at_frames(hand, np.linspace(0, len(hand) - 1, FRAMES)))


def _on_a_body(hand: Floats) -> Floats:
    """(frames, 21, 2) in palms, as (frames, 52, 2)."""
    skeletons = with_arms_down(np.zeros((len(hand), BODY.stop, 2), np.float32))
    skeletons[:, EYES.start : MOUTH.stop] = USUAL_FACE
    skeletons[:, SHOULDERS] = USUAL_SHOULDERS
    skeletons[:, RIGHT_HAND] = _WRIST + _PALM * hand
    skeletons[:, ELBOWS.stop - 1] = _ELBOW
    skeletons[:, WRISTS.stop - 1] = skeletons[:, RIGHT_HAND.start + WRIST]
    return skeletons
