"""Tables that give each file, or each stretch of one, its gloss or the glosses of its sentence."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from signserve.errors import SignserveError
from signserve.vocabulary.glosses import tidy_gloss
from signserve_training.data.dataset import SPLIT_NAMES, Clip, DataSet, Excerpt, Reading, Split, split_of
from signserve_training.data.readers.columns import Columns, file_column, find_columns, is_header
from signserve_training.data.readers.csv_table import Row, Table, read_table
from signserve_training.data.readers.eaf import Eaf
from signserve_training.data.readers.eaf_media import recording_of
from signserve_training.data.readers.finder import Finder
from signserve_training.data.readers.time_columns import TimeColumns
from signserve_training.data_formats import ReadOptions
from signserve_training.grouping import grouped

TABLE_FOLDER = re.compile("(?i)(split|annotation|label|table)s?|meta(data)?")


def split_in_name(path: Path) -> Split | None:
    """As in `test.csv` or `WLASL100_train_25fps.csv`."""
    splits = {SPLIT_NAMES[word] for word in re.split("[^a-z]+", path.stem.lower()) if word in SPLIT_NAMES}
    return splits.pop() if len(splits) == 1 else None


def open_label_table(path: Path, options: ReadOptions) -> Table:
    """Where no line looks like its header, it is the first with several cells, so that a refusal can list them."""
    table = read_table(path, partial(is_header, options.columns), options.encoding)
    return table if table.headings else read_table(path, lambda keys: len(keys - {""}) > 1, options.encoding)


def read_label_tables(tables: Sequence[Table], folder: Path, options: ReadOptions, *, sentences: bool) -> DataSet:
    """Files are looked for below `folder`. A table with no column for the split may have its split in its name."""
    reading = Reading(f"a label table, {', '.join(table.path.name for table in tables)}")
    clips = []
    for table in tables:
        split = split_in_name(table.path)
        is_whole_set = split == "train" and len(tables) == 1
        clips += _TableReader(table, folder, options, reading).clips(None if is_whole_set else split, sentences)
    glosses = [clip.gloss for clip in clips]
    glosses, signers = glosses if sentences else one_spelling(glosses), one_spelling([c.signer or "" for c in clips])
    named = zip(clips, glosses, signers, strict=True)
    return DataSet.of([replace(clip, gloss=gloss, signer=signer or None) for clip, gloss, signer in named], reading)


def one_spelling(values: list[str]) -> list[str]:
    """Values that differ only in letter case or width all become the commonest of them."""
    folded = [unicodedata.normalize("NFKC", value).casefold() for value in values]
    commonest = dict(pair for pair, _ in reversed(Counter(zip(folded, values, strict=True)).most_common()))
    return [commonest[key] for key in folded]


class _TableReader:
    def __init__(self, table: Table, folder: Path, options: ReadOptions, reading: Reading) -> None:
        self._table = table
        self._options = options
        self._reading = reading
        self._open_eaf = cache(Eaf)
        self._find = Finder(folder)
        self._file = file_column(table, options.columns, self._is_here)
        names = (row.cells[self._file] for row in table.rows)
        if not any(map(self._is_here, names)) and (videos := _beside(folder)):
            self._find = Finder(videos)
            self._file = file_column(table, options.columns, self._is_here)

    def clips(self, split: Split | None, sentences: bool) -> list[Clip]:
        """A row that names no file here is passed over unread, as a total or a row of units must be."""
        rows = []
        for row in self._table.rows:
            if self._is_here(name := row.cells[self._file]):
                rows.append(row)
            else:
                self._reading.skipped.append(
                    (f"{row.place} ({name})", "Its file is missing." if name else "It names no file.")
                )
        table = replace(self._table, rows=rows or self._table.rows)
        columns = find_columns(table, self._file, self._options.columns, sentences=sentences)
        times = TimeColumns(table, columns, self._options)
        for role, key in columns.items():
            self._reading.use(role, f"the column {table.headings[key]!r}{times.unit_of(role)}")
        if split and "split" not in columns:
            self._reading.use("split", f"the name {table.path.name}")
        unused = (heading for key, heading in table.headings.items() if heading and key not in columns.values())
        self._reading.unused += [f"the column {heading!r}" for heading in unused]
        split = None if "split" in columns else split
        return self._apart([(row, clip) for row in rows if (clip := self._clip(row, columns, times, split))], times)

    def _apart(self, found: list[tuple[Row, Clip]], times: TimeColumns) -> list[Clip]:
        """Without the rows whose empty time, taken for the recording's start or end, would take in another row."""
        timed = (clip.source for row, clip in found if not times.has_gap(row) and isinstance(clip.source, Excerpt))
        by_file = grouped(timed, lambda source: source.path)
        clips = []
        for row, clip in found:
            own = clip.source
            assert isinstance(own, Excerpt)
            others = by_file.get(own.path, ()) if times.has_gap(row) else ()
            if any(own.start_ms <= each.start_ms and each.end_ms <= own.end_ms for each in others):
                self._reading.skipped.append((f"{row.place} ({clip.gloss})", "It lacks its start or its end."))
            else:
                clips.append(clip)
        return clips

    def _is_here(self, name: str) -> bool:
        """A sentence may be a folder of its frames."""
        return bool(name and (self._find.all(name) or os.path.isdir(self._find.folder / name)))  # noqa: PTH112

    def _clip(self, row: Row, columns: Columns, times: TimeColumns, split: Split | None) -> Clip | None:
        cells = {role: row.cells[key] for role, key in columns.items()}
        path = self._find(name := cells["file"], row.place)
        origin_ms: float = 0  # not 0.0: a checkpoint digests the times as they are written
        if path.suffix.lower() == ".eaf":  # as in ELAN's own export, where a column's heading is its tier's name
            tier = row.first("tier") or self._table.headings[columns["gloss"]]
            try:
                eaf = self._open_eaf(path)
                path, origin_ms = recording_of(eaf, tier, cells.get("signer"), self._find, self._options.tier_video)
            except SignserveError as error:
                if error.code != "unreadable":
                    raise
                self._reading.skipped.append((f"{row.place} ({name})", error.message))
                return None
            self._reading.use("video", f"{path.name} for {name}")
        start_ms, end_ms = times.stretch(row, path)
        source = Excerpt(path, start_ms + origin_ms, end_ms + origin_ms)
        name = f"{name} at {source.start_ms / 1000:.2f} s" if source.is_cut else name
        split = split or split_of(cells.get("split", ""), row.place)
        return Clip(name, tidy_gloss(cells["gloss"]), source, cells.get("signer"), split, cells.get("variant", ""))


def _beside(folder: Path) -> Path | None:
    """A table in a folder of tables, such as `splits/`, names files of the folder above."""
    return folder.resolve().parent if TABLE_FOLDER.fullmatch(folder.resolve().name) else None
