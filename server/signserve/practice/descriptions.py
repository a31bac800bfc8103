"""How a sign is made, in a sentence, from what can be measured of it."""

import numpy as np

from signserve.keypoints.skeleton import KNUCKLES
from signserve.keypoints.track import Floats
from signserve.practice.traits import CORE, measure

# In shoulder widths.
_LEVELS = (
    (-0.85, "the forehead"),
    (-0.55, "the face"),
    (-0.35, "the chin"),
    (-0.1, "the shoulders"),
    (0.6, "the chest"),
)
_TRAVEL = 0.25
_TO_AND_FRO = 0.35


def level_of(top: float) -> str:
    return next((name for below, name in _LEVELS if top < below), "the waist")


def measured_description(skeletons: Floats) -> str:
    """Of a right-handed sign's (FRAMES, 52, 2). It says nothing of the fingers, which the tracker places worst."""
    is_paired = np.isfinite(skeletons[CORE, KNUCKLES[0], 0]).mean() > 0.3
    top = measure(skeletons).top
    parts = ["Both hands" if is_paired else "One hand"]
    parts += [f"reaching about as high as {level_of(top)}"] if np.isfinite(top) else []
    parts += [f"moving {way}"] if (way := _way(skeletons)) else []
    return f"{', '.join(parts)}."


def _way(skeletons: Floats) -> str | None:
    path = skeletons[CORE, KNUCKLES[1]]
    if len(path := path[np.isfinite(path[:, 0])]) < 2:
        return None
    net, total = path[-1] - path[0], np.abs(np.diff(path, axis=0)).sum(0)
    if (np.abs(net) > np.maximum(_TRAVEL, 0.7 * total)).any():
        return ("down" if net[1] > 0 else "up") if abs(net[1]) > abs(net[0]) else "sideways"
    across, upright = total - np.abs(net)
    if max(across, upright) > max(_TO_AND_FRO, 2 * min(across, upright)):
        return "from side to side" if across > upright else "up and down"
    return None
