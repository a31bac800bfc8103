"""Where MediaPipe's networks come from: found or downloaded once, verified, converted and cached."""

import importlib.util
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from rich.console import Console
from rich.progress import Progress

from signserve.bundles.bundle import checksum
from signserve.errors import SignserveError
from signserve.files import write_atomically

_RELEASE = "mediapipe==0.10.21"
# One fixed wheel on any machine: there is none for Python 3.13 or for Linux on ARM, and only its data is used.
_DOWNLOAD = f"pip download {_RELEASE} --no-deps --platform=manylinux_2_28_x86_64 --python-version=3.11"
_WHEEL_SHA256 = "05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3"
_CACHE_FOLDER = "tracker-1"  # a new number whenever the conversion's result changes
_DIGESTS = "SHA256SUMS"
_DOWNLOAD_TIMEOUT_S = 900


@dataclass(frozen=True)
class Original:
    path: str  # under mediapipe/modules/
    sha256: str
    outputs: tuple[int, ...]
    lowest: float = 0.0


ORIGINALS = {
    "person": Original(
        "pose_detection/pose_detection.tflite",
        "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c",
        (0, 1),
        -1.0,
    ),
    "pose": Original(
        "pose_landmark/pose_landmark_full.tflite",
        "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
        (0, 1, 3),
    ),
    "hand_finder": Original(
        "holistic_landmark/hand_recrop.tflite",
        "67d996ce96f9d36fe17d2693022c6da93168026ab2f028f9e2365398d8ac7d5d",
        (0,),
    ),
    "hand": Original(
        "hand_landmark/hand_landmark_lite.tflite",
        "048edd3645c9bf7397d19a9f6e3a42957d6e414c9bea6598030a2e9b624156e6",
        (0, 1),
    ),
    "hand_full": Original(
        "hand_landmark/hand_landmark_full.tflite",
        "11c272b891e1a99ab034208e23937a8008388cf11ed2a9d776ed3d01d0ba00e3",
        (0, 1),
    ),
    "palm": Original(
        "palm_detection/palm_detection_lite.tflite",
        "e9a4aaddf90dda56a87235303cf00e4c2d3fb28725f68fd88772997dac905c18",
        (0, 1),
    ),
}


def network_files(cache_dir: Path, originals: Path | None = None) -> dict[str, Path]:
    """The tracker's ONNX files by name. `originals` is a folder with the .tflite files or the wheel, or the wheel."""
    folder = cache_dir / _CACHE_FOLDER
    files = {name: folder / f"{name}.onnx" for name in ORIGINALS}
    if _are_intact(folder, files):
        return files
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            if not _are_intact(folder, files):
                _fill(folder, files, originals)
    except OSError as error:
        message = f"Cannot store the tracker's networks in {folder}: {error.strerror or error}."
        raise SignserveError("no_cache", f"{message} Name a writable folder with --cache-dir.", 500) from error
    return files


def _digest_line(path: Path) -> bytes:
    return f"{checksum(path.read_bytes())}  {path.name}\n".encode()


def _are_intact(folder: Path, files: dict[str, Path]) -> bool:
    try:
        return all(_digest_line(path) in (folder / _DIGESTS).read_bytes() for path in files.values())
    except OSError:
        return False


def _fill(folder: Path, files: dict[str, Path], originals: Path | None) -> None:
    from signserve.tracking.convert import convert  # tflite is slow to import, and only needed this once

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Fetching MediaPipe's networks (36 MB, once)", total=None)
        flatbuffers = fetch_originals(originals)
        progress.update(task, description="Converting them to ONNX", total=len(files))
        for name, path in files.items():
            model = convert(flatbuffers[name], ORIGINALS[name].outputs, ORIGINALS[name].lowest)
            write_atomically(path, model.SerializeToString())
            progress.advance(task)
    write_atomically(folder / _DIGESTS, map(_digest_line, files.values()))


def fetch_originals(place: Path | None = None) -> dict[str, bytes]:
    """The verified .tflite files: from `place`, else from an installed mediapipe, else from the package index."""
    if place is not None:
        found = _read(place)
    else:
        installed = importlib.util.find_spec("mediapipe")
        found = _read(Path(installed.origin).parent) if installed and installed.origin else {}
        if len(found) < len(ORIGINALS):
            found = _download()
    if missing := [Path(ORIGINALS[name].path).name for name in sorted(ORIGINALS.keys() - found.keys())]:
        message = f"{place} lacks an intact {', '.join(missing)}. Name the wheel of {_RELEASE}, or a folder with it."
        raise SignserveError("no_networks", message, 500)
    return found


def _read(place: Path) -> dict[str, bytes]:
    wheels = [place] if place.is_file() else sorted(place.glob("mediapipe-*.whl"))
    found = {}
    for name, original in ORIGINALS.items():
        copies = [path.read_bytes() for path in place.rglob(Path(original.path).name)]
        for wheel in filter(zipfile.is_zipfile, wheels):
            member = zipfile.Path(wheel, f"mediapipe/modules/{original.path}")
            copies += [member.read_bytes()] if member.exists() else []
        if intact := next((copy for copy in copies if checksum(copy) == original.sha256), None):
            found[name] = intact
    return found


def _download() -> dict[str, bytes]:
    """Through pip, so that the user's own index and proxy apply."""
    advice = f"Try again, or run `{_DOWNLOAD}` elsewhere and name the wheel with --networks."
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", *_DOWNLOAD.split(), "--dest", folder, "--only-binary=:all:", "--no-input"]
        command += ["--disable-pip-version-check", "--retries=2"]
        try:
            subprocess.run(command, capture_output=True, text=True, check=True, timeout=_DOWNLOAD_TIMEOUT_S)
        except subprocess.SubprocessError as error:
            cause = str(getattr(error, "stderr", "") or error).strip().splitlines()[-1]
            raise SignserveError("no_networks", f"Could not download {_RELEASE} ({cause}). {advice}", 500) from error
        wheel = next(Path(folder).glob("*.whl"))
        if checksum(wheel.read_bytes()) != _WHEEL_SHA256:
            raise SignserveError("no_networks", f"The download of {_RELEASE} has the wrong checksum. {advice}", 500)
        return _read(wheel)
