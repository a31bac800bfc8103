"""Captions a stream that is all fingerspelling: a partial that grows with each character, and a final for each word."""

from signserve.captioning.captioner import NO_PARTIAL, PAUSE, Caption, Decisions
from signserve.captioning.spelling.listed import WordChooser
from signserve.captioning.spelling.word import best_words
from signserve.captioning.spelling.word_reader import Word, WordReader
from signserve.keypoints.track import Keypoints
from signserve.protocol import Unknown
from signserve.recognition.alphabet import alphabet_for
from signserve.recognition.speller import Speller
from signserve.runtime.steps import Steps
from signserve.schemas import Options


def word_reader(speller: Speller, options: Options) -> WordReader:
    return WordReader(
        speller, alphabet_for(options), early_exit=options.early_exit != "off", among_signs=options.spelling == "auto"
    )


def partial_word(word: Word, options: Options) -> Caption:
    return Caption("partial", word.start_ms, word.end_ms, best_words(word.characters, options.top_k), word.exit_layer)


def final_or_unknown(word: Word, choose: WordChooser) -> Caption | Unknown:
    guesses, is_accepted = choose(word)
    if is_accepted:
        return Caption("final", word.start_ms, word.end_ms, guesses, word.exit_layer)
    return Unknown(start_ms=word.start_ms, end_ms=word.end_ms, alternatives=guesses)


class SpellingCaptioner:
    scorer: object = None  # no vocabulary bears on what is spelled

    def __init__(self, speller: Speller, options: Options, choose: WordChooser) -> None:
        self._choose = choose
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
            final = final_or_unknown(word, self._choose)
            decisions += [NO_PARTIAL, final] if isinstance(final, Unknown) else [final]
        decisions.append(partial_word(self._reader.word, self._options) if self._reader.word else NO_PARTIAL)
        return [*decisions, PAUSE] if self._reader.is_idle else decisions
