"""Data sets of sentences: PHOENIX-2014 and 2014T as distributed, CopyCat, and a plain table."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from pyarrow import parquet

from signserve.errors import SignserveError
from signserve.keypoints.track import PARTS, POINTS, Floats, Track
from signserve_training.datasets.clips import Clip, Excerpt
from signserve_training.datasets.labels import FILE, GLOSS, SIGNER, Finder, split_of
from signserve_training.datasets.table import decode_text, read_table

_SENTENCE = ("glosses", "sentence", "annotation", *GLOSS)
# CopyCat records no body, rate or picture shape. These fit its hands' sizes and places.
_COPYCAT_FPS, _COPYCAT_SIZE, _COPYCAT_SHOULDERS = 30, (1920, 1080), [(0.57, 0.42), (0.38, 0.42)]


def read_sentences(path: Path) -> list[Clip]:
    """A clip's `gloss` is its whole sentence, with spaces between the glosses."""
    tables = [
        table for table in sorted(path.rglob("*.corpus.csv")) if "SI5" not in table.name and "complex" not in table.name
    ]
    if tables:
        clips = [clip for table in tables for clip in _read_phoenix(table, path)]
    elif (path / "keypoints.parquet").is_file():
        clips = _read_copycat(path)
    else:
        table = path / "labels.csv" if path.is_dir() else path
        find = Finder(table.parent)
        clips = [replace(clip, source=Excerpt(find(clip.name, table.name))) for clip in _read_table(table)]
    if not clips:
        message = (
            f"Found no sentences in {path}. Name a PHOENIX folder, or a table with the columns `file` and `glosses`."
        )
        raise SignserveError("unknown_data", message)
    return clips


def _read_table(path: Path) -> list[Clip]:
    rows = read_table(path, lambda names: bool(names & {*FILE} and names & {*_SENTENCE}))
    return [
        Clip(
            name=row.first(*FILE),
            gloss=row.first(*_SENTENCE),
            source=Excerpt(path),
            signer=row.first(*SIGNER) or None,
            split=split_of(row.first("split", "signersplit"), row.place),
        )
        for row in rows
    ]


def _read_phoenix(table: Path, root: Path) -> list[Clip]:
    """Rows are id|folder|signer|glosses, or in 2014T name|video|start|end|speaker|glosses|translation."""
    split = table.name.split(".")[-3]
    root = table.parents[2] if table.parent.name == "manual" else root
    clips = []
    for number, line in enumerate(decode_text(table.read_bytes()).splitlines(), 1):
        cells = line.split("|")
        if not line.strip() or cells[0] in ("id", "name"):
            continue
        if len(cells) not in (4, 7):
            raise SignserveError(
                "bad_table", f"{table.name}, line {number}: expected 4 or 7 cells, found {len(cells)}."
            )
        signer, glosses = cells[2:4] if len(cells) == 4 else cells[4:6]
        frames = root / "features" / "fullFrame-210x260px" / split / cells[0]
        source = frames if frames.is_dir() else root / "videos" / split / f"{cells[0]}.mp4"
        clips.append(Clip(cells[0], glosses, Excerpt(source), signer, split_of(split, table.name)))
    return clips


def _read_copycat(folder: Path) -> list[Clip]:
    table = parquet.read_table(folder / "keypoints.parquet")
    columns = [f"{axis}_hand_{slot}_{n}" for slot in "ab" for n in range(21) for axis in "xy"]
    hands = np.stack([table[name].to_numpy() for name in columns], 1).astype(np.float32).reshape(-1, 2, 21, 2) / 1000
    names, starts, counts = np.unique(table["clip"].to_numpy().astype(str), return_index=True, return_counts=True)
    found = {name: hands[start : start + count] for name, start, count in zip(names, starts, counts, strict=True)}
    return [
        replace(clip, source=partial(_copycat_track, found[clip.name])) for clip in _read_table(folder / "clips.csv")
    ]


def _copycat_track(slots: Floats) -> Track:
    """The two slots are in no order. The hand farther left in the picture, or the only one, is taken as the right."""
    order = np.argsort(slots[..., 0].mean(-1), axis=1)
    right, left = np.take_along_axis(slots, order[..., None, None], 1).transpose(1, 0, 2, 3)
    left[np.abs(left - right).mean((1, 2)) < 0.01] = np.nan
    points = np.full((len(slots), POINTS, 4), np.nan, np.float32)
    points[:, PARTS["right_hand"], :2], points[:, PARTS["left_hand"], :2], points[:, 11:13, :2] = (
        right,
        left,
        _COPYCAT_SHOULDERS,
    )
    return Track(np.arange(len(slots)) * 1000 / _COPYCAT_FPS, points, *_COPYCAT_SIZE)
