"""Clips labelled by the folders that they are in."""

from pathlib import Path

from signserve.files import files_under
from signserve_training.data.dataset import SPLIT_NAMES, Clip, DataSet, Excerpt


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
