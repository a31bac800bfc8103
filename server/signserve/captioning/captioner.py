"""The interface that all captioners have, and the decisions that they give."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeVar

from signserve.protocol import Guess, MatchMessage, Pause, Unknown
from signserve.runtime.steps import Steps


@dataclass(frozen=True)
class Caption:
    """`alternatives` begin with its own gloss."""

    kind: Literal["partial", "final"]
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


# A captioner may say either of these, or repeat a partial, as often as it holds. `CaptionWriter` tells only the news.
NO_PARTIAL = Caption("partial", 0, 0, [], None)
PAUSE = Pause()

Decisions = list[Caption | MatchMessage | Unknown | Pause]
ScorerT = TypeVar("ScorerT")


class Captioner(Protocol[ScorerT]):
    """A state machine with no I/O: frames in, in rising time, and decisions out. It yields its network calls.

    `scorer` is immutable, and may be replaced by another at any moment.
    """

    scorer: ScorerT

    def push(self, frame: Any, rate_share: float = 1) -> Steps[Decisions]:
        """`frame` is `Keypoints`, or a `Frame` for a model of pictures. Under a `rate_share` of 1, it may do less."""

    def flush(self) -> Steps[Decisions]:
        """Ends the sign under way, and starts afresh."""
