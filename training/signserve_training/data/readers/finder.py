"""Finds the files that a data set names."""

import os
import unicodedata
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from signserve.errors import SignserveError
from signserve.files import files_under, may_be_clip


class Finder:
    """Finds a file anywhere below a folder, by its path, its name, or its name without the ending."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._by_name: defaultdict[str, list[Path]] = defaultdict(list)
        for path in files_under(folder):
            stem = path.stem if may_be_clip(path) else path.name  # `a` is a.mp4, and not a.eaf or a.wav beside it
            for name in {path.relative_to(folder).as_posix(), path.name, stem}:
                self._by_name[self._key(name)].append(path)

    @staticmethod
    def _key(name: str) -> str:
        # A spreadsheet drops an id's leading zeros, or gives it a decimal point.
        number = name.removesuffix(".0")
        return number.lstrip("0") or "0" if number.isdigit() else unicodedata.normalize("NFC", name).casefold()

    def all(self, name: str) -> list[Path]:
        """Of a full path on another machine, the longest end that is here counts."""
        name = name.replace("\\", "/")
        if os.path.isfile(self.folder / name):  # noqa: PTH113 (a cell may be too long for a name)
            return [self.folder / name]
        parts = name.split("/")
        ends = ("/".join(parts[n:]) for n in range(len(parts) if PureWindowsPath(name).root else 1))
        found = next(filter(None, (self._by_name.get(self._key(end)) for end in ends)), [])
        return [each for each in found if parts[-1] in (each.name, each.stem)] or found

    def __call__(self, name: str, place: str) -> Path:
        """Where it should be, if it is not here."""
        found = self.all(name)
        if len(found) > 1:
            raise SignserveError("bad_table", f"{place}: {name!r} could be {found[0]} or {found[1]}. Give its path.")
        return found[0] if found else self.folder / name.replace("\\", "/")
