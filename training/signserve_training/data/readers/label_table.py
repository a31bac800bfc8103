"""A table that gives each file its gloss, or the glosses of its sentence."""

import unicodedata
from collections import Counter
from pathlib import Path

from signserve_training.data.dataset import Clip, DataSet, Excerpt, split_of
from signserve_training.data.readers.csv_table import Row, read_table
from signserve_training.data.readers.finder import Finder
from signserve_training.data.readers.time_columns import excerpt_of

FILE = ("file", "filename", "path", "filepath", "video", "clip", "videoid", "clipid", "id")
GLOSS = ("gloss", "sign", "label", "word", "class")
SIGNER = ("signer", "signerid", "participant", "participantid", "person", "subject")
_SENTENCE = ("glosses", "sentence", "annotation", *GLOSS)


def is_label_table(headings: set[str]) -> bool:
    return bool(headings & {*FILE} and headings & {*GLOSS})


def one_spelling(values: list[str]) -> list[str]:
    """Values that differ only in letter case or width all become the commonest of them."""
    folded = [unicodedata.normalize("NFKC", value).casefold() for value in values]
    commonest = dict(pair for pair, _ in reversed(Counter(zip(folded, values, strict=True)).most_common()))
    return [commonest[key] for key in folded]


def read_label_table(rows: list[Row], folder: Path, fps: float | None = None) -> DataSet:
    find = Finder(folder)
    clips = []
    glosses, signers = (one_spelling([row.first(*headings) for row in rows]) for headings in (GLOSS, SIGNER))
    for row, gloss, signer in zip(rows, glosses, signers, strict=True):
        name = row.first(*FILE)
        source = excerpt_of(row, find(name, row.place), fps)
        split = split_of(row.first("split"), row.place)
        clips.append(Clip(_name(name or row.place, source), gloss, source, signer or None, split, row.first("variant")))
    return DataSet.of(clips)


def _name(file: str, source: Excerpt) -> str:
    return f"{file} at {source.start_ms / 1000:.2f} s" if source.is_cut else file


def read_sentence_table(path: Path, encoding: str | None) -> list[Clip]:
    find = Finder(path.parent)
    clips = []
    for row in read_table(path, lambda names: bool(names & {*FILE} and names & {*_SENTENCE}), encoding):
        source = excerpt_of(row, find(name := row.first(*FILE), path.name), None)
        split = split_of(row.first("split", "signersplit"), row.place)
        clips.append(Clip(_name(name, source), row.first(*_SENTENCE), source, row.first(*SIGNER) or None, split))
    return clips
