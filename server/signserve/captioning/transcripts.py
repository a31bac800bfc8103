"""A transcript from the messages of a recording or a camera."""

from collections.abc import Iterable

from signserve.protocol import CaptionMessage, Pause, ServerMessage, Unknown
from signserve.schemas import Transcript

MISSED = "[?]"  # in a phrase, for one or more signs that could not be read


class TranscriptBuilder:
    """It keeps the final captions and the `unknown` messages, and begins a new phrase at each pause."""

    def __init__(self, model: str = "") -> None:
        self.model = model
        self.captions: list[CaptionMessage] = []
        self._unknown: list[Unknown] = []
        self._phrases: list[list[str]] = [[]]

    def add(self, messages: Iterable[ServerMessage]) -> None:
        for message in messages:
            match message:
                case CaptionMessage(type="final"):
                    self.captions.append(message)
                    self._phrases[-1].append(message.gloss or "")
                case Unknown():
                    self._unknown.append(message)
                    self._phrases[-1] += [] if self._phrases[-1][-1:] == [MISSED] else [MISSED]
                case Pause():
                    self._phrases.append([])

    def transcript(self) -> Transcript:
        phrases = [" ".join(glosses) for glosses in self._phrases if glosses]
        return Transcript(model=self.model, captions=self.captions, phrases=phrases, unknown=self._unknown)
