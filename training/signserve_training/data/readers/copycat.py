"""Georgia Tech's CopyCat sentences: `clips.csv`, and two hands a frame in `keypoints.parquet`."""

from functools import partial
from pathlib import Path

import numpy as np
from pyarrow import parquet

from signserve.errors import SignserveError
from signserve.keypoints import landmarks
from signserve.keypoints.track import PARTS, POINTS, Floats, Track
from signserve_training.data.dataset import Clip, DataSet, Reading, split_of
from signserve_training.data.readers.csv_table import read_table

# CopyCat records no body, rate or picture shape. These fit its hands' sizes and places.
_FPS = 30
_SIZE = (1920, 1080)
_SHOULDERS = [(0.57, 0.42), (0.38, 0.42)]


def read_copycat(folder: Path, encoding: str | None) -> DataSet:
    table = parquet.read_table(folder / "keypoints.parquet")
    columns = [f"{axis}_hand_{slot}_{n}" for slot in "ab" for n in range(21) for axis in "xy"]
    if not set(columns).issubset(table.column_names):
        raise SignserveError("bad_table", f"{folder} has no sentences: its keypoints are not in CopyCat's layout.")
    hands = np.stack([table[name].to_numpy() for name in columns], 1).astype(np.float32).reshape(-1, 2, 21, 2) / 1000
    names, starts, counts = np.unique(table["clip"].to_numpy().astype(str), return_index=True, return_counts=True)
    found = {name: hands[start : start + count] for name, start, count in zip(names, starts, counts, strict=True)}
    reading = Reading("CopyCat's keypoint table")
    clips = []
    for row in read_table(folder / "clips.csv", {"clip", "glosses"}.issubset, encoding).rows:
        if (name := row.cells["clip"]) not in found:
            reading.skipped.append((name, "It has no rows in keypoints.parquet."))
            continue
        split = split_of(row.first("split", "signersplit"), row.place)
        clips.append(Clip(name, row.cells["glosses"], partial(_track, found[name]), row.first("signer") or None, split))
    return DataSet.of(clips, reading)


def _track(slots: Floats) -> Track:
    """The two slots are in no order. The hand farther left in the picture, or the only one, is taken as the right."""
    order = np.argsort(slots[..., 0].mean(-1), axis=1)
    right, left = np.take_along_axis(slots, order[..., None, None], 1).transpose(1, 0, 2, 3)
    left[np.abs(left - right).mean((1, 2)) < 0.01] = np.nan
    points = np.full((len(slots), POINTS, 4), np.nan, np.float32)
    points[:, PARTS["right_hand"], :2] = right
    points[:, PARTS["left_hand"], :2] = left
    points[:, landmarks.SHOULDERS, :2] = _SHOULDERS
    return Track(np.arange(len(slots)) * 1000 / _FPS, points, *_SIZE)
