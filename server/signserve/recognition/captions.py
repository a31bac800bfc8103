"""What a captioner says."""

from dataclasses import dataclass
from typing import Literal

from signserve.schemas import CaptionMessage, guesses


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


@dataclass(frozen=True)
class Pause:
    """The signer stopped."""


Events = list[Caption | Pause]
