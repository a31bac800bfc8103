"""Finds the files that a data set names."""

import unicodedata
from collections import defaultdict
from pathlib import Path

from signserve.errors import SignserveError
from signserve.files import files_under


class Finder:
    """Finds a file that a table names by path, by name or by name without its ending."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_name: defaultdict[str, list[Path]] = defaultdict(list)
        for path in files_under(folder):
            for name in {path.relative_to(folder).as_posix(), path.name, path.stem}:
                self._by_name[self._key(name)].append(path)

    @staticmethod
    def _key(name: str) -> str:
        # A spreadsheet drops an id's leading zeros.
        return name.lstrip("0") or "0" if name.isdigit() else unicodedata.normalize("NFC", name).casefold()

    def __call__(self, name: str, place: str) -> Path:
        path = self._folder / name.replace("\\", "/")
        if path.is_file():
            return path
        found = self._by_name.get(self._key(name.replace("\\", "/")), [])
        found = [each for each in found if name in (each.name, each.stem)] or found
        if len(found) > 1:
            raise SignserveError("bad_table", f"{place}: {name!r} could be {found[0]} or {found[1]}. Give its path.")
        return found[0] if found else path
