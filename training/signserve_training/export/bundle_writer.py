"""Writes a bundle's folder, so that a kill leaves the old bundle or the new one, and no other file is touched.

The new bundle is built in a hidden folder inside, and one rename makes it `PENDING`, which `open_bundle` prefers.
Its files are then copied over the old ones. If a kill interrupts that, the next export finishes it.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from signserve.bundles.bundle import CARD, MANIFEST, PENDING, read_manifest
from signserve.errors import SignserveError
from signserve.files import sync_folder, write_atomically

_DRAFT = ".bundle-draft"


def check_replaceable(folder: Path) -> None:
    """Raises unless the folder is new, empty or a bundle's."""
    if not folder.exists() or (folder / PENDING).is_dir():
        return
    if folder.is_file() or any(path.name != _DRAFT for path in folder.iterdir()):
        _bundle_files(folder)


@contextmanager
def writing_bundle(folder: Path) -> Iterator[Path]:
    """Yields an empty folder to write a bundle in. If the block ends without an error, it becomes `folder`'s."""
    check_replaceable(folder)
    _install_pending(folder)
    draft = folder / _DRAFT
    draft.mkdir(parents=True)
    try:
        yield draft
        old = _bundle_files(folder) if (folder / MANIFEST).exists() else set()
        for name in sorted(_bundle_files(draft) - old):
            if (folder / name).exists():
                raise SignserveError(
                    "not_empty", f"{folder / name} is not its bundle's. Move it, or name another --out."
                )
        draft.rename(folder / PENDING)
        sync_folder(folder)
    finally:
        _install_pending(folder)


def _install_pending(folder: Path) -> None:
    """Also clears away a draft."""
    pending = folder / PENDING
    draft = folder / _DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    if not pending.is_dir():
        return
    new = _bundle_files(pending)
    for name in _bundle_files(folder) - new if (folder / MANIFEST).exists() else ():
        (folder / name).unlink(missing_ok=True)
    for name in sorted(new):
        write_atomically(folder / name, (pending / name).read_bytes())
    shutil.rmtree(pending.rename(draft))


def _bundle_files(folder: Path) -> set[str]:
    try:
        return {*read_manifest(folder).checksums, MANIFEST, CARD}
    except SignserveError as error:
        if error.code == "unknown_version":
            raise
        message = f"{folder} holds something that is not a bundle, or a damaged one. Name another --out."
        raise SignserveError("not_empty", message) from error
