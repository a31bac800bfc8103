"""Users' vocabularies on disk, a folder for each.

Every change is one rename, made under that vocabulary's own file lock, so processes can share the folder and a
kill loses nothing that was acknowledged. A change to `extends`, and a deletion, also take a lock that all share.
"""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple
from uuid import uuid4

from filelock import FileLock, Timeout

from signserve.errors import SignserveError
from signserve.files import sync_folder, write_atomically
from signserve.keypoints.formats.recorded import Stepwise
from signserve.runtime.steps import StepRunner, run_steps
from signserve.schemas import NAME_PATTERN
from signserve.vocabulary.archive import VocabularyArchive
from signserve.vocabulary.glosses import folded
from signserve.vocabulary.layout import EXAMPLE_ID, EXAMPLES, HEAD, Example, Head, checked_name

_LOCKS = ".locks"
_LINKS_LOCK = ".extends"
_COARSEST_CLOCK_S = 3
_TAG_LENGTH = 8  # an id is the time, so that ids sort by age, and then a tag


class Quota(NamedTuple):
    """What a vocabulary may hold once a token has added to it."""

    examples: int
    size: int


@dataclass(frozen=True)
class Listing:
    """What a vocabulary holds now. Equal listings mean equal vocabularies.

    `examples` maps each id, oldest first, to a key that changes with its file: an import may bring an id back.
    `size` is their bytes.
    """

    head: Head
    examples: dict[str, str]
    size: int


