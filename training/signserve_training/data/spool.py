"""Values that wait on disk until they are wanted, so that memory does not grow with a corpus."""

import os
import pickle
import weakref
from contextlib import suppress
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import Generic, TypeVar

from signserve.errors import SignserveError
from signserve.settings import load_settings

T = TypeVar("T")

_MAX_IN_MEMORY = 32 << 20


class SpoolError(SignserveError):
    """No clip is at fault."""


class Spool:
    """A nameless file in the cache folder, since the temporary folder is often memory. It goes with its last value."""

    def __init__(self) -> None:
        self._folder = load_settings().cache_dir
        with suppress(OSError):  # a small corpus needs none
            self._folder.mkdir(parents=True, exist_ok=True)
        self.file = SpooledTemporaryFile(_MAX_IN_MEMORY, dir=str(self._folder))  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def keep(self, value: T) -> "Spooled[T]":
        try:
            offset = self.file.seek(0, os.SEEK_END)
            pickle.dump(value, self.file, pickle.HIGHEST_PROTOCOL)
            self.file.flush()
        except OSError as error:
            fault = f"The keypoints cannot be put in {self._folder}: {error.strerror}."
            raise SpoolError("no_room", f"{fault} Set SIGNSERVE_CACHE_DIR to a folder with room.") from error
        return Spooled(self, offset)


@dataclass(frozen=True, slots=True)
class Spooled(Generic[T]):
    """Each call reads the value anew. One thread at a time."""

    spool: Spool
    offset: int

    def __call__(self) -> T:
        self.spool.file.seek(self.offset)
        value: T = pickle.load(self.spool.file)
        return value
