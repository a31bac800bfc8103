"""What scoring a bundle gives, whatever its task."""

from dataclasses import dataclass, field
from typing import Any

from signserve_training.data.dataset import Clip


@dataclass(frozen=True)
class ClipResult:
    """`errors` of `words`: a single sign is one word, or none if the model lacks it. An unread clip has no answer."""

    clip: Clip
    expected: list[str]
    answer: list[str]
    errors: int
    words: int
    confidence: float | None = None
    declined: bool | None = None


@dataclass(frozen=True)
class Results:
    """`scores` are as the bundle's card has them. A speller has no `clips`."""

    split: str
    scores: dict[str, Any]
    clips: list[ClipResult] = field(default_factory=list)
    taught: int = 0  # how many of the clips are the vocabulary's own examples
