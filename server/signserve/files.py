"""Listing a folder, and writes that a crash cannot leave half done."""

import os
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}


def files_under(folder: Path) -> list[Path]:
    """Every file but those that operating systems leave lying about."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(p.startswith(".") or p.lower() in _CLUTTER for p in path.relative_to(folder).parts)
    )


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    """After this returns the content is on disk; until then, `path` is what it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    """Makes a rename or a deletion in the folder survive a power cut. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
