"""Ready-made keypoints: a folder with `clips.csv`, `keypoints.parquet` and perhaps `videos/`."""

import csv
import io
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from signserve.errors import SignserveError
from signserve.keypoints.track import PARTS, POINTS, Floats, Track
from signserve_training.data.dataset import Clip, DataSet, Excerpt, Split
from signserve_training.data.readers.csv_table import read_text
from signserve_training.data.spool import Spool

_ROWS_A_BATCH = 8192
_SUBSETS = (100, 300, 1000)
_NON_SIGNS = (
    "idle",
    "talking",
)  # of the column `kind`. A kind that is not known is left out.


def read_keypoint_folder(folder: Path, split_column: str, encoding: str | None) -> DataSet:
    rows = list(csv.DictReader(io.StringIO(read_text(folder / "clips.csv", encoding), newline="")))
    table = cache(partial(KeypointTable, folder / "keypoints.parquet"))

    def track(name: str, fps: float, aspect: float) -> Track:
        return table().track(name, fps, aspect)

    def clip(row: dict[str, str]) -> Clip:
        video = folder / "videos" / f"{row['clip']}.mp4"
        return Clip(
            name=row["clip"],
            gloss=row["gloss"],
            source=partial(track, row["clip"], float(row["fps"]), float(row["aspect"])),
            signer=row["signer"],
            split=cast(Split, row[split_column]),
            variant=row.get("variant", "0"),
            duplicate_group=row.get("duplicate_group", ""),
            video=Excerpt(video) if video.exists() else None,
        )

    words = [row for row in rows if row.get("kind", "word") == "word"]
    glosses = list(dict.fromkeys(row["gloss"] for row in sorted(words, key=lambda row: int(row.get("gloss_rank", 0)))))
    subsets = {f"wlasl{size}": glosses[:size] for size in _SUBSETS if size < len(glosses) and "gloss_rank" in rows[0]}
    non_signs = [clip(row) for row in rows if row.get("kind") in _NON_SIGNS]
    letters, numbers, signing = (
        [clip(row) for row in rows if row.get("kind") == kind] for kind in ("letter", "number", "signing")
    )
    return DataSet(list(map(clip, words)), glosses, subsets, non_signs, letters, numbers, signing=signing)


class KeypointTable:
    """Clips' rows, in any order, with columns such as `x_left_hand_8` in thousandths. They wait on disk."""

    def __init__(self, path: Path) -> None:
        spool = Spool()
        table = parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16)
        columns = [name for name in table.schema_arrow.names if name[:2] in ("x_", "y_")]
        named = [column[2:].rsplit("_", 1) for column in columns]
        self._points = [PARTS[part].start + int(number) for part, number in named]
        self._axes = ["xy".index(column[0]) for column in columns]
        self._pieces: dict[str, list[Callable[[], Floats]]] = {}
        for batch in table.iter_batches(_ROWS_A_BATCH, columns=["clip", "frame", *columns]):
            values = np.array([each.to_numpy(zero_copy_only=False) for each in batch.columns[1:]], np.float32).T
            names = batch["clip"].cast(pa.string()).dictionary_encode()
            numbers = names.indices.to_numpy()
            rows = np.split(values[numbers.argsort(kind="stable")], np.bincount(numbers).cumsum()[:-1])
            for name, piece in zip(names.dictionary.to_pylist(), rows, strict=True):
                self._pieces.setdefault(name, []).append(spool.keep(piece))

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._pieces))

    def track(self, name: str, fps: float, aspect: float) -> Track:
        if name not in self._pieces:
            raise SignserveError("unreadable", "It has no rows in keypoints.parquet.")
        rows = np.concatenate([read() for read in self._pieces[name]])
        rows = rows[rows[:, 0].argsort(kind="stable")].astype(np.float64)
        points = np.full((len(rows), POINTS, 4), np.nan, np.float32)
        points[:, self._points, self._axes] = rows[:, 1:] / 1000
        return Track(rows[:, 0] * 1000 / fps, points, round(aspect * 1000), 1000)
