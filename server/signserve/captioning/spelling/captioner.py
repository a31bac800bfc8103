"""Captions a stream that is all fingerspelling: a partial that grows with each character, and a final for each word."""

from typing import Literal

from signserve.captioning.captioner import NO_PARTIAL, PAUSE, Caption, Decisions
from signserve.captioning.spelling.word import best_words
from signserve.captioning.spelling.word_reader import Word, WordReader
from signserve.keypoints.track import Keypoints
from signserve.protocol import Unknown
from signserve.recognition.alphabet import DIGITS, LETTERS
from signserve.recognition.speller import Speller
from signserve.runtime.steps import Steps
from signserve.schemas import Options


def word_reader(speller: Speller, options: Options) -> WordReader:
    characters = DIGITS if options.spelling == "digits" else LETTERS
    return WordReader(
        speller, characters, early_exit=options.early_exit != "off", among_signs=options.spelling == "auto"
    )


def word_caption(kind: Literal["partial", "final"], word: Word, options: Options) -> Caption:
    exit_layer = max(run.exit_layer for run in word.characters)
    return Caption(kind, word.start_ms, word.end_ms, best_words(word.characters, options.top_k), exit_layer)


def final_or_unknown(word: Word, options: Options) -> Caption | Unknown:
    final = word_caption("final", word, options)
    accepted = final.confidence >= (options.min_confidence or 0)
    return final if accepted else Unknown(start_ms=word.start_ms, end_ms=word.end_ms)


class SpellingCaptioner:
    scorer: object = None  # no vocabulary bears on what is spelled

    def __init__(self, speller: Speller, options: Options) -> None:
        self._reader = word_reader(speller, options)
        self._options = options

    def push(self, frame: Keypoints, rate_share: float = 1) -> Steps[Decisions]:
        """The model has a rate of its own, whatever `rate_share`."""
        return self._decide((yield from self._reader.push(frame)))

    def flush(self) -> Steps[Decisions]:
        return self._decide((yield from self._reader.flush()))

    def _decide(self, words: list[Word]) -> Decisions:
        decisions: Decisions = []
        for word in words:
            final = final_or_unknown(word, self._options)
            decisions += [NO_PARTIAL, final] if isinstance(final, Unknown) else [final]
        decisions.append(word_caption("partial", self._reader.word, self._options) if self._reader.word else NO_PARTIAL)
        return [*decisions, PAUSE] if self._reader.is_idle else decisions
