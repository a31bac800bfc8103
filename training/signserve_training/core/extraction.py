"""Keypoints for many files, on every core, and cached by each file's content."""

import hashlib
import io
import multiprocessing
import zipfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from signserve.errors import SignserveError
from signserve.files import write_atomically
from signserve.keypoints.track import Track
from signserve.runtime.cores import usable_cores
from signserve.service.reader import TrackReader
from signserve.service.settings import Settings
from signserve.tracking.tracker import REVISION


def extract_all(paths: Sequence[Path], settings: Settings) -> Iterator[tuple[Path, Track | str]]:
    """Each path with its track, or with the reason that it has none."""
    wanted: dict[Path, Path] = {}
    for path in paths:
        try:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            yield path, f"It cannot be opened: {error.strerror}."
            continue
        stored = settings.cache_dir / f"keypoints-{settings.extractor}-{REVISION}" / f"{digest}.npz"
        if track := _load(stored):
            yield path, track
        else:
            wanted[path] = stored
    if wanted:
        options = settings.model_dump_json()
        _reader(options)  # fetches the networks once, and fails here rather than in each worker
        # A fork would copy the locks of torch's and ONNX Runtime's threads.
        with ProcessPoolExecutor(min(usable_cores(), len(wanted)), multiprocessing.get_context("spawn")) as pool:
            yield from zip(wanted, pool.map(_extract, wanted, wanted.values(), [options] * len(wanted)), strict=True)


@cache
def _reader(settings_json: str) -> TrackReader:
    return TrackReader(Settings.model_validate_json(settings_json))


def _extract(path: Path, stored: Path, settings_json: str) -> Track | str:
    try:
        with path.open("rb") as file:
            track = _reader(settings_json).read(file)
    except SignserveError as error:
        return error.message
    content = io.BytesIO()
    np.savez(content, t_ms=track.t_ms, points=track.points, size=[track.width, track.height])
    with suppress(OSError):  # a full cache costs time, not results
        write_atomically(stored, content.getvalue())
    return track


def _load(stored: Path) -> Track | None:
    try:
        with stored.open("rb") as file, np.load(file) as arrays:
            return Track(arrays["t_ms"], arrays["points"], *arrays["size"].tolist())
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return None
