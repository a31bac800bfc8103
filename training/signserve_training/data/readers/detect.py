"""Tells a data set's layout from what is there."""

from dataclasses import replace
from pathlib import Path

from signserve.errors import SignserveError
from signserve_training.data.dataset import Clip, DataSet
from signserve_training.data.readers.copycat import read_copycat
from signserve_training.data.readers.csv_table import read_table
from signserve_training.data.readers.elan import elan_files, read_elan
from signserve_training.data.readers.folders import read_folders, read_lsa64
from signserve_training.data.readers.kaggle import is_kaggle, read_kaggle
from signserve_training.data.readers.keypoint_table import read_keypoint_folder
from signserve_training.data.readers.label_table import is_label_table, read_label_table, read_sentence_table
from signserve_training.data.readers.phonology import Phonology, read_phonology
from signserve_training.data.readers.wlasl_json import read_wlasl_json
from signserve_training.data.splits import with_few_takes
from signserve_training.data_formats import DataFormat
from signserve_training.papers.phoenix import phoenix_tables, read_phoenix
from signserve_training.papers.spoter import is_spoter, read_spoter, split_files
from signserve_training.recipe import Data

_BY_ENDING: dict[str, DataFormat] = {".json": "wlasl", ".eaf": "elan"}


def read_data_set(path: Path, options: Data | None = None) -> DataSet:
    options = options or Data()
    if not path.exists():
        raise SignserveError("unknown_data", f"There is no {path}.")
    found = _read_folder(path, options) if path.is_dir() else _read_file(path, options)
    if not (found.clips or found.non_signs):
        message = (
            f"Found no labelled clips in {path}{f' as the format {options.format}' if options.format else ''}. Name a "
            "folder with a folder of clips for each sign, a table with the columns `file` and `gloss`, or ELAN files."
        )
        raise SignserveError("unknown_data", message)
    return found


def read_mix(folder: Path, options: Data) -> DataSet:
    """The data sets of `options.mix` as one, or with no mix the folder's own. The first one's glosses come first."""
    phonology = read_phonology(folder / options.phonology, options.encoding) if options.phonology else Phonology()
    if not options.mix:
        return replace(read_data_set(folder, options), phonology=phonology)
    mixed = DataSet([], [], {}, phonology=phonology)
    for source in options.mix:
        own = options.model_copy(update={"format": source.format or options.format})
        found = read_data_set(folder / source.path, own)
        signs = with_few_takes(found.clips, source.most_takes) if source.most_takes else found.clips
        for clips, target in (
            (signs, mixed.bodiless if source.bodiless else mixed.clips),
            (found.non_signs, mixed.non_signs),
        ):
            target += [replace(c, dataset=source.name, language=source.language, extends=source.extends) for c in clips]
        mixed.glosses.extend([gloss for gloss in found.glosses if gloss not in mixed.glosses])
        mixed.vocabularies.update(found.vocabularies)
    return mixed


def read_sentences(
    path: Path, encoding: str | None = None, kind: DataFormat | None = None, tier: str | None = None
) -> list[Clip]:
    """A clip's `gloss` is its whole sentence, with spaces between the glosses."""
    if kind in (None, "phoenix") and (tables := phoenix_tables(path)):
        clips = [clip for table in tables for clip in read_phoenix(table, path, encoding)]
    elif kind in (None, "keypoints") and (path / "keypoints.parquet").is_file():
        clips = read_copycat(path, encoding)
    elif kind == "elan" or (kind is None and not (path / "labels.csv").is_file() and elan_files(path)):
        clips = read_elan(path, tier, as_sentences=True)
    else:
        clips = read_sentence_table(path / "labels.csv" if path.is_dir() else path, encoding)
    if not clips:
        message = (
            f"Found no sentences in {path}. Name a PHOENIX folder, or a table with the columns `file` and `glosses`."
        )
        raise SignserveError("unknown_data", message)
    return clips


def _read_folder(folder: Path, options: Data) -> DataSet:
    def may_be(*formats: DataFormat) -> bool:
        return options.format in (None, *formats)

    if may_be("keypoints") and (folder / "clips.csv").is_file() and (folder / "keypoints.parquet").is_file():
        return read_keypoint_folder(folder, options.split_column, options.encoding)
    if may_be("spoter") and (clips := _read_spoter_files(folder, options)):
        return DataSet.of(clips)
    for table in (folder / "labels.csv", folder / "train.csv"):
        if may_be("table", "kaggle", "spoter") and table.is_file():
            return _read_file(table, options)
    if may_be("elan") and elan_files(folder):
        return DataSet.of(read_elan(folder, options.tier))
    by_name = read_lsa64(folder) if may_be("lsa64") else DataSet.of([])
    by_folder = read_folders(folder) if may_be("folders") else DataSet.of([])
    # Numbered files in a folder for each sign are better named by the folders.
    return by_name if len(by_name.glosses) > len(by_folder.glosses) else by_folder


def _read_spoter_files(folder: Path, options: Data) -> list[Clip]:
    tables = ((read_table(path, is_spoter, options.encoding), split) for path, split in split_files(folder).items())
    return [clip for rows, split in tables for clip in read_spoter(rows, options.fps, options.aspect, split)]


def _read_file(path: Path, options: Data) -> DataSet:
    kind = options.format or _BY_ENDING.get(path.suffix.lower())
    if kind == "wlasl":
        return read_wlasl_json(path)
    if kind == "elan":
        return DataSet.of(read_elan(path, options.tier))
    rows = read_table(path, lambda names: is_spoter(names) or is_label_table(names), options.encoding)
    headings = set(rows[0].cells) if rows else set()
    if kind in (None, "spoter") and is_spoter(headings):
        return DataSet.of(read_spoter(rows, options.fps, options.aspect))
    if kind in (None, "kaggle") and is_kaggle(headings):
        return read_kaggle(rows, path.parent, options.fps, options.aspect)
    return read_label_table(rows if kind in (None, "table") else [], path.parent, options.fps)
