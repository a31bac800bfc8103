"""Opens a ZIP file that anyone may have made."""

import zipfile
import zlib
from typing import IO, Any

from signserve.errors import SignserveError

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, ValueError, OSError)
MAX_READ_BYTES = 16 << 20  # room in a directory for 200,000 names


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    """It may raise any of `ZIP_ERRORS`, and so may reading from the result."""
    return zipfile.ZipFile(_BoundedReads(file))


class _BoundedReads:
    """`ZipFile` reads its whole directory at once, and makes an object of each entry."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def read(self, count: int = -1) -> bytes:
        if count > MAX_READ_BYTES:
            raise SignserveError("too_large", "The ZIP file lists too many files. Save or export it again.", 413)
        return self._file.read(count)
