"""LSA64, whose labels are in its file names."""

import re
from pathlib import Path

from signserve.files import files_under
from signserve_training.data.dataset import Clip, DataSet, Excerpt

_LSA64_NAME = re.compile(r"(\d{3})_(\d{3})_\d{3}(_left|_right)?")


def read_lsa64(folder: Path) -> DataSet:
    """Files named SIGN_SIGNER_REPETITION. The names give only a sign's number, so that is its gloss."""
    named = ((path, _LSA64_NAME.fullmatch(path.stem)) for path in files_under(folder))
    return DataSet.of([Clip(path.name, match[1], Excerpt(path), match[2]) for path, match in named if match])
