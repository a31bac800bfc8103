"""What the pose networks' raw outputs mean."""

import numpy as np

from signserve.keypoints.track import Floats
from signserve.tracking.crops import Crop, body_crop

SIZES = {"person": 224, "pose": 256, "hand_finder": 256, "hand": 224, "hand_full": 224}
REPEAT_EDGE = {"pose", "hand", "hand_full"}  # the others are shown black beyond the picture

_ANCHORS = np.concatenate(
    [
        np.repeat((np.mgrid[:cells, :cells][::-1].reshape(2, -1).T + 0.5) * SIZES["person"] / cells, each, axis=0)
        for cells, each in ((28, 2), (14, 2), (7, 6))
    ]
)
_WINDOW = np.arange(-3, 4)


def _sigmoid(logits: Floats) -> Floats:
    result: Floats = 1 / (1 + np.exp(-np.clip(logits, -30, 30)))
    return result


def nearest_person(boxes: Floats, logits: Floats, shown: Crop) -> Crop | None:
    """The body crop of the largest face that the detector is sure of: the signer, not someone behind."""
    scores = _sigmoid(logits[:, 0])
    found = np.flatnonzero(scores > 0.5)
    if not len(found):
        return None
    faces = boxes[found, :2] + _ANCHORS[found]
    sizes = boxes[found, 2]
    scores = scores[found]
    best = np.argmax(sizes * scores)
    weights = scores * (np.hypot(*(faces - faces[best]).T) <= abs(sizes[best]) / 2)
    points = boxes[found, 4:8].reshape(-1, 2, 2) + _ANCHORS[found, None]
    hips, crown = shown.to_picture(np.average(points, 0, weights), SIZES["person"])
    return body_crop(hips, crown)


def pose_points(raw: Floats, heatmap: Floats, shown: Crop) -> Floats:
    """(39, 4) of x, y and z in picture pixels, and visibility. Sure points are refined by the heatmap."""
    points = raw.reshape(39, 5)[:, :4].copy()
    cells = len(heatmap)
    cell = np.floor(points[:, :2] * cells / SIZES["pose"]).astype(int)
    xs, ys = cell[:, 0, None, None] + _WINDOW, cell[:, 1, None, None] + _WINDOW[:, None]
    inside = (xs >= 0) & (xs < cells) & (ys >= 0) & (ys < cells)
    heat = _sigmoid(heatmap[ys % cells, xs % cells, np.arange(39)[:, None, None]]) * inside
    sure = heat.max((1, 2)) >= 0.5
    for axis, places in enumerate((xs, ys)):
        points[sure, axis] = (heat * places).sum((1, 2))[sure] / heat.sum((1, 2))[sure] * SIZES["pose"] / cells
    points[:, 3] = _sigmoid(points[:, 3])
    return shown.to_picture(points, SIZES["pose"])
