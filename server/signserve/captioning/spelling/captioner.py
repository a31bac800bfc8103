"""Captions a stream that is all fingerspelling: a partial that grows with each character, and a final for each word."""

from dataclasses import replace
from typing import Literal

from signserve.captioning.captioner import Caption, Events
from signserve.captioning.spelling.word import best_words
from signserve.captioning.spelling.word_reader import Word, WordReader
from signserve.keypoints.track import Keypoints
from signserve.protocol import Pause, Unknown
from signserve.recognition.alphabet import DIGITS, LETTERS
from signserve.recognition.speller import Speller
from signserve.runtime.steps import Steps
from signserve.schemas import Options


def word_reader(speller: Speller, options: Options) -> WordReader:
    characters = DIGITS if options.spelling == "digits" else LETTERS
    return WordReader(
        speller, characters, early_exit=options.early_exit != "off", among_signs=options.spelling == "auto"
    )


def word_caption(kind: Literal["partial", "final"], index: int, word: Word, options: Options) -> Caption:
    exit_layer = max(run.exit_layer for run in word.characters)
    return Caption(kind, index, word.start_ms, word.end_ms, best_words(word.characters, options.top_k), exit_layer)


class SpellingCaptioner:
    scorer: object = None  # no vocabulary bears on what is spelled

    def __init__(self, speller: Speller, options: Options) -> None:
        self._reader = word_reader(speller, options)
        self._options = options
        self._next_index = 0
        self._partial: Caption | None = None
        self._pause_is_owed = False

    def push(self, frame: Keypoints, rate_share: float = 1) -> Steps[Events]:
        """The model has a rate of its own, whatever `rate_share`."""
        return self._events((yield from self._reader.push(frame)))

    def flush(self) -> Steps[Events]:
        return self._events((yield from self._reader.flush()))

    def _events(self, words: list[Word]) -> Events:
        events: Events = []
        for word in words:
            final = word_caption("final", self._next_index, word, self._options)
            if final.confidence < (self._options.min_confidence or 0):
                events += [*self._show(None), Unknown(start_ms=word.start_ms, end_ms=word.end_ms)]
                continue
            events.append(final)
            self._next_index += 1
            self._partial = None
            self._pause_is_owed = True
        events += self._show(self._reader.word)
        if self._pause_is_owed and self._reader.is_idle:
            self._pause_is_owed = False
            events.append(Pause())
        return events

    def _show(self, word: Word | None) -> Events:
        """A partial, if the text has changed. None withdraws the one that is showing."""
        shown = self._partial
        if (word and word.text) == (shown and shown.gloss):
            return []
        self._partial = word_caption("partial", self._next_index, word, self._options) if word else None
        return [self._partial] if self._partial else [replace(shown, alternatives=[])] if shown else []
