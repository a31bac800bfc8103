"""A reference as keypoints that are fit to draw: steady, and with the order of each hand's parts in depth."""

from dataclasses import replace

import numpy as np

from signserve.keypoints.landmarks import FINGERTIPS, INDEX_MCP, LITTLE_MCP, PALM, WRIST
from signserve.keypoints.skeleton import BODY, KNUCKLES, as_points, as_skeletons
from signserve.keypoints.track import PARTS, Floats, Track
from signserve.practice.alignment import palms_and_shapes
from signserve.practice.animation import performed, with_arms_down
from signserve.practice.references import Reference
from signserve.practice.repairs import with_other_arm

_FEW_SIGNERS = 0.25
_MOST_FRAMES = 0.75
_LAYER = 0.002  # of the picture's width
# How far each point lies in front of the palm, in layers. Each finger overlaps the next, from the thumb's side.
_FINGERS = [0, 4.3, 5.3, 6.3, 0, 4.2, 5.2, 6.2, 0, 4.1, 5.1, 6.1, 0, 4, 5, 6]
_THUMB_OVER, _THUMB_UNDER = [0, 0, 6, 7, 8], [0, 0, 1, 2, 8]


def figure_of(reference: Reference, thumb_under: int = 0) -> Track:
    """The thumb goes under `thumb_under` fingers and peeps out after them. A tracker only guesses where it is then."""
    track = performed(steadied(reference), reference.duration_ms)
    layers = np.array([*(_THUMB_UNDER if thumb_under else _THUMB_OVER), *_FINGERS], np.float32)
    points = track.points.copy()
    if thumb_under:
        right = points[:, PARTS["right_hand"], :2]
        knuckles = np.array(PALM[thumb_under : thumb_under + 2])
        right[:, FINGERTIPS[0]] = right[:, knuckles + 1].mean(1)
    for part, side in (("left_hand", 1), ("right_hand", -1)):
        hand = as_points(points[:, PARTS[part], :2])
        turn = ((hand[:, INDEX_MCP] - hand[:, WRIST]).conj() * (hand[:, LITTLE_MCP] - hand[:, WRIST])).imag
        around = np.convolve(np.nan_to_num(turn), np.ones(5), "same")  # a hand that is edge on must not flutter
        towards_camera = np.where(np.isnan(turn), np.nan, np.where(side * around >= 0, 1, -1))
        points[:, PARTS[part], 2] = -_LAYER * towards_camera[:, None] * layers
    return replace(track, points=points)


def steadied(reference: Reference) -> Floats:
    """Without a second hand that the tracker only imagined for a while, or a hand that swells for one frame."""
    skeletons = reference.skeletons.copy()
    if reference.usual.other_hand < _FEW_SIGNERS and np.isfinite(skeletons[:, KNUCKLES[0], 0]).mean() < _MOST_FRAMES:
        skeletons = with_other_arm(skeletons, with_arms_down(skeletons))
    palms, sizes, shapes = palms_and_shapes(skeletons)
    middles = np.median([sizes[:-2], sizes[1:-1], sizes[2:]], 0)
    sizes[1:-1] = np.where(np.isnan(middles), sizes[1:-1], middles)
    hands = as_skeletons(palms[..., None] + sizes[..., None] * shapes)
    skeletons[:, : BODY.start] = hands.reshape(len(skeletons), -1, 2)
    return skeletons
