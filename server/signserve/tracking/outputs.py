"""What the detectors' and the pose network's raw outputs mean."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from signserve.keypoints.track import Floats
from signserve.tracking.crops import Crop, body_crop, crop_from_palm

SIZES = {"person": 224, "pose": 256, "hand_finder": 256, "hand": 224, "hand_full": 224, "palm": 192}
REPEAT_EDGE = {"pose", "hand", "hand_full"}  # the others are shown black beyond the picture

POSE_POINTS = 39
HEATMAP_CELLS = 64  # across the pose network's crop
HEAT_WINDOW = np.arange(-3, 4)  # the cells about a point that refine it, across and down


def _anchors(network: str, grids: tuple[tuple[int, int], ...]) -> Floats:
    """`grids` has each layer's cells a side, and its anchors a cell."""
    return np.concatenate(
        [
            np.repeat((np.mgrid[:cells, :cells][::-1].reshape(2, -1).T + 0.5) * SIZES[network] / cells, each, axis=0)
            for cells, each in grids
        ]
    )


_PERSON_ANCHORS = _anchors("person", ((28, 2), (14, 2), (7, 6)))
_PALM_ANCHORS = _anchors("palm", ((24, 2), (12, 6)))
_MIN_FACE_SCORE = 0.5
_MIN_PALM_SCORE = 0.35  # under MediaPipe's 0.5, since the hand network has the last word


def _sigmoid(logits: Floats) -> Floats:
    result: Floats = 1 / (1 + np.exp(-np.clip(logits, -30, 30)))
    return result


@dataclass(frozen=True)
class Face:
    centre: Floats
    body: Crop


def _detections(boxes: Floats, logits: Floats, anchors: Floats, min_score: float) -> Iterator[Floats]:
    """From the largest down, each averaged with those that overlap it: (n, 2) of its centre, size and points."""
    scores = _sigmoid(logits[:, 0])
    found = np.flatnonzero(scores > min_score)
    rows = boxes[found].reshape(len(found), boxes.shape[1] // 2, 2) + anchors[found, None]
    rows[:, 1] = boxes[found, 2:4]
    scores = scores[found]
    while len(rows):
        best = np.argmax(rows[:, 1, 0] * scores)
        overlapping = np.hypot(*(rows[:, 0] - rows[best, 0]).T) <= abs(rows[best, 1, 0]) / 2
        overlapping[best] = True
        yield np.average(rows, 0, scores * overlapping)
        rows, scores = rows[~overlapping], scores[~overlapping]


def detected_faces(boxes: Floats, logits: Floats, shown: Crop) -> list[Face]:
    """Those that the detector is sure of, the largest first."""
    found = _detections(boxes, logits, _PERSON_ANCHORS, _MIN_FACE_SCORE)
    faces = (shown.to_picture(each, SIZES["person"]) for each in found)
    return [Face(centre, body_crop(hips, crown)) for centre, _, hips, crown, *_ in faces]


def nearest_palm(boxes: Floats, logits: Floats, shown: Crop) -> Crop | None:
    """The hand crop of the largest palm."""
    palm = next(_detections(boxes, logits, _PALM_ANCHORS, _MIN_PALM_SCORE), None)
    if palm is None:
        return None
    centre, wrist, knuckle = shown.to_picture(palm[[0, 2, 4]], SIZES["palm"])
    return crop_from_palm(centre, float(palm[1].max()) * shown.side / SIZES["palm"], knuckle - wrist)


def pose_points(raw: Floats, windows: Floats, shown: Crop) -> Floats:
    """(39, 4) of x, y and z in picture pixels, and visibility.

    `windows` is (39, 7, 7): each point's heatmap about the cell that it is in. Sure points are refined by it.
    """
    points = raw.reshape(POSE_POINTS, 5)[:, :4].copy()
    cells = HEATMAP_CELLS
    cell = np.floor(points[:, :2] * cells / SIZES["pose"]).astype(int)
    xs, ys = cell[:, 0, None, None] + HEAT_WINDOW, cell[:, 1, None, None] + HEAT_WINDOW[:, None]
    inside = (xs >= 0) & (xs < cells) & (ys >= 0) & (ys < cells)
    heat = _sigmoid(windows) * inside
    sure = heat.max((1, 2)) >= 0.5
    for axis, places in enumerate((xs, ys)):
        points[sure, axis] = (heat * places).sum((1, 2))[sure] / heat.sum((1, 2))[sure] * SIZES["pose"] / cells
    points[:, 3] = _sigmoid(points[:, 3])
    return shown.to_picture(points, SIZES["pose"])
