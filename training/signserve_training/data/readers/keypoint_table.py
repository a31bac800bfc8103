"""Ready-made keypoints: a folder with `clips.csv`, `keypoints.parquet` and perhaps `videos/`."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from signserve.errors import SignserveError
from signserve.keypoints.track import PARTS, POINTS, Floats, Track
from signserve.tables import heading_key
from signserve_training.data.dataset import Clip, DataSet, Excerpt, Reading, split_of
from signserve_training.data.readers.csv_table import Row, read_table
from signserve_training.data.spool import Spool

_ROWS_A_BATCH = 8192
_SUBSETS = (100, 300, 1000)
_NON_SIGNS = ("idle", "talking")
_KINDS = ("word", "letter", "number", "signing", *_NON_SIGNS)
_NEEDED = ("clip", "gloss", "signer", "fps", "aspect")
_OPTIONAL = ("kind", "variant", "duplicategroup", "glossrank")


def read_keypoint_folder(folder: Path, split_column: str, encoding: str | None) -> DataSet:
    split = heading_key(split_column)
    listing = read_table(folder / "clips.csv", {*_NEEDED, split}.issubset, encoding)
    if not listing.headings:
        needed = ", ".join([*_NEEDED, split_column])
        raise SignserveError("bad_table", f"{folder / 'clips.csv'} needs the columns {needed}.")
    table = cache(partial(KeypointTable, folder / "keypoints.parquet"))

    def track(name: str, fps: float, aspect: float) -> Track:
        return table().track(name, fps, aspect)

    def clip(row: Row) -> Clip:
        cells = row.cells
        video = folder / "videos" / f"{cells['clip']}.mp4"
        return Clip(
            name=cells["clip"],
            gloss=cells["gloss"],
            source=partial(track, cells["clip"], _number(row, "fps"), _number(row, "aspect")),
            signer=cells["signer"],
            split=split_of(cells[split], row.place),
            variant=cells.get("variant", "0"),
            duplicate_group=cells.get("duplicategroup", ""),
            video=Excerpt(video) if video.exists() else None,
        )

    def rows(*kinds: str) -> list[Row]:
        return [row for row in listing.rows if row.cells.get("kind", "word") in kinds]

    reading = Reading("a keypoint table, clips.csv and keypoints.parquet")
    for role, key in (("gloss", "gloss"), ("signer", "signer"), ("split", split)):
        reading.use(role, f"the column {listing.headings[key]!r}")
    unused = (heading for key, heading in listing.headings.items() if key not in (*_NEEDED, *_OPTIONAL, split))
    reading.unused = [f"the column {heading!r}" for heading in unused]
    unknown = (row for row in listing.rows if row.cells.get("kind", "word") not in _KINDS)
    reading.skipped = [(row.place, f"Its kind is none of {', '.join(_KINDS)}.") for row in unknown]
    is_ranked = "glossrank" in listing.headings
    words = sorted(rows("word"), key=lambda row: _number(row, "glossrank") if is_ranked else 0)
    glosses = list(dict.fromkeys(row.cells["gloss"] for row in words))
    subsets = {f"wlasl{size}": glosses[:size] for size in _SUBSETS if size < len(glosses) and is_ranked}
    clips, letters, numbers, signing = (list(map(clip, rows(kind))) for kind in ("word", "letter", "number", "signing"))
    non_signs = list(map(clip, rows(*_NON_SIGNS)))
    return DataSet(clips, glosses, subsets, non_signs, letters, numbers, signing=signing, reading=reading)


def _number(row: Row, key: str) -> float:
    if not re.fullmatch(r"\d*[.,]?\d+", text := row.cells[key]):
        raise SignserveError("bad_table", f"{row.place}: {text!r} is no number, as its {key} must be.")
    return float(text.replace(",", "."))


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
