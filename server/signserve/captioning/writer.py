"""Turns any captioner's decisions into messages. Captions are numbered, and partials and pauses tracked, only here."""

from dataclasses import replace

from signserve.captioning.captioner import NO_PARTIAL, Caption, Decisions
from signserve.protocol import CaptionMessage, MatchMessage, Pause, Unknown

Messages = list[CaptionMessage | MatchMessage | Unknown | Pause]


class CaptionWriter:
    """A partial is sent when it changes, and withdrawn only if it is showing. A pause is sent once after signing.

    A match that is not null counts as a final.
    """

    def __init__(self) -> None:
        self._index = 0
        self._shown: Caption | None = None
        self._pause_is_owed = False

    def __call__(self, decisions: Decisions) -> Messages:
        messages: Messages = []
        for decision in decisions:
            if isinstance(decision, Unknown):
                messages += [*self._show(NO_PARTIAL), decision]
                self._pause_is_owed = True
            elif isinstance(decision, MatchMessage) and not decision.match:
                messages.append(decision)
            elif isinstance(decision, Pause):
                messages += [decision] if self._pause_is_owed else []
                self._pause_is_owed = False
            elif isinstance(decision, Caption) and decision.kind == "partial":
                messages += self._show(decision)
            else:
                messages.append(self._message(decision) if isinstance(decision, Caption) else decision)
                self._index += 1
                self._shown = None
                self._pause_is_owed = True
        return messages

    def _show(self, partial: Caption) -> Messages:
        shown = self._shown
        if not partial.alternatives:
            self._shown = None
            return [self._message(replace(shown, alternatives=[]))] if shown else []
        # A spelled word's end and confidence change with every frame, so only a new letter is news.
        if shown and (partial == shown or (partial.alternatives[0].spelled and partial.gloss == shown.gloss)):
            return []
        self._shown = partial
        return [self._message(partial)]

    def _message(self, caption: Caption) -> CaptionMessage:
        best = vars(caption.alternatives[0]) if caption.alternatives else {"gloss": None, "confidence": 0.0}
        return CaptionMessage.model_validate({**vars(caption), **best, "type": caption.kind, "index": self._index})
