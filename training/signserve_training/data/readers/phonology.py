"""How each sign is made, from a table with ASL-LEX 2.0's columns and a `wlasl_gloss` or `gloss` for each entry."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from signserve.errors import SignserveError
from signserve.tables import heading_key
from signserve.vocabulary.glosses import tidy_gloss
from signserve_training.data.readers.csv_table import read_table

_GLOSS = ("wlaslgloss", "gloss")
_RATING = heading_key("SignFrequency(M)")
_FEATURES = [
    "Handshape",
    "SelectedFingers",
    "Flexion",
    "FlexionChange",
    "Spread",
    "ThumbPosition",
    "ThumbContact",
    "NonDominantHandshape",
    "SignType",
    "Movement",
    "RepeatedMovement",
    "UlnarRotation",
    "MajorLocation",
    "MinorLocation",
    "SecondMinorLocation",
    "Contact",
]


Entry = dict[str, str]  # by the features' names, such as Handshape


@dataclass(frozen=True)
class Phonology:
    """The features' values are numbered end to end, and `sizes` is how many each feature has.

    `values` has, for each gloss, those of all its entries, since any of them may be the sign that was recorded.
    `ratings` has, if the table does, how often signers say that they meet each gloss's commonest sign.
    `entries` has each gloss's rows, with `NumberOfMorphemes` if the table has that.
    """

    sizes: list[int] = field(default_factory=list)
    values: dict[str, set[int]] = field(default_factory=dict)
    ratings: dict[str, float] = field(default_factory=dict)
    entries: dict[str, list[Entry]] = field(default_factory=dict)


def read_phonology(path: Path, encoding: str | None) -> Phonology:
    columns = [heading_key(f"{name}.2.0") for name in _FEATURES]

    def is_header(names: set[str]) -> bool:
        return names.issuperset(columns) and not names.isdisjoint(_GLOSS)

    rows = read_table(path, is_header, encoding).rows if path.is_file() else []
    if not rows:
        raise SignserveError(
            "bad_table", f"data.phonology needs {path}, with a column `gloss` and ASL-LEX's, such as Handshape.2.0."
        )
    sizes: list[int] = []
    values = defaultdict(set)
    for column in columns:
        numbers = {value: sum(sizes) + n for n, value in enumerate(sorted({row.cells[column] for row in rows}))}
        sizes.append(len(numbers))
        for row in rows:
            if gloss := tidy_gloss(row.first(*_GLOSS)):
                values[gloss].add(numbers[row.cells[column]])
    ratings: dict[str, float] = {}
    entries = defaultdict(list)
    for row in rows:
        if not (gloss := tidy_gloss(row.first(*_GLOSS))):
            continue
        cells = {name: row.first(heading_key(f"{name}.2.0")) for name in (*_FEATURES, "NumberOfMorphemes")}
        entries[gloss].append({name: cell.removesuffix(".0") for name, cell in cells.items()})  # pandas writes 1 so
        if (cell := row.first(_RATING)) not in ("", "NA"):
            if not re.fullmatch(r"[0-9]+([.,][0-9]+)?([Ee][+-]?0?[0-9])?", cell):
                raise SignserveError("bad_table", f"{row.place}: the frequency {cell!r:.40} is not a number.")
            ratings[gloss] = max(float(cell.replace(",", ".")), ratings.get(gloss, 0))
    return Phonology(sizes, dict(values), ratings, dict(entries))
