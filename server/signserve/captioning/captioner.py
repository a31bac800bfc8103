"""The interface that both captioners have, and the events that they give."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeVar

from signserve.protocol import CaptionMessage, Guess, Pause, Unknown
from signserve.runtime.steps import Steps


@dataclass(frozen=True)
class Caption:
    """`alternatives` begin with its own gloss. A partial with none withdraws the one before it."""

    kind: Literal["partial", "final"]
    index: int
    start_ms: float
    end_ms: float
    alternatives: list[Guess]
    exit_layer: int | None

    @property
    def gloss(self) -> str | None:
        return self.alternatives[0].gloss if self.alternatives else None

    @property
    def confidence(self) -> float:
        return self.alternatives[0].confidence if self.alternatives else 0.0

    def message(self) -> CaptionMessage:
        best = vars(self.alternatives[0]) if self.alternatives else {"gloss": None, "confidence": 0.0}
        return CaptionMessage.model_validate({**vars(self), **best, "type": self.kind})


Events = list[Caption | Unknown | Pause]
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
