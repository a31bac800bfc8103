"""Keypoints for many files, on every core, and cached by each file's content."""

import multiprocessing
import zipfile
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np

from signserve.bundles.bundle import checksum
from signserve.errors import SignserveError
from signserve.files import write_atomically
from signserve.inputs.reader import TrackReader
from signserve.keypoints.formats.npz_file import write_npz
from signserve.keypoints.formats.reader import SNIFFED_BYTES, is_keypoint_file
from signserve.keypoints.track import Track
from signserve.runtime.cores import usable_cores
from signserve.schemas import InputOptions
from signserve.settings import Settings
from signserve.tracking.tracker import REVISION
from signserve_training.data.fingerprint import file_digest
from signserve_training.data.lazy_signs import in_batches

_FILES_AT_ONCE = 512  # the tracks that may wait in memory behind a slow one


def extract_all(
    paths: Mapping[Path, InputOptions], settings: Settings, long: Collection[Path] = ()
) -> Iterator[tuple[Path, Track | str]]:
    """Each path with its track, or with the reason that it has none. Those that are `long` may have any length."""
    folder = settings.cache_dir / f"keypoints-{settings.extractor}-{REVISION}"
    wanted: dict[Path, Path] = {}
    for path, options in paths.items():
        try:
            digest = _key(path, options)
        except OSError as error:
            yield path, f"It cannot be opened: {error.strerror}."
            continue
        stored = folder / (f"{digest}-recording.npz" if path in long else f"{digest}.npz")
        if track := _load(stored):
            yield path, track
        else:
            wanted[path] = stored
    if wanted:
        settings_json = settings.model_dump_json()
        _reader(settings_json)  # fetches the networks once, and fails here rather than in each worker
        # A fork would copy the locks of torch's and ONNX Runtime's threads.
        with ProcessPoolExecutor(min(usable_cores(), len(wanted)), multiprocessing.get_context("spawn")) as pool:
            for some in in_batches(wanted, _FILES_AT_ONCE):
                jobs = [(path, wanted[path], paths[path], path in long) for path in some]
                tracks = pool.map(partial(_extract, settings_json), *zip(*jobs, strict=True))
                yield from zip(some, tracks, strict=True)


def _key(path: Path, options: InputOptions) -> str:
    """A video has its own rate and shape, so it is not tracked again when those options change."""
    with path.open("rb") as file:
        unused = set() if is_keypoint_file(file.read(SNIFFED_BYTES)) else {"fps", "aspect"}
    changed = options.model_dump(exclude_defaults=True, exclude=unused)
    return file_digest(path).hex() + (f"-{checksum(repr(changed).encode())[:12]}" if changed else "")


@cache
def _reader(settings_json: str) -> TrackReader:
    return TrackReader(Settings.model_validate_json(settings_json))


def _extract(settings_json: str, path: Path, stored: Path, options: InputOptions, is_long: bool) -> Track | str:
    reader = _reader(settings_json)
    try:
        with path.open("rb") as file:
            track = reader.read_recording(file, options) if is_long else reader.read(file, options)
    except SignserveError as error:
        return error.message
    with suppress(OSError):  # a full cache costs time, not results
        write_atomically(stored, write_npz(track))
    return track


def _load(stored: Path) -> Track | None:
    try:
        with stored.open("rb") as file, np.load(file) as arrays:
            return Track(arrays["t_ms"], arrays["points"], *arrays["size"].tolist())
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return None
