"""Writes a bundle's folder, so that a kill leaves the old bundle or the new one, and no other file is touched.

The new bundle is built in a hidden folder inside, and one rename makes it `PENDING`, which `open_bundle` prefers.
Its files are then copied over the old ones. If a kill interrupts that, the next export finishes it.
"""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from signserve.bundles.bundle import CARD, MANIFEST, PENDING, read_manifest
from signserve.bundles.manifest import BaseManifest
from signserve.errors import SignserveError
from signserve.files import sync_folder, write_atomically

_DRAFT = ".bundle-draft"
_ADVICE = "Name another --out, or pass --force to replace the files that a bundle has."


@dataclass(frozen=True)
class Destination:
    """With `force` the folder may hold anything, and files with the names of the bundle's are replaced."""

    folder: Path
    force: bool = False

    def check(self) -> None:
        """Raises unless the folder is new, empty or a bundle's. Call it before long work."""
        folder = self.folder
        if folder.is_file():
            raise SignserveError("not_empty", f"{folder} is a file, and not a bundle. Name another --out.")
        if _bundle_files(folder) or _bundle_files(folder / PENDING) or self.force or not folder.exists():
            return
        if any(path.name != _DRAFT for path in folder.iterdir()):
            fault = f"{folder} holds something that is not a bundle, or a damaged one."
            raise SignserveError("not_empty", f"{fault} {_ADVICE}")

    @contextmanager
    def writing(self, files: Mapping[str, bytes]) -> Iterator[Path]:
        """Yields a folder with these files, to finish a bundle in. If no error comes, that bundle is installed."""
        self.check()
        _install_pending(self.folder)
        draft = self.folder / _DRAFT
        draft.mkdir(parents=True)
        try:
            for name, content in files.items():
                write_atomically(draft / name, content)
            yield draft
            old = _bundle_files(self.folder)
            for path in (self.folder / name for name in sorted(_bundle_files(draft))):
                if path.is_dir():
                    raise SignserveError("not_empty", f"{path} is a folder. Move it, or name another --out.")
                if path.exists() and path.name not in old and not self.force:
                    raise SignserveError("not_empty", f"{path} is not its bundle's. {_ADVICE}")
            draft.rename(self.folder / PENDING)
            sync_folder(self.folder)
        finally:
            _install_pending(self.folder)


def describe(draft: Path, manifest: BaseManifest, card: str) -> None:
    write_atomically(draft / MANIFEST, manifest.model_dump_json().encode() + b"\n")
    write_atomically(draft / CARD, card.encode())


def _install_pending(folder: Path) -> None:
    """Also clears away a draft."""
    pending = folder / PENDING
    draft = folder / _DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    if not pending.is_dir():
        return
    new = _bundle_files(pending)
    for name in _bundle_files(folder) - new:
        (folder / name).unlink(missing_ok=True)
    for name in sorted(new):
        write_atomically(folder / name, (pending / name).read_bytes())
    shutil.rmtree(pending.rename(draft))


def _bundle_files(folder: Path) -> set[str]:
    """Empty if the folder has no bundle. Raises if it has one of a newer format, which nothing may replace."""
    try:
        return {*read_manifest(folder).checksums, MANIFEST, CARD}
    except SignserveError as error:
        if error.code == "unknown_version":
            raise
        return set()
