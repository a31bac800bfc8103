"""Tells a data set's layout from what is there."""

from pathlib import Path

from signserve.errors import SignserveError
from signserve_training.datasets import labels
from signserve_training.datasets.clips import DataSet
from signserve_training.datasets.kaggle import is_kaggle, read_kaggle
from signserve_training.datasets.spoter import is_spoter, read_spoter
from signserve_training.datasets.table import read_table
from signserve_training.datasets.wlasl_keypoints import read_wlasl_keypoints
from signserve_training.recipe import Data


def read_data_set(path: Path, options: Data | None = None) -> DataSet:
    options = options or Data()
    if not path.exists():
        raise SignserveError("unknown_data", f"There is no {path}.")
    found = _read_folder(path, options) if path.is_dir() else _read_file(path, options)
    if not found.clips:
        message = (
            f"Found no labelled clips in {path}. Name a folder with a folder of clips for each sign, or a table with "
            "the columns `file` and `gloss`."
        )
        raise SignserveError("unknown_data", message)
    return found


def _read_folder(folder: Path, options: Data) -> DataSet:
    if (folder / "clips.csv").is_file() and (folder / "keypoints.parquet").is_file():
        return read_wlasl_keypoints(folder, options.split_column)
    for table in (folder / "labels.csv", folder / "train.csv"):
        if table.is_file():
            return _read_file(table, options)
    by_name, by_folder = labels.read_lsa64(folder), labels.read_folders(folder)
    # Numbered files in a folder for each sign are better named by the folders.
    return by_name if len(by_name.glosses) > len(by_folder.glosses) else by_folder


def _read_file(path: Path, options: Data) -> DataSet:
    if path.suffix.lower() == ".json":
        return labels.read_wlasl_json(path)
    rows = read_table(path, lambda names: is_spoter(names) or bool(names & {*labels.FILE} and names & {*labels.GLOSS}))
    headings = set(rows[0].cells) if rows else set()
    if is_spoter(headings):
        return read_spoter(rows, options.fps, options.aspect)
    if is_kaggle(headings):
        return read_kaggle(rows, path.parent, options.fps, options.aspect)
    return labels.read_label_table(rows, path.parent)
