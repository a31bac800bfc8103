"""Tells a data set's layout from what is there."""

from dataclasses import replace
from pathlib import Path

from signserve.errors import SignserveError
from signserve_training.core.dataset import Clip, DataSet
from signserve_training.core.recipe import Data
from signserve_training.readers.copycat import read_copycat
from signserve_training.readers.csv_table import read_table
from signserve_training.readers.folders import read_folders
from signserve_training.readers.kaggle import is_kaggle, read_kaggle
from signserve_training.readers.keypoint_table import read_keypoint_folder
from signserve_training.readers.label_table import is_label_table, read_label_table, read_sentence_table
from signserve_training.readers.lsa64 import read_lsa64
from signserve_training.readers.phoenix import phoenix_tables, read_phoenix
from signserve_training.readers.spoter import is_spoter, read_spoter
from signserve_training.readers.wlasl_json import read_wlasl_json


def read_data_set(path: Path, options: Data | None = None) -> DataSet:
    options = options or Data()
    if not path.exists():
        raise SignserveError("unknown_data", f"There is no {path}.")
    found = _read_folder(path, options) if path.is_dir() else _read_file(path, options)
    if not (found.clips or found.non_signs):
        message = (
            f"Found no labelled clips in {path}. Name a folder with a folder of clips for each sign, or a table with "
            "the columns `file` and `gloss`."
        )
        raise SignserveError("unknown_data", message)
    return found


def read_mix(folder: Path, options: Data) -> DataSet:
    """The data sets of `options.mix` as one, or with no mix the folder's own. The first one's glosses come first."""
    if not options.mix:
        return read_data_set(folder, options)
    mixed = DataSet([], [], {})
    for source in options.mix:
        found = read_data_set(folder / source.path, options)
        for clips, target in ((found.clips, mixed.clips), (found.non_signs, mixed.non_signs)):
            target += [replace(clip, dataset=source.name, language=source.language) for clip in clips]
        mixed.glosses.extend([gloss for gloss in found.glosses if gloss not in mixed.glosses])
        mixed.vocabularies.update(found.vocabularies)
    return mixed


def read_sentences(path: Path, encoding: str | None = None) -> list[Clip]:
    """A clip's `gloss` is its whole sentence, with spaces between the glosses."""
    if tables := phoenix_tables(path):
        clips = [clip for table in tables for clip in read_phoenix(table, path, encoding)]
    elif (path / "keypoints.parquet").is_file():
        clips = read_copycat(path, encoding)
    else:
        clips = read_sentence_table(path / "labels.csv" if path.is_dir() else path, encoding)
    if not clips:
        message = (
            f"Found no sentences in {path}. Name a PHOENIX folder, or a table with the columns `file` and `glosses`."
        )
        raise SignserveError("unknown_data", message)
    return clips


def _read_folder(folder: Path, options: Data) -> DataSet:
    if (folder / "clips.csv").is_file() and (folder / "keypoints.parquet").is_file():
        return read_keypoint_folder(folder, options.split_column, options.encoding)
    for table in (folder / "labels.csv", folder / "train.csv"):
        if table.is_file():
            return _read_file(table, options)
    by_name = read_lsa64(folder)
    by_folder = read_folders(folder)
    # Numbered files in a folder for each sign are better named by the folders.
    return by_name if len(by_name.glosses) > len(by_folder.glosses) else by_folder


def _read_file(path: Path, options: Data) -> DataSet:
    if path.suffix.lower() == ".json":
        return read_wlasl_json(path)
    rows = read_table(path, lambda names: is_spoter(names) or is_label_table(names), options.encoding)
    headings = set(rows[0].cells) if rows else set()
    if is_spoter(headings):
        return read_spoter(rows, options.fps, options.aspect)
    if is_kaggle(headings):
        return read_kaggle(rows, path.parent, options.fps, options.aspect)
    return read_label_table(rows, path.parent)
