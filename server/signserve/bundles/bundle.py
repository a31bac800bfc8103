"""A model on disk: a folder with a manifest, ONNX files and a card."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import ValidationError

from signserve.bundles.manifest import FORMAT_VERSION, AnyManifest, BaseManifest, Manifest, VltManifest
from signserve.bundles.migrations import upgraded_manifest, upgraded_network
from signserve.errors import SignserveError, explain
from signserve.jsontext import load_json
from signserve.runtime.gpu_thread import explaining_gpu_errors

PRETRAINED = Path(__file__).parent.parent / "pretrained"
DEFAULT_MODEL = "asl"
DEFAULT_SPELLER = "asl-speller"
DEFAULT_TAGGER = "asl-tagger"
MANIFEST = "manifest.json"
CARD = "card.md"
RUN_BUNDLE = "bundle"  # where a training run keeps its bundle
PENDING = ".bundle-pending"  # inside a bundle, the one that is replacing it


N = TypeVar("N")
K = TypeVar("K", bound=BaseManifest)
M = TypeVar("M", bound=BaseManifest, covariant=True)


@dataclass(frozen=True)
class Bundle(Generic[M]):
    folder: Path
    manifest: M

    def read(self, name: str) -> bytes:
        """One of the bundle's files, if it is as it was exported."""
        try:
            content = (self.folder / name).read_bytes()
        except OSError as error:
            raise _damaged(self.folder, f"{name} cannot be read ({error.strerror})") from error
        if checksum(content) != self.manifest.checksums.get(name):
            raise _damaged(self.folder, f"{name} does not match its checksum")
        return content

    def load(self, name: str, kind: Callable[[bytes, str], N], provider: str) -> N:
        """One of its networks."""
        with self.blamed_for(f"{name} cannot be loaded"):
            return kind(upgraded_network(self.manifest, name, self.read(name)), provider)

    @contextmanager
    def blamed_for(self, fault: str) -> Iterator[None]:
        try:
            with explaining_gpu_errors():  # which are not the bundle's fault
                yield
        except SignserveError:
            raise
        except Exception as error:  # ONNX Runtime's own exceptions share no narrower base
            raise _damaged(self.folder, f"{fault} ({' '.join(str(error).split()):.200})") from error

    def of_kind(self, kind: type[K]) -> "Bundle[K]":
        """Raises `wrong_task` unless its manifest is of this kind."""
        if not isinstance(self.manifest, kind):
            raise wrong_task(self.manifest)
        return Bundle(self.folder, self.manifest)

    @property
    def card(self) -> str:
        path = self.folder / CARD
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def open_bundle(name_or_folder: str | Path) -> Bundle[AnyManifest]:
    """A shipped model by its name, or any by its folder or its run's. For a folder called asl, write `./asl`."""
    shipped = sorted(path.parent.name for path in PRETRAINED.glob(f"*/{MANIFEST}"))
    folder = PRETRAINED / name_or_folder if name_or_folder in shipped else Path(name_or_folder)
    for place in (folder / RUN_BUNDLE / PENDING, folder / RUN_BUNDLE, folder / PENDING, folder):
        if (place / MANIFEST).is_file():
            return Bundle(place, read_manifest(place))
    message = f"{name_or_folder} is neither a shipped model ({', '.join(shipped)}) nor a folder with a {MANIFEST}."
    raise SignserveError("unknown_model", message, 404)


def read_manifest(folder: Path) -> AnyManifest:
    try:
        document = load_json((folder / MANIFEST).read_bytes())
    except (OSError, SignserveError) as error:
        raise _damaged(folder, f"{MANIFEST} cannot be read ({error})") from error
    version = document.get("format_version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        message = f"The bundle {folder} has format version {version}; this release reads up to {FORMAT_VERSION}."
        raise SignserveError("unknown_version", f"{message} Upgrade signserve.", 500)
    try:
        document = upgraded_manifest(document)
        return (Manifest if document.get("task", "isolated") == "isolated" else VltManifest).model_validate(document)
    except ValidationError as error:
        raise _damaged(folder, f"in {MANIFEST}, {explain(error.errors())}") from error
    except (KeyError, TypeError) as error:
        raise _damaged(folder, f"{MANIFEST} lacks a field, or has one of the wrong kind ({error})") from error


def wrong_task(manifest: BaseManifest) -> SignserveError:
    if isinstance(manifest, VltManifest) and manifest.task == "spelling":
        advice = "Serve it with --speller, and ask for it with the option `spelling`."
        return SignserveError("wrong_task", f"The model {manifest.name} reads fingerspelling. {advice}", 409)
    if manifest.task == "activity":
        fault = f"The model {manifest.name} tells signing from gestures, and names no sign."
        return SignserveError("wrong_task", f"{fault} Serve it with --tagger.", 409)
    fault = f"The model {manifest.name} reads sentences, and serves /caption and /stream."
    return SignserveError("wrong_task", f"{fault} This needs a model of single signs.", 409)


def _damaged(folder: Path, cause: str) -> SignserveError:
    return SignserveError("damaged_bundle", f"The bundle {folder} is damaged: {cause}. Copy or export it again.", 500)
