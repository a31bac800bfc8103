"""Taught examples' embeddings in the cache folder, so that each is computed once for a model."""

import hashlib
import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from signserve import __version__
from signserve.bundles.manifest import BaseManifest
from signserve.files import write_atomically
from signserve.keypoints.track import Floats

Embeddings = dict[str, tuple[str, Floats]]  # by an example's key in its listing, its gloss and its embedding
_REVISION = 2  # rises whenever the same file would give another embedding


class EmbeddingCache:
    """A file for each model and vocabulary. A cache that is damaged, full or read-only costs time, not results."""

    def __init__(self, cache_dir: Path, data_dir: Path) -> None:
        self._root = cache_dir / "embeddings" / _digest(str(data_dir.resolve()))

    def read(self, manifest: BaseManifest, vocabulary: str) -> Embeddings:
        try:
            with self._path(manifest, vocabulary).open("rb") as file, np.load(file) as arrays:
                values = zip(arrays["glosses"].tolist(), arrays["embeddings"], strict=True)
                return dict(zip(arrays["keys"].tolist(), values, strict=True))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return {}

    def write(self, manifest: BaseManifest, vocabulary: str, found: Embeddings) -> None:
        content = io.BytesIO()
        glosses = [gloss for gloss, _ in found.values()]
        np.savez(content, keys=list(found), glosses=glosses, embeddings=np.array([each for _, each in found.values()]))
        with suppress(OSError):
            write_atomically(self._path(manifest, vocabulary), content.getvalue())

    def delete(self, vocabulary: str) -> None:
        with suppress(OSError):
            for path in self._root.glob(f"*/{vocabulary}.npz"):
                path.unlink()

    def _path(self, manifest: BaseManifest, vocabulary: str) -> Path:
        """By the model's weights and input, not its name. A release may also change how a sign is cut out."""
        model = [
            __version__,
            _REVISION,
            manifest.weight_checksums,
            manifest.model_dump(mode="json", include={"features"}),
        ]
        return self._root / _digest(json.dumps(model, sort_keys=True)) / f"{vocabulary}.npz"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:24]
