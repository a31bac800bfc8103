"""A NumPy archive of one person's `points` (frames, 75, 4), their `t_ms`, and the picture's `size`."""

import io
import math
import zipfile
from collections.abc import Iterator
from typing import IO

import numpy as np

from signserve.errors import SignserveError
from signserve.keypoints.formats.json_frame import checked_size
from signserve.keypoints.formats.numpy_file import read_array, read_header
from signserve.keypoints.formats.recorded import RecordedKeypoints, Stepwise, invalid, tidy, too_many_frames
from signserve.keypoints.track import POINTS, Floats, Track
from signserve.zips import MAX_READ_BYTES, ZIP_ERRORS, open_zip

_FRAME = (POINTS, 4)


def looks_like_npz(start: bytes) -> bool:
    """A ZIP file whose first member is an array."""
    name = start[30 : 30 + int.from_bytes(start[26:28], "little")]
    return start.startswith(b"PK\x03\x04") and name.endswith(b".npy")


def write_npz(track: Track) -> bytes:
    np.savez(file := io.BytesIO(), t_ms=track.t_ms, points=track.points, size=[track.width, track.height])
    return file.getvalue()


def read_npz(file: IO[bytes], into: RecordedKeypoints, max_frames: int) -> Stepwise[None]:
    try:
        with open_zip(file) as archive:
            if missing := {"t_ms.npy", "points.npy", "size.npy"}.difference(archive.namelist()):
                raise _damaged(f"It has no `{min(missing).removesuffix('.npy')}`.")
            if {each.compress_type for each in archive.infolist()} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise _damaged("It is not compressed as NumPy does it.")  # other methods unpack without a bound
            t_ms, size = (_whole(archive, name) for name in ("t_ms.npy", "size.npy"))
            if t_ms.ndim != 1 or size.shape != (2,) or not np.isfinite(t_ms).all():
                raise _damaged()
            if len(t_ms) > max_frames:
                raise too_many_frames(max_frames)
            into.width, into.height = checked_size(*size.tolist())
            for time, frame in zip(t_ms, _frames(archive, len(t_ms)), strict=True):
                yield None
                into.add(float(time), tidy(frame[None]))
    except ZIP_ERRORS as error:
        raise _damaged() from error


def _whole(archive: zipfile.ZipFile, name: str) -> Floats:
    with archive.open(name) as member:
        return read_array(member.read(MAX_READ_BYTES))


def _frames(archive: zipfile.ZipFile, count: int) -> Iterator[Floats]:
    with archive.open("points.npy") as member:
        shape, is_fortran, dtype = read_header(member)
        if not count:
            return
        if shape != (count, *_FRAME):
            raise _damaged(f"Its `points` are {shape}, for {count} times.")
        if is_fortran:
            yield from _whole(archive, "points.npy")
            return
        for _ in range(count):
            yield np.frombuffer(member.read(math.prod(_FRAME) * dtype.itemsize), dtype).reshape(_FRAME)


def _damaged(*details: str) -> SignserveError:
    needs = f"The .npz file needs whole arrays `t_ms`, `points` (frames, {POINTS}, 4) and `size`."
    return invalid(" ".join([needs, *details, "Save it again."]))
