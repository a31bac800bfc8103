"""RWTH-PHOENIX-Weather 2014 and 2014T, as distributed."""

from pathlib import Path

from signserve.errors import SignserveError
from signserve_training.data.dataset import Clip, DataSet, Excerpt, Reading, split_of
from signserve_training.data.readers.csv_table import read_text


def phoenix_tables(root: Path) -> list[Path]:
    """The standard splits' tables, without the signer-independent and the complex annotations."""
    tables = sorted(root.rglob("*.corpus.csv"))
    return [table for table in tables if "SI5" not in table.name and "complex" not in table.name]


def read_phoenix(tables: list[Path], root: Path, encoding: str | None) -> DataSet:
    reading = Reading(f"RWTH-PHOENIX-Weather, {', '.join(table.name for table in tables)}")
    return DataSet.of([clip for table in tables for clip in phoenix_clips(table, root, encoding)], reading)


def phoenix_clips(table: Path, root: Path, encoding: str | None) -> list[Clip]:
    """Rows are id|folder|signer|glosses, or in 2014T name|video|start|end|speaker|glosses|translation."""
    split = table.name.split(".")[-3]
    root = table.parents[2] if table.parent.name == "manual" else root
    clips = []
    for number, line in enumerate(read_text(table, encoding).splitlines(), 1):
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
