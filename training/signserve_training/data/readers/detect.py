"""Tells a data set's layout from what is there."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from signserve.errors import SignserveError
from signserve.tables import find_header
from signserve_training.data.dataset import DataSet
from signserve_training.data.readers.columns import is_header
from signserve_training.data.readers.csv_table import read_table
from signserve_training.data.readers.elan import elan_files, read_elan
from signserve_training.data.readers.folders import read_folders, read_lsa64
from signserve_training.data.readers.kaggle import is_kaggle, read_kaggle
from signserve_training.data.readers.label_table import TABLE_FOLDER, open_label_table, read_label_tables, split_in_name
from signserve_training.data.readers.phonology import Phonology, read_phonology
from signserve_training.data.readers.screening import screened
from signserve_training.data.readers.wlasl_json import read_wlasl_json
from signserve_training.data.splits import with_few_takes
from signserve_training.data.summary import announced, summary
from signserve_training.data_formats import DataFormat, ReadOptions
from signserve_training.papers.phoenix import phoenix_tables, read_phoenix
from signserve_training.papers.spoter import is_spoter, read_spoter
from signserve_training.recipe import Data, MixedSet

_BY_ENDING: dict[str, DataFormat] = {".json": "wlasl", ".eaf": "elan"}


def read_data_set(path: Path, options: ReadOptions | None = None, *, sentences: bool = False) -> DataSet:
    """Of `sentences`, a clip's `gloss` is its whole sentence, with spaces between the glosses."""
    options = options or ReadOptions()
    if not path.exists():
        raise SignserveError("unknown_data", f"There is no {path}.")
    read = _read_folder if path.is_dir() else _read_file
    with _collector_paused():
        found = screened(read(path, options, sentences), options, sentences=sentences)
    if not (found.clips or found.non_signs or found.letters or found.signing):
        fault = f"Found no labelled clips in {path}{f' as the format {options.format}' if options.format else ''}."
        layouts = (
            "a PHOENIX folder, a table with the columns `file` and `glosses`"
            if sentences
            else "a folder with a folder of clips for each sign, a table with the columns `file` and `gloss`"
        )
        details = summary(found, path, sentences=sentences) if found.reading.skipped else []
        raise SignserveError("unknown_data", "\n".join([f"{fault} Name {layouts}, or ELAN files.", *details]))
    return found


def read_each(folder: Path, options: Data) -> Iterator[tuple[MixedSet, DataSet]]:
    """The data sets of `options.mix`, or with no mix the folder's own."""
    for source in options.mix or [MixedSet(path="")]:
        own = options.model_copy(update={"format": source.format or options.format})
        yield source, read_data_set(folder / source.path, own)


def read_mix(folder: Path, options: Data) -> DataSet:
    """All of `read_each` as one, each announced. The first one's glosses come first."""
    phonology = read_phonology(folder / options.phonology, options.encoding) if options.phonology else Phonology()
    mixed = DataSet([], [], {}, phonology=phonology)
    for source, found in read_each(folder, options):
        announced(found, folder / source.path)
        signs = with_few_takes(found.clips, source.most_takes) if source.most_takes else found.clips
        for clips, target in (
            (signs, mixed.bodiless if source.bodiless else mixed.clips),
            (found.non_signs, mixed.non_signs),
        ):
            target += [replace(c, dataset=source.name, language=source.language, extends=source.extends) for c in clips]
        mixed.glosses[:] = dict.fromkeys([*mixed.glosses, *found.glosses])
        mixed.vocabularies.update(found.vocabularies)
        mixed.reading.skipped += found.reading.skipped
    return mixed


