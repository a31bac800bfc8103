"""Packs a vocabulary into one ZIP file; and unpacks one, which anyone may have made, within bounds."""

import io
import os
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from signserve.errors import SignserveError
from signserve.files import write_atomically
from signserve.keypoints.formats.recorded import Stepwise
from signserve.runtime.steps import StepRunner
from signserve.vocabulary.layout import EXAMPLE_ID, EXAMPLES, HEAD, Example, Head
from signserve.zips import ZIP_ERRORS, open_zip

_MAX_RATIO = 50  # of the unpacked size to the file's; an export's is about 4
_MIN_ALLOWED_BYTES = 64 << 20
_MAX_HEAD_BYTES = 4 << 20
_DAMAGED = "damaged"  # an export's folder for the examples that cannot be read
_EXAMPLE = re.compile(rf"{EXAMPLES}/{EXAMPLE_ID.pattern}\.json")


def pack(head: Head, examples: Mapping[Path, bool]) -> bytes:
    """`examples` says of each file whether it can be read. An import passes over those that cannot."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(HEAD, head.as_json())
        for path, is_sound in examples.items():
            with suppress(FileNotFoundError):  # it was deleted meanwhile
                archive.write(path, f"{EXAMPLES if is_sound else _DAMAGED}/{path.name}")
    return content.getvalue()


class VocabularyArchive:
    """It may have been unzipped and zipped again, inside a folder and among other files. No other file is opened."""

    def __init__(self, file: IO[bytes], max_bytes: int) -> None:
        max_bytes = min(max_bytes, max(_MAX_RATIO * file.seek(0, os.SEEK_END), _MIN_ALLOWED_BYTES))
        with _zip_errors():
            self._archive = open_zip(file)
        paths = {member.filename.replace("\\", "/"): member for member in self._archive.infolist()}
        folders = [path.removesuffix(HEAD) for path in paths if path.rpartition("/")[2] == HEAD]
        if len(folders) != 1:
            fault = (
                f"holds {len(folders)} vocabularies. Zip each alone" if folders else f"has no {HEAD}. Export it again"
            )
            raise SignserveError("bad_vocabulary", f"The ZIP file {fault}.")
        inside = {path.removeprefix(folders[0]): each for path, each in paths.items() if path.startswith(folders[0])}
        self.examples = list(filter(_EXAMPLE.fullmatch, inside))
        self._members = {name: inside[name] for name in (HEAD, *self.examples)}
        members = self._members.values()
        # Python unpacks the other methods with no bound, whatever size the file states.
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            message = "The ZIP file is packed with bzip2, LZMA or the like. Zip it with Deflate, or export it again."
            raise SignserveError("bad_vocabulary", message)
        if (size := sum(member.file_size for member in members)) > max_bytes:
            message = f"The vocabulary unpacks to {size:,} bytes, and a file of this size may to {max_bytes:,}."
            raise SignserveError("too_large", f"{message} Export it again, or zip it with no compression.", 413)

    def unpack(self, folder: Path, run: StepRunner) -> Head:
        """Raises if one of the files cannot be read."""
        write_atomically(folder / HEAD, self._pieces(HEAD))
        with (folder / HEAD).open("rb") as file:
            head = Head.parse(file.read(_MAX_HEAD_BYTES))
        for name in self.examples:
            write_atomically(folder / name, self._pieces(name))
            with (folder / name).open("rb") as file:
                run(_checked_example(file, name))
        return head

    def _pieces(self, name: str) -> Iterator[bytes]:
        with _zip_errors(), self._archive.open(self._members[name]) as member:
            yield from iter(lambda: member.read(1 << 18), b"")


def _checked_example(file: IO[bytes], name: str) -> Stepwise[None]:
    try:
        yield from Example.read(file)
    except SignserveError as error:
        advice = "To import the rest, take that file out of the ZIP file."
        raise SignserveError(error.code, f"{name} cannot be read. {error} {advice}", error.status) from error


@contextmanager
def _zip_errors() -> Iterator[None]:
    try:
        yield
    except ZIP_ERRORS as error:
        message = "The file is not a whole exported vocabulary. Export it again."
        raise SignserveError("bad_vocabulary", message) from error
