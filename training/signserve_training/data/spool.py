"""Values that wait on disk until they are wanted, so that memory does not grow with a corpus."""

import mmap
import pickle
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar

from signserve.errors import SignserveError
from signserve.settings import load_settings

T = TypeVar("T")

_MAX_IN_MEMORY = 32 << 20


class SpoolError(SignserveError):
    """No clip is at fault."""


class Spool:
    """The first values stay in memory, and the rest go in a nameless file, which goes with its last value.

    The file is in the cache folder, since the temporary folder is often memory.
    """

    def __init__(self) -> None:
        self._folder = load_settings().cache_dir
        self._size = 0

    @cached_property
    def file(self) -> IO[bytes]:
        self._folder.mkdir(parents=True, exist_ok=True)
        file = TemporaryFile(dir=self._folder)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def keep(self, value: T) -> Callable[[], T]:
        """Each call of the result reads the value anew, in this process or in a fork of it."""
        content = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        self._size += len(content)
        if self._size <= _MAX_IN_MEMORY:
            return partial(pickle.loads, content)
        try:
            offset = self.file.tell()
            self.file.write(content)
            self.file.flush()
        except OSError as error:
            fault = f"The keypoints cannot be put in {self._folder}: {error.strerror}."
            raise SpoolError("no_room", f"{fault} Set SIGNSERVE_CACHE_DIR to a folder with room.") from error
        return _Spooled(self, offset, len(content))


@dataclass(frozen=True, slots=True)
class _Spooled:
    spool: Spool
    offset: int
    size: int

    def __call__(self) -> Any:
        """By a mapping, since forks share the file's position."""
        before = self.offset % mmap.ALLOCATIONGRANULARITY
        length, start = before + self.size, self.offset - before
        with mmap.mmap(self.spool.file.fileno(), length, access=mmap.ACCESS_READ, offset=start) as pages:
            return pickle.loads(pages[before:])
