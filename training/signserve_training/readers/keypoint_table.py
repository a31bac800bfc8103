"""Ready-made keypoints: a folder with `clips.csv`, `keypoints.parquet` and perhaps `videos/`."""

import csv
import io
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from signserve.keypoints.track import PARTS, POINTS, Floats, Track
from signserve_training.core.dataset import Clip, DataSet, Excerpt, Split
from signserve_training.readers.csv_table import read_text

_SUBSETS = (100, 300, 1000)
_NON_SIGNS = ("idle", "talking")  # of the column `kind`. Any other but `word` and `letter` is left out.


def read_keypoint_folder(folder: Path, split_column: str, encoding: str | None) -> DataSet:
    rows = list(csv.DictReader(io.StringIO(read_text(folder / "clips.csv", encoding), newline="")))
    table = cache(partial(read_keypoint_table, folder / "keypoints.parquet"))

    def track(name: str, fps: float, aspect: float) -> Track:
        frames, xy = table()[name]
        points = np.concatenate([xy, np.full_like(xy, np.nan)], -1)
        return Track(frames * 1000 / fps, points, round(aspect * 1000), 1000)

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
    letters = [clip(row) for row in rows if row.get("kind") == "letter"]
    return DataSet(list(map(clip, words)), glosses, subsets, non_signs, letters)


def read_keypoint_table(path: Path) -> dict[str, tuple[Floats, Floats]]:
    """Each clip's frame numbers and (frames, 75, 2) points, from columns such as `x_left_hand_8` in thousandths."""
    table = parquet.read_table(path)
    table = table.set_column(table.column_names.index("clip"), "clip", table["clip"].cast(pa.string()))
    table = table.sort_by([("clip", "ascending"), ("frame", "ascending")])
    points = np.full((POINTS, 2, len(table)), np.nan, np.float32)
    for column in table.column_names:
        if column[:2] in ("x_", "y_"):
            part, number = column[2:].rsplit("_", 1)
            points[PARTS[part].start + int(number), "xy".index(column[0])] = table[column].to_numpy() / 1000
    names = table["clip"].to_numpy()
    frames = table["frame"].to_numpy().astype(np.float64)
    edges = [0, *(np.flatnonzero(names[1:] != names[:-1]) + 1), len(names)]
    return {names[a]: (frames[a:b], points[..., a:b].transpose(2, 0, 1)) for a, b in pairwise(edges)}
