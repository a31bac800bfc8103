"""The files that commands write. A command replaces only what it wrote itself, unless it is given `--force`.

A subtitle or an ELAN file that someone has corrected looks just like ours. So a file counts as a command's own only if
the cache folder has a note, named by the digest of its content, that the command wrote exactly that.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from signserve.errors import SignserveError
from signserve.files import write_atomically


@dataclass(frozen=True)
class OutputFiles:
    cache_dir: Path
    command: str
    force: bool

    def is_own(self, path: Path) -> bool:
        return self._note_of(path).exists()

    def check(self, path: Path) -> None:
        """Raises unless `write` may replace what is there. Call it before long work."""
        if path.is_dir():
            raise SignserveError("file_exists", f"{path} is a folder. Name a file.")
        if not self.force and path.is_file() and path.stat().st_size and not self.is_own(path):
            fault = f"{path} is there already, and is not as `signserve {self.command}` wrote it."
            raise SignserveError("file_exists", f"{fault} Name another file, or pass --force to replace it.")

    def write(self, path: Path, content: bytes) -> None:
        """A crash leaves the old content or the new. A link is followed, and a pipe or a device is written to."""
        self.check(path)
        if path.exists() and not path.is_file():
            path.write_bytes(content)
            return
        note = self._note(hashlib.sha256(content).hexdigest())
        with suppress(OSError):  # with no note, the next run asks for --force
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()
        write_atomically(path.resolve(), content)

    def update(self, path: Path, content: bytes) -> None:
        """As `write`, for a file that this run writes again and again: its earlier notes do not pile up."""
        before = self._note_of(path) if path.is_file() else None
        self.write(path, content)
        if before and before != self._note_of(path):
            with suppress(OSError):
                before.unlink()

    def _note_of(self, path: Path) -> Path:
        with path.open("rb") as file:
            return self._note(hashlib.file_digest(file, "sha256").hexdigest())

    def _note(self, digest: str) -> Path:
        return self.cache_dir / "written" / self.command.replace(" ", "-") / digest
