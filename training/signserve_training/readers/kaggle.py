"""The layout of Kaggle's isolated ASL set: `train.csv`, and a Parquet file of MediaPipe landmarks for each clip."""

from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from signserve.errors import SignserveError
from signserve.keypoints.track import PARTS, POINTS, Track
from signserve_training.core.dataset import Clip, DataSet
from signserve_training.readers.csv_table import Row

# The files record neither; the clips come from phones held upright.
_FPS = 30
_ASPECT = 3 / 4


def is_kaggle(headings: set[str]) -> bool:
    return {"path", "participantid", "sequenceid", "sign"} <= headings


def read_kaggle(rows: list[Row], folder: Path, fps: float | None, aspect: float | None) -> DataSet:
    def clip(path: str, sign: str, signer: str) -> Clip:
        return Clip(path, sign, partial(_track, folder / path, fps or _FPS, aspect or _ASPECT), signer)

    return DataSet.of([clip(row.cells["path"], row.cells["sign"], row.cells["participantid"]) for row in rows])


def _track(path: Path, fps: float, aspect: float) -> Track:
    try:
        table = parquet.read_table(path, columns=["frame", "type", "landmark_index", "x", "y", "z"])
        frames, rows = np.unique(table["frame"].to_numpy(), return_inverse=True)
        kinds = table["type"].cast(pa.string()).to_numpy()
        numbers = table["landmark_index"].to_numpy()
        xyz = np.stack([table[axis].to_numpy() for axis in "xyz"], -1)
        points = np.full((len(frames), POINTS, 4), np.nan, np.float32)
        for part, span in PARTS.items():
            points[:, span][rows[kinds == part], numbers[kinds == part], :3] = xyz[kinds == part]
    except (pa.ArrowException, IndexError) as error:
        raise SignserveError("bad_keypoints", "It is not a whole Parquet file of landmarks.") from error
    return Track(frames * 1000.0 / fps, points, round(1000 * aspect), 1000)