class VocabularyStore:
    """`shipped` gives the names that may be extended though they are not stored."""

    def __init__(
        self,
        data_dir: Path,
        max_examples: int,
        max_import_bytes: int = 2 << 30,
        shipped: Callable[[], Collection[str]] = tuple,
    ) -> None:
        self._root = data_dir / "vocabularies"
        self._max_examples = max_examples
        self._max_import_bytes = max_import_bytes
        self._shipped = shipped

    def names(self) -> list[str]:
        found = (path.parent.name for path in self._root.glob(f"*/{HEAD}"))
        return sorted(name for name in found if re.fullmatch(NAME_PATTERN, name))

    def stamp(self, name: str) -> tuple[int, ...] | None:
        """Equal stamps mean equal listings. None just after a change, as a file's time may be too coarse to tell."""
        folder = self._folder(name)
        found = []
        for member in (HEAD, EXAMPLES):
            with suppress(OSError):
                found.append((folder / member).stat())
        if not found or time.time() - max(each.st_ctime for each in found) < _COARSEST_CLOCK_S:
            return None
        return tuple(value for each in found for value in (each.st_ino, each.st_mtime_ns, each.st_ctime_ns))

    def head(self, name: str) -> Head:
        try:
            content = (self._folder(name) / HEAD).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            raise no_vocabulary(name) from None
        with _stored(f"{name}/{HEAD}", "Set its glosses again with PUT, which keeps its examples, or delete it."):
            return Head.parse(content)

    def listing(self, name: str) -> Listing:
        head, files = self.head(name), sorted(_example_files(self._folder(name) / EXAMPLES))
        keys = {each: f"{each}-{found.st_size}-{found.st_mtime_ns}" for each, found in files}
        return Listing(head, keys, sum(found.st_size for _, found in files))

    def lineage(self, names: Sequence[str]) -> list[str]:
        """These and all that they extend, as far as that can be read."""
        found = list(dict.fromkeys(names))
        for name in found:
            with suppress(SignserveError):
                found += [each for each in self.head(name).extends if each not in found]
        return found

    def example(self, name: str, example_id: str) -> Stepwise[Example]:
        try:
            file = self.example_path(name, example_id).open("rb")
        except FileNotFoundError:
            raise _no_example(name, example_id) from None
        with file, _stored(f"{name}/{EXAMPLES}/{example_id}.json", "Delete that example, and teach it again."):
            return (yield from Example.read(file))

    def example_path(self, name: str, example_id: str) -> Path:
        if not EXAMPLE_ID.fullmatch(example_id):
            raise _no_example(name, example_id)
        return self._folder(name) / EXAMPLES / f"{example_id}.json"

    def ensure(self, name: str) -> None:
        """Creates the vocabulary, empty, unless it is there."""
        path = self._folder(name) / HEAD
        with self._writing(name):
            if not path.exists():
                write_atomically(path, Head().as_json())
                sync_folder(self._root)

    def set_head(self, name: str, glosses: Sequence[str] | None, extends: Sequence[str] | None = None) -> None:
        """Creates the vocabulary if need be. What is None stays as it is."""
        with self._writing(name), self._locked(_LINKS_LOCK) if extends else nullcontext():
            before = Head()
            try:
                before = self.head(name)
            except SignserveError as error:
                if error.code == "unknown_version":  # a newer release's vocabulary must not be overwritten
                    raise
            self._check_links(name, extends or ())
            head = Head(
                before.glosses if glosses is None else tuple(glosses),
                before.extends if extends is None else tuple(extends),
            )
            write_atomically(self._folder(name) / HEAD, head.as_json())
            sync_folder(self._root)

    def add(
        self, name: str, example: Example, run: StepRunner = run_steps, digest: str = "", quota: Quota | None = None
    ) -> str:
        """`digest` is of what the example was made from, in hex. If that is there with this gloss, it gives its id."""
        content = run(example.as_json()).encode()
        tag = (digest or uuid4().hex)[:_TAG_LENGTH]
        with self._writing(name):
            listing = self.listing(name)
            for example_id in (each for each in listing.examples if each.endswith(tag)):
                with suppress(SignserveError):
                    if folded(run(self.example(name, example_id)).gloss) == folded(example.gloss):
                        return example_id
            self._check_count(len(listing.examples) + 1)
            if quota and (len(listing.examples) >= quota.examples or listing.size + len(content) > quota.size):
                fault = f"A token may fill a vocabulary to {quota.examples} examples and {quota.size:,} bytes."
                raise SignserveError("too_many_examples", f"{fault} Delete some examples.", 413)
            example_id = f"{time.time_ns():016x}{tag}"
            write_atomically(self.example_path(name, example_id), content)
            sync_folder(self._folder(name))
        return example_id

    def forget(self, name: str, example_id: str) -> None:
        with self._writing(name):
            if example_id not in self.listing(name).examples:
                raise _no_example(name, example_id)
            self.example_path(name, example_id).unlink()
            sync_folder(self._folder(name) / EXAMPLES)

    def delete(self, name: str) -> None:
        """Whatever state it is in, unless another extends it."""
        with self._writing(name):
            if not self._folder(name).is_dir():
                raise no_vocabulary(name)
            with self._locked(_LINKS_LOCK):
                if heirs := self._heirs(name):
                    listed = ", ".join(heirs[:3]) + f" and {len(heirs) - 3} more" * (len(heirs) > 3)
                    advice = "Delete those first, or take it out of their `extends`."
                    raise SignserveError("vocabulary_in_use", f"{name!r} is extended by {listed}. {advice}", 409)
                leaving = self._folder(name).rename(self._root / f".{name}.{uuid4().hex}.deleted")
            sync_folder(self._root)
            shutil.rmtree(leaving)

    def restore(self, name: str, file: IO[bytes], run: StepRunner = run_steps) -> None:
        """Creates a vocabulary from an exported file, wholly or not at all. It never replaces one."""
        folder = self._folder(name)
        self.remove_leftovers()
        with self._writing(name):
            if any(folder.glob("*")):  # even without its glosses, as its examples may be wanted
                message = f"There is already a vocabulary {name!r}. Import under another name, or delete it first."
                raise SignserveError("vocabulary_exists", message, 409)
            archive = VocabularyArchive(file, self._max_import_bytes)
            self._check_count(len(archive.examples))
            with tempfile.TemporaryDirectory(prefix=f".{name}.", suffix=".tmp", dir=self._root) as workspace:
                head = archive.unpack(draft := Path(workspace) / "new", run)
                with self._locked(_LINKS_LOCK) if head.extends else nullcontext():
                    self._check_links(name, head.extends)
                    draft.rename(folder)
                sync_folder(self._root)

    def remove_leftovers(self) -> None:
        """Of imports and deletions that were killed. One that is under way holds its vocabulary's lock."""
        with suppress(OSError):
            for path in (*self._root.glob(".*.tmp"), *self._root.glob(".*.deleted")):
                name = path.stem.rpartition(".")[0][1:]
                with suppress(Timeout), FileLock(self._root / _LOCKS / name, timeout=0) if name else nullcontext():
                    shutil.rmtree(path, ignore_errors=True)

    def _heirs(self, name: str) -> list[str]:
        heirs = []
        for other in self.names():
            with suppress(SignserveError, OSError):
                heirs += [other] * (other != name and name in self.head(other).extends)
        return heirs

    def _check_links(self, name: str, extends: Sequence[str]) -> None:
        for other in extends:
            if name in self.lineage([other]):
                fault = "it is that vocabulary" if other == name else "that one builds on it"
                raise SignserveError("bad_extends", f"{name!r} cannot extend {other!r}, since {fault}.")
            if other not in self._shipped():
                self.head(other)

    def _check_count(self, examples: int) -> None:
        if examples > self._max_examples:
            message = f"A vocabulary holds at most {self._max_examples} examples. Delete some, or raise --max-examples."
            raise SignserveError("too_many_examples", message, 413)

    def _folder(self, name: str) -> Path:
        return self._root / checked_name(name)

    def _locked(self, name: str) -> FileLock:
        (self._root / _LOCKS).mkdir(parents=True, exist_ok=True)
        return FileLock(self._root / _LOCKS / name)

    @contextmanager
    def _writing(self, name: str) -> Iterator[None]:
        try:
            with self._locked(checked_name(name)):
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


def _example_files(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            example_id, _, ending = entry.name.partition(".")
            if ending == "json" and EXAMPLE_ID.fullmatch(example_id):
                with suppress(FileNotFoundError):
                    yield example_id, entry.stat()


def no_vocabulary(name: str) -> SignserveError:
    message = f"There is no vocabulary {name!r}. GET /vocabularies lists them, and PUT creates one."
    return SignserveError("unknown_vocabulary", message, 404)


def _no_example(name: str, example_id: str) -> SignserveError:
    return SignserveError("unknown_example", f"The vocabulary {name!r} has no example {example_id!r:.40}.", 404)
