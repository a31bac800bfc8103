"""Users' vocabularies on disk, format version 1.

    NAME/vocabulary.json     {"format_version", "glosses"}: which of a model's own signs it has
    NAME/examples/ID.json    a keypoint file with a "gloss" added

Every change is one rename, made under that vocabulary's own file lock, so processes can share the folder and a
kill loses nothing that was acknowledged. Nothing here depends on a model.
"""

import io
import json
import os
import re
import shutil
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

from filelock import FileLock, Timeout

from signserve.bundles.manifest import NAME_PATTERN
from signserve.errors import SignserveError
from signserve.files import sync_folder, write_atomically
from signserve.jsontext import load_json
from signserve.keypoints.formats.json_file import read_json, write_json
from signserve.keypoints.formats.recorded import RecordedKeypoints, Stepwise
from signserve.keypoints.plausibility import Body, HandSides
from signserve.keypoints.track import Track
from signserve.runtime.steps import Steps, run_steps
from signserve.vocabulary.archive import VocabularyArchive
from signserve.vocabulary.glosses import clean_gloss

FORMAT_VERSION = 1
_HEAD = "vocabulary.json"
_EXAMPLES = "examples"
_LOCKS = ".locks"
_ID = re.compile(r"[0-9a-f]{24}")
_MAX_HEAD_BYTES = 4 << 20
_COARSEST_CLOCK_S = 3

StepRunner = Callable[[Steps[Any]], Any]  # does the work of parsing or writing an example, and may raise to give up


@dataclass(frozen=True)
class Listing:
    """What a vocabulary holds now. Equal listings mean equal vocabularies.

    `examples` maps each id, oldest first, to a key that changes with its file: an import may bring an id back.
    """

    glosses: tuple[str, ...]
    examples: dict[str, str]


@dataclass(frozen=True)
class Example:
    gloss: str
    track: Track

    def as_json(self) -> Steps[str]:
        """A keypoint file with its `gloss`."""
        return write_json(self.track.frames(), self.track.width, self.track.height, gloss=self.gloss)


class VocabularyStore:
    def __init__(self, data_dir: Path, max_examples: int, max_import_bytes: int = 2 << 30) -> None:
        self._root = data_dir / "vocabularies"
        self._max_examples = max_examples
        self._max_import_bytes = max_import_bytes

    def names(self) -> list[str]:
        found = (path.parent.name for path in self._root.glob(f"*/{_HEAD}"))
        return sorted(name for name in found if re.fullmatch(NAME_PATTERN, name))

    def stamp(self, name: str) -> tuple[int, ...] | None:
        """Equal stamps mean equal listings. None just after a change, as a file's time may be too coarse to tell."""
        folder = self._folder(name)
        try:
            found = [path.stat() for path in (folder / _HEAD, folder / _EXAMPLES)]
        except OSError:
            return None
        if time.time() - max(each.st_ctime for each in found) < _COARSEST_CLOCK_S:
            return None
        return tuple(value for each in found for value in (each.st_ino, each.st_mtime_ns, each.st_ctime_ns))

    def listing(self, name: str) -> Listing:
        folder = self._folder(name)
        try:
            head = (folder / _HEAD).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            raise _no_vocabulary(name) from None
        with _stored(f"{name}/{_HEAD}", "Set its glosses again with PUT; its examples are untouched."):
            return Listing(_parse_head(head), dict(sorted(_example_keys(folder / _EXAMPLES))))

    def example(self, name: str, example_id: str) -> Stepwise[Example]:
        try:
            file = self._example_path(name, example_id).open("rb")
        except FileNotFoundError:
            raise _no_example(name, example_id) from None
        with file, _stored(f"{name}/{_EXAMPLES}/{example_id}.json", "Delete that example, and teach it again."):
            return (yield from _read_example(file))

    def ensure(self, name: str) -> None:
        """Creates the vocabulary, empty, unless it is there."""
        path = self._folder(name) / _HEAD
        with self._writing(name):
            if not path.exists():
                write_atomically(path, _head([]))
                sync_folder(self._root)

    def set_glosses(self, name: str, glosses: Sequence[str]) -> None:
        path = self._folder(name) / _HEAD
        with self._writing(name):
            try:
                self.listing(name)  # a newer release's vocabulary must not be overwritten
            except SignserveError as error:
                if error.code == "unknown_version":
                    raise
            write_atomically(path, _head(glosses))
            sync_folder(self._root)

    def add(self, name: str, example: Example, run: StepRunner = run_steps) -> str:
        content = run(example.as_json()).encode()
        example_id = f"{time.time_ns():016x}{uuid4().hex[:8]}"  # so ids sort by age
        with self._writing(name):
            self._check_count(len(self.listing(name).examples) + 1)
            write_atomically(self._example_path(name, example_id), content)
            sync_folder(self._folder(name))
        return example_id

    def forget(self, name: str, example_id: str) -> None:
        with self._writing(name):
            if example_id not in self.listing(name).examples:
                raise _no_example(name, example_id)
            self._example_path(name, example_id).unlink()
            sync_folder(self._folder(name) / _EXAMPLES)

    def delete(self, name: str) -> None:
        with self._writing(name):
            if not self._folder(name).is_dir():
                self.listing(name)
            leaving = self._folder(name).rename(self._root / f".{name}.{uuid4().hex}.deleted")
            sync_folder(self._root)
            shutil.rmtree(leaving)

    def export(self, name: str) -> bytes:
        """The folder as a ZIP file."""
        content = io.BytesIO()
        members = [_HEAD, *(f"{_EXAMPLES}/{each}.json" for each in self.listing(name).examples)]
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for member in members:
                with suppress(FileNotFoundError):  # it was deleted meanwhile
                    archive.write(self._folder(name) / member, member)
        if name not in self.names():
            raise _no_vocabulary(name)
        return content.getvalue()

    def restore(self, name: str, file: IO[bytes], run: StepRunner = run_steps) -> None:
        """Creates a vocabulary from an exported file, wholly or not at all. It never replaces one."""
        folder = self._folder(name)
        self.remove_leftovers()
        with self._writing(name):
            if any(folder.glob("*")):  # even without its glosses, as its examples may be wanted
                message = f"There is already a vocabulary {name!r}. Import under another name, or delete it first."
                raise SignserveError("vocabulary_exists", message, 409)
            pattern = rf"{re.escape(_HEAD)}|{_EXAMPLES}/{_ID.pattern}\.json"
            archive = VocabularyArchive(file, pattern, self._max_import_bytes)
            examples = archive.names - {_HEAD}
            self._check_count(len(examples))
            with tempfile.TemporaryDirectory(prefix=f".{name}.", suffix=".tmp", dir=self._root) as workspace:
                draft = Path(workspace) / "new"
                write_atomically(draft / _HEAD, archive.pieces(_HEAD))
                with (draft / _HEAD).open("rb") as head:
                    _parse_head(head.read(_MAX_HEAD_BYTES))
                for member in examples:
                    write_atomically(draft / member, archive.pieces(member))
                    with (draft / member).open("rb") as example:
                        run(_read_example(example))
                draft.rename(folder)
                sync_folder(self._root)

    def remove_leftovers(self) -> None:
        """Of imports and deletions that were killed. One that is under way holds its vocabulary's lock."""
        with suppress(OSError):
            for path in (*self._root.glob(".*.tmp"), *self._root.glob(".*.deleted")):
                name = path.stem.rpartition(".")[0][1:]
                with suppress(Timeout), FileLock(self._root / _LOCKS / name, timeout=0) if name else nullcontext():
                    shutil.rmtree(path, ignore_errors=True)

    def _check_count(self, examples: int) -> None:
        if examples > self._max_examples:
            message = f"A vocabulary holds at most {self._max_examples} examples. Delete some, or raise --max-examples."
            raise SignserveError("too_many_examples", message, 413)

    def _folder(self, name: str) -> Path:
        if not re.fullmatch(NAME_PATTERN, name):
            raise SignserveError("bad_name", "A vocabulary's name is 1 to 64 of a-z, 0-9, '_' and '-'.")
        return self._root / name

    def _example_path(self, name: str, example_id: str) -> Path:
        if not _ID.fullmatch(example_id):
            raise _no_example(name, example_id)
        return self._folder(name) / _EXAMPLES / f"{example_id}.json"

    @contextmanager
    def _writing(self, name: str) -> Iterator[None]:
        lock = self._root / _LOCKS / self._folder(name).name
        try:
            lock.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(lock):
                yield
        except OSError as error:
            message = f"The data folder cannot be written ({error.strerror or error}). Nothing stored was lost."
            raise SignserveError("cannot_store", f"{message} Free some space, or set --data-dir.", 507) from error


