"""The speller's arcs: one for each word, and one for the word under way.

Among signs, the speller runs only while the tagger thinks that spelling is possible. A word's fit is then its letters'
mean confidence times the tagger's chance of spelling, and it competes with the Siformer's windows for its time.
"""

import math
from collections import deque
from functools import partial
from statistics import fmean

from signserve.captioning import constants
from signserve.captioning.captioner import Caption
from signserve.captioning.open.loop import Arc, Loop, Verdict, chance
from signserve.captioning.spelling.listed import WordChooser
from signserve.captioning.spelling.word import Word
from signserve.captioning.spelling.word_reader import WordReader
from signserve.keypoints.track import Keypoints
from signserve.protocol import Unknown
from signserve.recognition.speller import Speller
from signserve.recognition.tagger import Tags
from signserve.runtime.steps import Steps
from signserve.schemas import Options


class SpelledWords:
    """A `WordReader` behind the tagger. `push` and `flush` give the words that are over."""

    def __init__(self, speller: Speller, tags: Tags, options: Options) -> None:
        self.reader = WordReader(speller, options)
        self._tags = tags
        self._among_signs = options.reads_signs
        self._skipped: deque[Keypoints] = deque()  # the tagger needs a moment to see that a word has begun

    def push(self, frame: Keypoints) -> Steps[list[Word]]:
        now = frame.t_ms
        self._skipped.append(frame)
        while now - self._skipped[0].t_ms > 2 * constants.LOST_MS:
            self._skipped.popleft()
        spelling = chance(self._tags.spelling(now - constants.LOST_MS, now))
        if (chance(spelling) if self.reader.word else spelling) < 0.5:  # a word that has begun gets the odds again
            is_in_doubt = not self.reader.word and now - self._skipped[0].t_ms < constants.SHORT_SIGN_MS
            return [] if is_in_doubt else (yield from self.reader.flush())  # a first letter may be still unread
        words = []
        while self._skipped:
            words += yield from self.reader.push(self._skipped.popleft())
        return words

    def flush(self) -> Steps[list[Word]]:
        self._skipped.clear()
        return self.reader.flush()

    def gain(self, word: Word) -> float:
        seconds = (word.end_ms - word.start_ms) / 1000
        if not self._among_signs:
            return seconds
        if not word.is_long_enough:
            return 0
        fit = fmean(each.confidence for each in word.characters) * chance(
            self._tags.spelling(word.start_ms, word.end_ms)
        )
        return (fit - constants.BACKGROUND) * seconds


class WordArcs:
    """A `Source`."""

    def __init__(self, speller: Speller, tags: Tags, options: Options, choose: WordChooser) -> None:
        self._words = SpelledWords(speller, tags, options)
        self._options = options
        self._choose = choose
        self._under_way: Arc | None = None

    @property
    def settled_ms(self) -> float:
        return word.start_ms if (word := self._words.reader.word) else math.inf

    @property
    def is_paused(self) -> bool:
        return self._words.reader.is_idle

    def push(self, frame: Keypoints, loop: Loop, rate_share: float) -> Steps[bool]:
        """The model has a rate of its own, whatever `rate_share`."""
        reader = self._words.reader
        before, was_idle = reader.word, reader.is_idle
        words = yield from self._words.push(frame)
        if has_changed := bool(words) or reader.word is not before:
            self._add(words, loop)
        return has_changed or reader.is_idle != was_idle

    def flush(self, loop: Loop) -> Steps[None]:
        self._add((yield from self._words.flush()), loop)

    def heard(self, said: Caption | Unknown) -> None:
        """No word depends on what came before it."""

    def _add(self, words: list[Word], loop: Loop) -> None:
        loop.remove(self._under_way)
        word = self._words.reader.word
        self._under_way = self._arc(word, loop) if word else None
        loop.add(filter(None, [*(self._arc(each, loop) for each in words), self._under_way]))

    def _arc(self, word: Word, loop: Loop) -> Arc:
        """Its first letter may have been told as a sign already, which must not cost the rest of it."""
        start_ms = loop.after_said(word.start_ms)
        is_mostly_left = start_ms < (word.start_ms + word.end_ms) / 2
        return Arc(start_ms, word.end_ms, self._words.gain(word) * is_mostly_left, partial(self._read, word))

    def _read(self, word: Word, is_over: bool) -> Steps[tuple[Verdict, Caption]]:
        yield from ()
        guesses, is_accepted = self._choose(word) if is_over else (word.guesses(self._options.top_k), True)
        caption = Caption("partial", word.start_ms, word.end_ms, guesses, word.exit_layer)
        return Verdict.ACCEPTED if is_accepted else Verdict.DECLINED, caption
