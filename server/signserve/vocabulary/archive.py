"""Unpacks an exported vocabulary, which anyone may have made, within bounds."""

import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from signserve.errors import SignserveError

_MAX_DIRECTORY_BYTES = 16 << 20  # room for 200,000 examples' names
_MAX_RATIO = 50  # of the unpacked size to the file's; an export's is about 4
_MIN_ALLOWED_BYTES = 64 << 20


class _BoundedReads:
    """`ZipFile` reads its whole directory at once, and makes an object of each entry."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def read(self, count: int = -1) -> bytes:
        if count > _MAX_DIRECTORY_BYTES:
            raise SignserveError("too_large", "The ZIP file lists too many files. Export the vocabulary again.", 413)
        return self._file.read(count)


class VocabularyArchive:
    """`names` are those of its files that match `pattern`. No other is opened."""

    def __init__(self, file: IO[bytes], pattern: str, max_bytes: int) -> None:
        max_bytes = min(max_bytes, max(_MAX_RATIO * file.seek(0, os.SEEK_END), _MIN_ALLOWED_BYTES))
        with _zip_errors():
            self._archive = zipfile.ZipFile(_BoundedReads(file))
        self.names = {name for name in self._archive.namelist() if re.fullmatch(pattern, name)}
        members = [self._archive.getinfo(name) for name in self.names]
        # Python unpacks the other methods with no bound, whatever size the file states.
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            message = "The ZIP file is packed with bzip2, LZMA or the like. Zip it with Deflate, or export it again."
            raise SignserveError("bad_vocabulary", message)
        if (size := sum(member.file_size for member in members)) > max_bytes:
            message = f"The vocabulary unpacks to {size:,} bytes, and a file of this size may to {max_bytes:,}."
            raise SignserveError("too_large", f"{message} Export it again, or zip it with no compression.", 413)

    def pieces(self, name: str) -> Iterator[bytes]:
        with _zip_errors(), self._archive.open(name) as member:
            yield from iter(lambda: member.read(1 << 18), b"")


@contextmanager
def _zip_errors() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, ValueError, OSError) as error:
        message = "The file is not a whole exported vocabulary. Export it again."
        raise SignserveError("bad_vocabulary", message) from error