@contextmanager
def _stored(file: str, advice: str) -> Iterator[None]:
    """A fault in a stored file is the server's, not the request's."""
    try:
        yield
    except SignserveError as error:
        if error.code == "unknown_version":
            raise SignserveError(error.code, f"vocabularies/{file}: {error}", 409) from error
        raise SignserveError("damaged_vocabulary", f"vocabularies/{file} is damaged. {advice}", 409) from error


def _example_keys(folder: Path) -> Iterator[tuple[str, str]]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            example_id, _, ending = entry.name.partition(".")
            if ending == "json" and _ID.fullmatch(example_id):
                with suppress(FileNotFoundError):
                    found = entry.stat()
                    yield example_id, f"{example_id}-{found.st_size}-{found.st_mtime_ns}"


def _no_vocabulary(name: str) -> SignserveError:
    message = f"There is no vocabulary {name!r}. GET /vocabularies lists them, and PUT creates one."
    return SignserveError("unknown_vocabulary", message, 404)


def _no_example(name: str, example_id: str) -> SignserveError:
    return SignserveError("unknown_example", f"The vocabulary {name!r} has no example {example_id!r:.40}.", 404)


def _head(glosses: Sequence[str]) -> bytes:
    return json.dumps({"format_version": FORMAT_VERSION, "glosses": list(dict.fromkeys(glosses))}).encode()


def _parse_head(content: bytes) -> tuple[str, ...]:
    head = load_json(content)
    version = head.get("format_version") if isinstance(head, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        message = f"The vocabulary has format version {version}; this release reads up to {FORMAT_VERSION}."
        raise SignserveError("unknown_version", f"{message} Upgrade signserve.")
    if version != FORMAT_VERSION or not isinstance(head.get("glosses"), list):
        raise SignserveError("bad_vocabulary", f'{_HEAD} needs "format_version" and a list of "glosses".')
    return tuple(map(clean_gloss, head["glosses"]))


def _read_example(file: IO[bytes]) -> Stepwise[Example]:
    """It is not judged as an upload is, since an earlier release may have stored what this one would refuse."""
    frames = []
    sides = HandSides()
    with closing(RecordedKeypoints()) as recorded:
        gloss = clean_gloss((yield from read_json(file, recorded)))
        for frame, *_ in recorded.frames():
            frames.append(sides(frame, Body(frame)))
            yield None
    return Example(gloss, Track.of(frames))
