"""Captions signs and the words that are spelled among them, and gives each stretch of time to one or the other.

Both readers see every frame. A convincing word wins its stretch, and what the sign captioner says of it is dropped.
One or two letters may be a sign's shapes or a name's start, so a sign that overlaps them waits, as a partial, until the
word is over or has become convincing. Any other sign passes at once.
"""

import math
from collections import deque
from dataclasses import replace
from typing import Any

from signserve.captioning.captioner import NO_PARTIAL, PAUSE, Caption, Captioner, Decisions
from signserve.captioning.spelling.captioner import final_or_unknown, partial_word, word_reader
from signserve.captioning.spelling.listed import WordChooser
from signserve.captioning.spelling.word_reader import Word
from signserve.keypoints.track import Keypoints
from signserve.protocol import Pause, Unknown
from signserve.recognition.speller import Speller
from signserve.runtime.steps import Steps
from signserve.schemas import Options

_MARGIN_MS = 300  # before and after a word, in which its hand rises and falls
_MAX_SHARED = 0.5  # of a sign's time, with a word
_SHOWN_FROM = 2  # different letters, of a word that is not yet convincing


class MixedCaptioner:
    def __init__(self, signs: Captioner[Any], speller: Speller, options: Options, choose: WordChooser) -> None:
        self._choose = choose
        self._signs = signs
        self._reader = word_reader(speller, options)
        self._options = options
        self._waiting: deque[Caption | Unknown | Pause] = deque()  # the sign captioner's, but for its partials
        self._sign_partial: Caption | None = None
        self._last_word: Word | None = None
        self._said_until_ms = -math.inf

    @property
    def scorer(self) -> Any:
        return self._signs.scorer

    @scorer.setter
    def scorer(self, scorer: Any) -> None:
        self._signs.scorer = scorer

    def push(self, frame: Keypoints, rate_share: float = 1) -> Steps[Decisions]:
        return self._merge((yield from self._signs.push(frame, rate_share)), (yield from self._reader.push(frame)))

    def flush(self) -> Steps[Decisions]:
        decisions = self._merge([*(yield from self._signs.flush()), PAUSE], (yield from self._reader.flush()))
        self._last_word = None
        self._said_until_ms = -math.inf
        return decisions

    def _merge(self, signs: Decisions, words: list[Word]) -> Decisions:
        for decision in signs:
            if isinstance(decision, Caption):
                self._sign_partial = decision if decision.kind == "partial" and decision.gloss else None
            if isinstance(decision, Unknown | Pause) or (isinstance(decision, Caption) and decision.kind == "final"):
                self._waiting.append(decision)
        decisions: Decisions = []
        for word in (word for word in words if word.is_convincing):
            decisions += self._release(before=word)
            decisions += self._say(final_or_unknown(word, self._choose))
            self._last_word = word
            self._waiting.extend([PAUSE] if self._reader.is_idle else [])
        return [*decisions, *self._release(before=self._reader.word), self._partial()]

    def _release(self, before: Word | None) -> Decisions:
        """The waiting decisions that come before this word, but for those that an earlier word has taken."""
        decisions: Decisions = []
        while self._waiting:
            decision = self._waiting[0]
            if isinstance(decision, Pause):
                decisions += [] if before and before.is_convincing else [decision]  # a held letter is no pause
            elif before and before.is_convincing and _is_within(decision, before):
                pass
            elif before and (_is_within(decision, before) or decision.start_ms > before.start_ms):
                break
            elif not _is_within(decision, self._last_word):
                decisions += self._say(decision)
            self._waiting.popleft()
        return decisions

    def _say(self, decision: Caption | Unknown) -> Decisions:
        """A final or an `unknown`, cut so as not to overlap the one before."""
        if decision.end_ms <= self._said_until_ms:
            return []
        start_ms = max(decision.start_ms, self._said_until_ms)
        self._said_until_ms = decision.end_ms
        if isinstance(decision, Unknown):
            return [decision.model_copy(update={"start_ms": start_ms})]
        return [replace(decision, start_ms=start_ms)]

    def _partial(self) -> Caption:
        """The word under way, else a sign that waits, else the sign under way."""
        word = self._reader.word
        sign = next((decision for decision in self._waiting if isinstance(decision, Caption)), self._sign_partial)
        if word and (word.is_convincing or (len(set(word.text)) >= _SHOWN_FROM and not sign)):
            return partial_word(word, self._options)
        return replace(sign, kind="partial") if sign and not _is_within(sign, self._last_word) else NO_PARTIAL


def _is_within(sign: Caption | Unknown, word: Word | None) -> bool:
    if word is None:
        return False
    shared_ms = min(sign.end_ms, word.end_ms + _MARGIN_MS) - max(sign.start_ms, word.start_ms - _MARGIN_MS)
    return shared_ms > _MAX_SHARED * (sign.end_ms - sign.start_ms)
