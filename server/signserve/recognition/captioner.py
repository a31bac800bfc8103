"""The interface that both captioners have, and the events that they give."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeVar

from signserve.protocol import CaptionMessage, Pause, guesses
from signserve.runtime.steps import Steps


@dataclass(frozen=True)
class Caption:
    """A partial with no gloss withdraws the one before it."""

    kind: Literal["partial", "final"]
    index: int
    gloss: str | None
    confidence: float
    start_ms: float
    end_ms: float
    alternatives: list[tuple[str, float]]
    exit_layer: int | None

    def message(self) -> CaptionMessage:
        fields = {**vars(self), "type": self.kind, "alternatives": guesses(self.alternatives)}
        return CaptionMessage.model_validate(fields)


Events = list[Caption | Pause]
ScorerT = TypeVar("ScorerT")


class Captioner(Protocol[ScorerT]):
    """A state machine with no I/O: frames in, in rising time, and events out. It yields its network calls.

    `scorer` is immutable, and may be replaced by another at any moment.
    """

    scorer: ScorerT

    def push(self, frame: Any, rate_share: float = 1) -> Steps[Events]:
        """`frame` is `Keypoints`, or a `Frame` for a model of pictures. Under a `rate_share` of 1, it may do less."""

    def flush(self) -> Steps[Events]:
        """Ends the sign under way, and starts afresh."""
