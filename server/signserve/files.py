"""Listing a folder, and writes that a crash cannot leave half done."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from uuid import uuid4

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}
_NOT_CLIPS = (".eaf", ".pfsx", ".txt", ".md", ".vtt", ".srt", ".html", ".xlsx", ".toml", ".wav", ".jpg", ".png")


def files_under(folder: Path) -> list[Path]:
    """Every file but those that operating systems leave lying about. Links are followed, unless they lead back up."""

    def walk(path: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        if path.is_file():
            yield path
        elif path.is_dir() and not any(each.is_relative_to(path.resolve()) for each in above):
            within = (*above, path.resolve())
            for child in sorted(path.iterdir()) if os.access(path, os.R_OK | os.X_OK) else ():
                if not child.name.startswith(".") and child.name.lower() not in _CLUTTER:
                    yield from walk(child, within)

    return list(walk(folder, ()))


def may_be_clip(path: Path) -> bool:
    """False for what usually lies beside clips. Any other file is tried, since its content decides its kind."""
    return path.suffix.lower() not in _NOT_CLIPS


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
