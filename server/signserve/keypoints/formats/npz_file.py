"""A NumPy archive of one person's `points` (frames, 75, 4), their `t_ms`, and the picture's `size`."""

import io
import zipfile
import zlib

import numpy as np

from signserve.keypoints.formats.json_frame import checked_size
from signserve.keypoints.formats.numpy_file import read_array
from signserve.keypoints.formats.recorded import RecordedKeypoints, Stepwise, invalid, tidy
from signserve.keypoints.track import POINTS, Track

_NAMES = ("t_ms", "points", "size")
_FIRST_NAME = slice(30, 38)  # of a ZIP file's first member


def looks_like_npz(start: bytes) -> bool:
    return start.startswith(b"PK\x03\x04") and start[_FIRST_NAME] == b"t_ms.npy"


def write_npz(track: Track) -> bytes:
    np.savez(file := io.BytesIO(), t_ms=track.t_ms, points=track.points, size=[track.width, track.height])
    return file.getvalue()


def read_npz(content: bytes, into: RecordedKeypoints, max_bytes: int) -> Stepwise[None]:
    """No array is unpacked beyond `max_bytes`."""
    damaged = invalid(
        f"The .npz file needs whole arrays `t_ms`, `points` (frames, {POINTS}, 4) and `size`. Save it again."
    )
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            t_ms, points, size = (read_array(archive.open(f"{name}.npy").read(max_bytes)) for name in _NAMES)
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, ValueError, RuntimeError, OSError) as error:
        raise damaged from error
    if t_ms.ndim != 1 or points.shape != (len(t_ms), POINTS, 4) or size.shape != (2,) or not np.isfinite(t_ms).all():
        raise damaged
    into.width, into.height = checked_size(*size.tolist())
    for time, frame in zip(t_ms.tolist(), points, strict=True):
        yield None
        into.add(time, tidy(frame[None]))
