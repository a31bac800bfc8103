"""Clips labelled by their paths: the folders that they are in, or LSA64's file names."""

import re
from pathlib import Path

from signserve.files import files_under
from signserve_training.data.dataset import SPLIT_NAMES, Clip, DataSet, Excerpt

_LSA64_NAME = re.compile(r"(\d{3})_(\d{3})_\d{3}(_left|_right)?")


def read_folders(folder: Path) -> DataSet:
    """SIGN/CLIP, or SIGN/SIGNER/CLIP; either of them perhaps inside train/, val/ and test/."""
    files = [path.relative_to(folder) for path in files_under(folder) if path.parent != folder]
    tops = {file.parts[0].lower() for file in files}
    has_splits = tops <= SPLIT_NAMES.keys() and all(len(file.parts) > 2 for file in files)
    clips = []
    for file in files:
        split, (gloss, *signer) = (
            (SPLIT_NAMES[file.parts[0].lower()], file.parts[1:-1]) if has_splits else (None, file.parts[:-1])
        )
        clips.append(Clip(file.as_posix(), gloss, Excerpt(folder / file), signer[0] if signer else None, split))
    return DataSet.of(clips)


def read_lsa64(folder: Path) -> DataSet:
    """Files named SIGN_SIGNER_REPETITION. The names give only a sign's number, so that is its gloss."""
    named = ((path, _LSA64_NAME.fullmatch(path.stem)) for path in files_under(folder))
    return DataSet.of([Clip(path.name, match[1], Excerpt(path), match[2]) for path, match in named if match])
