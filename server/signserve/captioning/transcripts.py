"""A transcript from what a recording or a camera was told."""

from collections.abc import Sequence
from itertools import groupby

from signserve.protocol import CaptionMessage, Pause, Unknown
from signserve.schemas import Transcript

Kept = CaptionMessage | Unknown | Pause  # of the captions, only the final ones


def transcript_of(model: str, messages: Sequence[Kept]) -> Transcript:
    stretches = (stretch for _, stretch in groupby(messages, lambda message: isinstance(message, Pause)))
    phrases = (
        " ".join(each.gloss or "" for each in stretch if isinstance(each, CaptionMessage)) for stretch in stretches
    )
    return Transcript(
        model=model,
        captions=[message for message in messages if isinstance(message, CaptionMessage)],
        phrases=[phrase for phrase in phrases if phrase],
        unknown=[message for message in messages if isinstance(message, Unknown)],
    )
