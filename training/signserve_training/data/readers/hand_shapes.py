"""Still hands: a `shapes.parquet` with a row for each, and points in columns such as `x_hand_8`, in thousandths."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import parquet

from signserve.errors import SignserveError
from signserve.keypoints.track import Floats
from signserve.recognition.alphabet import CHARACTERS
from signserve_training.data.dataset import split_of

SHAPES = "shapes.parquet"
_LABELS = ("source", "signer", "letter", "signer_split")
_POINTS = [f"{axis}_hand_{point}" for point in range(21) for axis in "xyz"]


@dataclass(frozen=True)
class HandShapes:
    """`points` is (hands, 21, 3), with one unit on every axis. z is NaN where the source has none."""

    points: Floats
    sources: NDArray[np.str_]
    signers: NDArray[np.str_]
    characters: NDArray[np.str_]
    splits: NDArray[np.str_]

    def where(self, kept: NDArray[np.bool_] | NDArray[np.intp]) -> "HandShapes":
        return HandShapes(*(column[kept] for column in vars(self).values()))


def read_hand_shapes(folder: Path) -> HandShapes:
    path = folder / SHAPES
    try:
        table = parquet.read_table(path)
        if missing := [name for name in (*_LABELS, "aspect", *_POINTS) if name not in table.column_names]:
            raise SignserveError("bad_table", f"{path} has no column `{missing[0]}`.")
        points = np.stack([table[name].cast(pa.float32()).to_numpy() for name in _POINTS], 1).reshape(-1, 21, 3)
        points[..., [0, 2]] *= table["aspect"].cast(pa.float32()).to_numpy()[:, None, None]
        sources, signers, characters, splits = (
            np.char.strip(np.array(table[name].cast(pa.string()).fill_null("").to_pylist(), str)) for name in _LABELS
        )
    except (OSError, pa.ArrowException) as error:
        raise SignserveError("bad_table", f"{path} cannot be read as a table of hand shapes: {error}") from error
    splits = np.array([split_of(text, str(path)) or "train" for text in splits.tolist()], str)
    shapes = HandShapes(points / 1000, sources, signers, np.char.upper(characters), splits)
    if unknown := sorted(set(shapes.characters.tolist()) - set(CHARACTERS)):
        raise SignserveError("bad_table", f"{path} has the letter {unknown[0]!r}; write A to Z or 0 to 9.")
    flat = shapes.points[..., :2]
    return shapes.where(np.isfinite(flat).all((1, 2)) & (np.ptp(flat, axis=1) > 0).all(1))