@contextmanager
def _collector_paused() -> Iterator[None]:
    """It would walk a large corpus's objects again and again as they are made, which doubles the time to read it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _read_folder(folder: Path, options: ReadOptions, sentences: bool) -> DataSet:
    def may_be(*formats: DataFormat) -> bool:
        return (options.format or ("folders" if options.folders else None)) in (None, *formats)

    if sentences and may_be("phoenix") and (tables := phoenix_tables(folder)):
        return read_phoenix(tables, folder, options.encoding)
    if may_be("keypoints") and (folder / "clips.csv").is_file() and (folder / "keypoints.parquet").is_file():
        return _read_keypoints(folder, options, sentences)
    if may_be("table", "kaggle", "spoter") and (tables := _tables_in(folder, options)):
        return _read_tables(tables, folder, options, sentences, is_folder=True)
    if may_be("elan") and elan_files(folder):
        return read_elan(folder, options, sentences=sentences)
    if sentences:
        return DataSet.of([])
    if may_be("lsa64"):
        by_name = read_lsa64(folder)
        # Numbered files in a folder for each sign are better named by the folders.
        folders = {path.name for path in folder.iterdir() if path.is_dir()}
        if options.format or len(by_name.glosses) > len(folders):
            return by_name
    return read_folders(folder, options.folders) if may_be("folders") else DataSet.of([])


def _read_keypoints(folder: Path, options: ReadOptions, sentences: bool) -> DataSet:
    if not find_spec("pyarrow"):
        raise SignserveError(
            "missing_extra", "keypoints.parquet needs the `formats` extra: `pip install '.[formats]'`."
        )
    from signserve_training.data.readers.copycat import read_copycat
    from signserve_training.data.readers.keypoint_table import read_keypoint_folder

    if sentences:
        return read_copycat(folder, options.encoding)
    split_column = options.split_column if isinstance(options, Data) else "signer_split"
    return read_keypoint_folder(folder, options.columns.get("split") or split_column, options.encoding)


def _tables_in(folder: Path, options: ReadOptions) -> list[Path]:
    """`labels.csv`; or else a table for each split; or else, beside no ELAN file, the only label table."""
    if (folder / "labels.csv").is_file():
        return [folder / "labels.csv"]
    places = [
        folder,
        *(each for each in sorted(folder.iterdir()) if each.is_dir() and TABLE_FOLDER.fullmatch(each.name)),
    ]
    tables = [path for place in places for path in sorted(place.glob("[!.]*.[cCtT][sS][vV]"))]

    def has_labels(path: Path) -> bool:
        with path.open(encoding="utf-8", errors="ignore", newline="") as file:  # enough for a header, in any encoding
            lines = (line.replace("\0", "") for line in file)
            return bool(find_header(lines, lambda keys: is_spoter(keys) or is_header(options.columns, keys))[0])

    tables = list(filter(has_labels, tables))
    if by_split := list(filter(split_in_name, tables)):
        tables = by_split
    elif not options.format and elan_files(folder):
        return []
    if len({split_in_name(path) for path in tables}) < len(tables):
        listed = ", ".join(path.relative_to(folder).as_posix() for path in tables)
        raise SignserveError("unknown_data", f"{folder} has several label tables: {listed}. Name the one to read.")
    return tables


def _read_file(path: Path, options: ReadOptions, sentences: bool) -> DataSet:
    kind = options.format or _BY_ENDING.get(path.suffix.lower())
    if kind == "wlasl" and not sentences:
        return read_wlasl_json(path)
    if kind == "elan":
        return read_elan(path, options, sentences=sentences)
    return _read_tables([path], path.parent, options, sentences, is_folder=False)


def _read_tables(paths: list[Path], folder: Path, options: ReadOptions, sentences: bool, *, is_folder: bool) -> DataSet:
    if options.format in (None, "spoter"):
        tables = list(map(partial(read_table, is_header=is_spoter, encoding=options.encoding), paths))
        if all(table.headings for table in tables):
            splits = [split_in_name(path) if is_folder else None for path in paths]
            return read_spoter(list(zip(tables, splits, strict=True)), options.fps, options.aspect)
    tables = [open_label_table(path, options) for path in paths]
    if options.format in (None, "kaggle") and len(tables) == 1 and is_kaggle({*tables[0].headings}):
        return read_kaggle(tables[0], options.fps, options.aspect)
    return read_label_tables(tables if options.format in (None, "table") else [], folder, options, sentences=sentences)
