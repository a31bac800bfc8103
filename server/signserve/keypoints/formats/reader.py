"""Reads a keypoint file of any format. Its content decides which."""

import math
import os
from collections.abc import Iterable
from itertools import count
from typing import IO

import numpy as np

from signserve.errors import SignserveError
from signserve.keypoints import landmarks
from signserve.keypoints.formats.json_file import looks_like_json, read_json
from signserve.keypoints.formats.npz_file import looks_like_npz, read_npz
from signserve.keypoints.formats.numpy_file import looks_like_numpy, numpy_frames
from signserve.keypoints.formats.pose_file import looks_like_pose, read_pose
from signserve.keypoints.formats.recorded import MAX_FRAMES, RecordedKeypoints, Stepwise, invalid, tidy
from signserve.keypoints.formats.table_file import looks_like_csv, looks_like_parquet, read_table
from signserve.keypoints.track import Floats
from signserve.schemas import InputOptions, Notice

SNIFFED_BYTES = 1 << 16
_STREAMED_BYTES = 1 << 30  # four hours from /keypoints take two thirds of this
_OTHER_BYTES = 32 << 20  # JSON and .npz are read a frame at a time, and the other formats whole
_USUAL_FPS = 30
_HEIGHT = 1000
_ASPECTS = (9 / 16, 3 / 4, 1, 4 / 3, 16 / 9)
_EYES_ABOVE_SHOULDERS = 0.66  # shoulder widths, in most adults
_BYTES_A_FRAME = 256  # of such a file, for each that it may have beyond `MAX_FRAMES`


def is_keypoint_file(start: bytes) -> bool:
    kinds = (looks_like_json, looks_like_pose, looks_like_numpy, looks_like_npz, looks_like_parquet, looks_like_csv)
    return any(looks_like(start) for looks_like in kinds)


def read_keypoints(
    file: IO[bytes], start: bytes, into: RecordedKeypoints, options: InputOptions, limit: int | None, max_depth: int
) -> Stepwise[None]:
    """`start` is the file's first `SNIFFED_BYTES`. By default, the `limit` on its bytes depends on its format."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    is_json = looks_like_json(start) and not looks_like_pose(start)
    if size > (max_bytes := limit or (_STREAMED_BYTES if is_json or looks_like_npz(start) else _OTHER_BYTES)):
        message = f"A keypoint file of this kind may have {max_bytes:,} bytes. Send a shorter part."
        raise SignserveError("too_large", message, 413)
    max_frames = max(MAX_FRAMES, size // _BYTES_A_FRAME)
    if is_json:
        yield from read_json(file, into, max_depth, max_frames)
    elif looks_like_pose(start):
        yield from read_pose(file.read(), into)
    elif looks_like_npz(start):
        yield from read_npz(file, into, max_frames)
    elif looks_like_numpy(start):
        yield from _add_frames(into, count(), False, numpy_frames(file.read()), options)
    else:
        stamps, are_times, frames = yield from read_table(file, is_parquet=looks_like_parquet(start))
        stamps = stamps if are_times else stamps - stamps.min()
        yield from _add_frames(into, stamps.tolist(), are_times, frames, options)


def _add_frames(
    into: RecordedKeypoints, stamps: Iterable[float], are_times: bool, frames: Iterable[Floats], options: InputOptions
) -> Stepwise[None]:
    """Of a format that has no picture size, and perhaps no times."""
    scale = 1 if are_times else 1000 / (options.fps or _USUAL_FPS)
    for number, (stamp, points) in enumerate(zip(stamps, frames, strict=False)):
        yield None
        try:
            people = tidy(points[None])
        except SignserveError as error:
            raise invalid(f"Frame {number}: {error}") from None
        into.add(stamp * scale, people)
    aspect = options.aspect or _likely_aspect(into)
    into.width, into.height = round(aspect * _HEIGHT), _HEIGHT
    if not (are_times or options.fps):
        message = f"The file has no times, so {_USUAL_FPS} frames a second were assumed. Set `fps` to its own rate."
        into.warnings.append(Notice(code="assumed_fps", message=message))
    if not options.aspect:
        message = f"The file has no picture size, so its width ÷ height was taken for {aspect:.2f}. Set `aspect`."
        into.warnings.append(Notice(code="assumed_aspect", message=message))


def _likely_aspect(recorded: RecordedKeypoints) -> float:
    """The usual shape of picture in which the body has the usual proportions."""
    guesses = []
    for person in recorded.sample():
        (left, right), eyes = person.points[landmarks.SHOULDERS], person.points[landmarks.EYES]
        across, up = abs(left[0] - right[0]), (left[1] + right[1]) / 2 - eyes[:, 1].mean()
        if across > 1e-3 and up > 1e-3:
            guesses.append(up / _EYES_ABOVE_SHOULDERS / across)
    guess = float(np.median(guesses)) if guesses else 4 / 3
    return min(_ASPECTS, key=lambda aspect: abs(math.log(aspect / guess)))
