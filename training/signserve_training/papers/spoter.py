"""SPOTER's CSV, which the Siformer paper trains on: a row a clip, and a list of values for each joint and axis."""

import json
import re
from functools import partial
from pathlib import Path

import numpy as np

from signserve.errors import SignserveError
from signserve.keypoints.track import PARTS, POINTS, Track
from signserve_training.data.dataset import SPLIT_NAMES, Clip, Split
from signserve_training.data.readers.csv_table import Row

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


def read_spoter(rows: list[Row], fps: float | None, aspect: float | None, split: Split | None = None) -> list[Clip]:
    return [Clip(row.place, row.cells["labels"], partial(_track, row, fps, aspect), split=split) for row in rows]


def split_files(folder: Path) -> dict[Path, Split]:
    """Its tables whose names say their split, such as `WLASL100_train_25fps.csv`."""
    named = (
        (path, word)
        for path in sorted(folder.glob("*.[cC][sS][vV]"))
        for word in re.split("[^a-z]+", path.stem.lower())
    )
    return {path: SPLIT_NAMES[word] for path, word in named if word in SPLIT_NAMES and not path.name.startswith(".")}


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
