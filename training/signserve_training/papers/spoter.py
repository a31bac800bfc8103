"""SPOTER's CSV, which the Siformer paper trains on: a row a clip, and a list of values for each joint and axis."""

import json
from functools import partial

import numpy as np

from signserve.errors import SignserveError
from signserve.keypoints.track import PARTS, POINTS, Track
from signserve_training.data.dataset import Clip, DataSet, Reading, Split
from signserve_training.data.readers.csv_table import Row, Table

_FINGERS = [f + j for f in ("index", "middle", "ring", "little") for j in ("mcp", "pip", "dip", "tip")]
_HAND = ["wrist", "thumbcmc", "thumbmp", "thumbip", "thumbtip", *_FINGERS]
_BODY = {"eye": (2, 5), "ear": (7, 8), "shoulder": (11, 12), "elbow": (13, 14), "wrist": (15, 16)}
_JOINTS = {"nose": 0}
_JOINTS |= {side + joint: n for joint, pair in _BODY.items() for side, n in zip(("left", "right"), pair, strict=True)}
_JOINTS |= {
    joint + side: PARTS[f"{side}_hand"].start + n for side in ("left", "right") for n, joint in enumerate(_HAND)
}


def is_spoter(headings: set[str]) -> bool:
    return {"labels", "rightshoulderx", "indextiplefty"} <= headings


def read_spoter(tables: list[tuple[Table, Split | None]], fps: float | None, aspect: float | None) -> DataSet:
    clips = [
        Clip(row.place, row.cells["labels"], partial(_track, row, fps, aspect), split=split)
        for table, split in tables
        for row in table.rows
    ]
    layout = f"SPOTER's CSV, {', '.join(table.path.name for table, _ in tables)}"
    return DataSet.of(clips, Reading(layout, {"gloss": ["the column 'labels'"]}))


def _track(row: Row, fps: float | None, aspect: float | None) -> Track:
    try:
        joints = {
            n: np.array([json.loads(row.cells[joint + axis]) for axis in "xy"], np.float32).T
            for joint, n in _JOINTS.items()
            if joint + "x" in row.cells
        }
        points = np.full((len(joints[12]), POINTS, 4), np.nan, np.float32)
        for n, xy in joints.items():
            seen = xy.any(1)
            points[seen, n, 0] = xy[seen, 0]
            points[seen, n, 1] = 1 - xy[seen, 1]
        fps = fps or float(row.first("videofps") or 0) or 25
        aspect = aspect or float(row.first("videosizewidth") or 4) / float(row.first("videosizeheight") or 3)
    except (ValueError, KeyError, IndexError, ZeroDivisionError) as error:
        raise SignserveError("bad_table", "Each joint needs bracketed lists of numbers, all of one length.") from error
    return Track(np.arange(len(points)) * 1000 / fps, points, round(1000 * aspect), 1000)
