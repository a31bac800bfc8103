"""Tells whether clips are those that a run was trained on."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from signserve.errors import SignserveError
from signserve_training.data.dataset import Clip, Excerpt, frame_files


@dataclass(frozen=True)
class Fingerprint:
    """`labels` digests the clips' names, glosses and splits, and `content` what they show."""

    labels: str
    content: str

    @classmethod
    def of(cls, clips: Sequence[Clip], labels: Sequence[tuple[str | None, ...]]) -> "Fingerprint":
        content = hashlib.sha256()
        digest_of = cache(file_digest)  # a long recording has many clips
        for clip in clips:
            for part in _content(clip, digest_of):
                content.update(part)
        return cls(hashlib.sha256(repr(labels).encode()).hexdigest(), content.hexdigest())


def content_digests(clips: Sequence[Clip]) -> list[str]:
    """Empty for a clip that cannot be read."""
    digest_of = cache(file_digest)

    def digest(clip: Clip) -> str:
        try:
            return hashlib.sha256(b"".join(_content(clip, digest_of))).hexdigest()
        except (SignserveError, OSError):
            return ""

    return list(map(digest, clips))


def file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _content(clip: Clip, digest_of: Callable[[Path], bytes]) -> Iterable[bytes]:
    """A video counts by its bytes, since its tracked keypoints differ a little between machines and releases."""
    source = clip.source
    if isinstance(source, Excerpt):
        yield repr((source.start_ms, source.end_ms)).encode()
        yield from map(digest_of, frame_files(source.path) if source.path.is_dir() else [source.path])
    else:
        track = source()
        yield track.t_ms.tobytes()
        yield np.nan_to_num(track.points[..., :2]).tobytes()
