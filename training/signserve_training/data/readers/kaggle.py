"""The layout of Kaggle's isolated ASL set: `train.csv`, and a Parquet file of MediaPipe landmarks for each clip."""

from functools import partial
from pathlib import Path

import numpy as np

from signserve.keypoints.formats.table_file import read_table
from signserve.keypoints.track import Track
from signserve.runtime.steps import run_steps
from signserve_training.data.dataset import Clip, DataSet, Reading
from signserve_training.data.readers.csv_table import Table

# The files record neither; the clips come from phones held upright.
_FPS = 30
_ASPECT = 3 / 4


def is_kaggle(headings: set[str]) -> bool:
    return {"path", "participantid", "sequenceid", "sign"} <= headings


def read_kaggle(table: Table, fps: float | None, aspect: float | None) -> DataSet:
    track = partial(_track, table.path.parent, fps or _FPS, aspect or _ASPECT)
    listed = ((row.cells["path"], row.cells["sign"], row.cells["participantid"]) for row in table.rows)
    reading = Reading(f"Kaggle's isolated ASL set, at {fps or _FPS:g} frames a second")
    for role, heading in (("file", "path"), ("gloss", "sign"), ("signer", "participant_id")):
        reading.use(role, f"the column {heading!r}")
    return DataSet.of([Clip(path, sign, partial(track, path), signer) for path, sign, signer in listed], reading)


def _track(folder: Path, fps: float, aspect: float, name: str) -> Track:
    with (folder / name).open("rb") as file:
        frames, _, points = run_steps(read_table(file, is_parquet=True))
    order = np.argsort(frames)
    return Track(frames[order] * 1000 / fps, np.array(points)[order], round(1000 * aspect), 1000)
