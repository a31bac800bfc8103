"""Tells whether clips are those that a run was trained on."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from signserve_training.core.dataset import Clip, Excerpt, frame_files


@dataclass(frozen=True)
class Fingerprint:
    """`labels` digests the clips' names, glosses and splits, and `content` what they show."""

    labels: str
    content: str

    @classmethod
    def of(cls, clips: Sequence[Clip], labels: Sequence[tuple[str | None, ...]]) -> "Fingerprint":
        content = hashlib.sha256()
        for clip in clips:
            for part in _content(clip):
                content.update(part)
        return cls(hashlib.sha256(repr(labels).encode()).hexdigest(), content.hexdigest())


def _content(clip: Clip) -> Iterable[bytes]:
    """A video counts by its bytes, since its tracked keypoints differ a little between machines and releases."""
    source = clip.source
    if isinstance(source, Excerpt):
        yield repr((source.start_ms, source.end_ms)).encode()
        for path in frame_files(source.path) if source.path.is_dir() else [source.path]:
            with path.open("rb") as file:
                yield hashlib.file_digest(file, "sha256").digest()
    else:
        track = source()
        yield track.t_ms.tobytes()
        yield np.nan_to_num(track.points[..., :2]).tobytes()
