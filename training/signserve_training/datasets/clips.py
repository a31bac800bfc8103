"""What every reader gives: labelled clips, whose keypoints are read when they are wanted."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from signserve.keypoints.track import Track

Split = Literal["train", "val", "test"]


@dataclass(frozen=True)
class Excerpt:
    """A video or keypoint file, or the stretch of one between two times."""

    path: Path
    start_ms: float = 0
    end_ms: float = float("inf")


@dataclass(frozen=True)
class Clip:
    """`variant` tells apart the ways to make one gloss. Clips of one `duplicate_group` are one recording.

    `video` is a recording of a clip whose `source` is ready-made keypoints.
    """

    name: str
    gloss: str
    source: Excerpt | Callable[[], Track]
    signer: str | None = None
    split: Split | None = None
    variant: str = ""
    duplicate_group: str = ""
    video: Excerpt | None = None


@dataclass(frozen=True)
class DataSet:
    """`glosses` are in the data set's own order. `vocabularies` are named subsets of them."""

    clips: list[Clip]
    glosses: list[str]
    vocabularies: dict[str, list[str]]

    @classmethod
    def of(cls, clips: list[Clip]) -> "DataSet":
        return cls(clips, sorted({clip.gloss for clip in clips}), {})
