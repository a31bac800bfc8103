"""How a model's training signers make each sign: what `/demonstration` shows, and what `/verify` compares with.

A bundle keeps them in one NumPy archive. `numbers` has each one's class, or a speller's character's place in its
glosses. `figures` has a row for each: the duration, the signers, the spread, and the traits. `steps` is the skeletons
in whole `_UNIT`s, as differences in time and then from point to point, which compress well; `seen` says which hands
each frame has. `descriptions` has a sentence or an empty text for each, and `free` a flag for each of `ASPECTS`; older
archives lack those two.
"""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import NDArray

from signserve.keypoints.skeleton import BODY, KNUCKLES
from signserve.keypoints.track import Floats
from signserve.practice.traits import Traits, quantile
from signserve.recognition.model import Model
from signserve.recognition.speller import Speller
from signserve.schemas import Aspect

REFERENCES = "references.npz"
ASPECTS: tuple[Aspect, ...] = get_args(Aspect)

_UNIT = 0.008  # shoulder widths, about 3 mm
_USUAL_SPREAD = 0.12  # of a sign's top among its signers


@dataclass(frozen=True)
class Reference:
    """`skeletons` is a right-handed (FRAMES, 52, 2). `spread` is the mean distance of a signer's top from the usual.

    The aspects that are `free` do not matter in this sign, or differ among the word's variants, so none is corrected.
    """

    skeletons: Floats
    duration_ms: float
    signers: int
    spread: float
    usual: Traits
    description: str = ""
    free: frozenset[Aspect] = frozenset()

    @classmethod
    def of(cls, skeletons: Floats, duration_ms: float, signers: int, attempts: Sequence[Traits]) -> Self:
        """`usual.other_hand` is the share of `attempts` that use it, and `usual.movement` that of the stiller ones."""
        top, side, movement, other_hand = np.array(attempts).T
        usual = Traits(
            quantile(top, 0.5), quantile(side, 0.5), quantile(movement, 0.2), float((other_hand > 0.5).mean())
        )
        deviations = np.abs(top - usual.top)[np.isfinite(top)]
        spread = (deviations.sum() + _USUAL_SPREAD) / max(len(deviations), 1)  # a few attempts understate it
        return cls(skeletons, duration_ms, signers, float(spread), usual)


def write_references(references: Mapping[int, Reference]) -> bytes:
    skeletons = np.stack([each.skeletons for each in references.values()])
    whole_units = np.rint(np.nan_to_num(skeletons) / _UNIT)
    steps = np.diff(np.diff(whole_units, axis=1, prepend=0), axis=2, prepend=0).astype(np.int16)
    figures = [(each.duration_ms, each.signers, each.spread, *each.usual) for each in references.values()]
    file = io.BytesIO()
    np.savez_compressed(
        file,
        numbers=np.array(list(references), np.int32),
        figures=np.array(figures, np.float32),
        steps=steps,
        seen=np.isfinite(skeletons[:, :, KNUCKLES, 0]),
        descriptions=np.array([each.description.encode() for each in references.values()]),
        free=np.array([[aspect in each.free for aspect in ASPECTS] for each in references.values()]),
    )
    return file.getvalue()


class ReferenceShelf:
    """Each model's references, which may be none. A file is read at the first call, so none is for the event loop."""

    def __init__(self) -> None:
        self._arrays: dict[Model[Any] | Speller, dict[str, NDArray[Any]]] = {}

    def get(self, model: Model[Any] | Speller, number: int) -> Reference | None:
        if REFERENCES not in model.bundle.manifest.checksums:
            return None
        if model not in self._arrays:
            with model.bundle.blamed_for(f"{REFERENCES} cannot be read"):
                self._arrays[model] = dict(np.load(io.BytesIO(model.bundle.read(REFERENCES))))
        arrays = self._arrays[model]
        if not len(rows := np.flatnonzero(arrays["numbers"] == number)):
            return None
        skeletons = (arrays["steps"][rows[0]].cumsum(0).cumsum(1) * _UNIT).astype(np.float32)
        skeletons[:, : BODY.start][~arrays["seen"][rows[0]].repeat(BODY.start // 2, 1)] = np.nan
        duration_ms, signers, spread, *usual = arrays["figures"][rows[0]].tolist()
        description = arrays["descriptions"][rows[0]].decode() if "descriptions" in arrays else ""
        free = frozenset(compress(ASPECTS, arrays["free"][rows[0]] if "free" in arrays else ()))
        return Reference(skeletons, duration_ms, int(signers), spread, Traits(*usual), description, free)
