"""Georgia Tech's CopyCat sentences: `clips.csv`, and two hands a frame in `keypoints.parquet`."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from pyarrow import parquet

from signserve.keypoints import landmarks
from signserve.keypoints.track import PARTS, POINTS, Floats, Track
from signserve_training.data.dataset import Clip
from signserve_training.data.readers.label_table import read_sentence_table

# CopyCat records no body, rate or picture shape. These fit its hands' sizes and places.
_FPS = 30
_SIZE = (1920, 1080)
_SHOULDERS = [(0.57, 0.42), (0.38, 0.42)]


def read_copycat(folder: Path, encoding: str | None) -> list[Clip]:
    table = parquet.read_table(folder / "keypoints.parquet")
    columns = [f"{axis}_hand_{slot}_{n}" for slot in "ab" for n in range(21) for axis in "xy"]
    hands = np.stack([table[name].to_numpy() for name in columns], 1).astype(np.float32).reshape(-1, 2, 21, 2) / 1000
    names, starts, counts = np.unique(table["clip"].to_numpy().astype(str), return_index=True, return_counts=True)
    found = {name: hands[start : start + count] for name, start, count in zip(names, starts, counts, strict=True)}
    clips = read_sentence_table(folder / "clips.csv", encoding)
    return [replace(clip, source=partial(_track, found[clip.name])) for clip in clips]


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
