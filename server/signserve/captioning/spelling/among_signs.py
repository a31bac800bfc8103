"""Captions signs and the words that are spelled among them, and gives each stretch of time to one or the other.

Both readers see every frame. A convincing word wins its stretch, and what the sign captioner says of it is dropped.
One or two letters may be a sign's shapes or a name's start, so a sign that overlaps them waits, as a partial, until the
word is over or has become convincing. Any other sign passes at once.
"""

import math
from collections import deque
from dataclasses import replace
from typing import Any

from signserve.captioning.captioner import Caption, Captioner, Events
from signserve.captioning.spelling.captioner import word_caption, word_reader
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
    def __init__(self, signs: Captioner[Any], speller: Speller, options: Options) -> None:
        self._signs = signs
        self._reader = word_reader(speller, options)
        self._options = options
        self._waiting: deque[Caption | Unknown | Pause] = deque()  # the sign captioner's, but for its partials
        self._sign_partial: Caption | None = None
        self._last_word: Word | None = None
        self._shown: Caption | None = None
        self._next_index = 0
        self._said_until_ms = -math.inf
        self._pause_is_owed = False

    @property
    def scorer(self) -> Any:
        return self._signs.scorer

    @scorer.setter
    def scorer(self, scorer: Any) -> None:
        self._signs.scorer = scorer

    def push(self, frame: Keypoints, rate_share: float = 1) -> Steps[Events]:
        return self._merge((yield from self._signs.push(frame, rate_share)), (yield from self._reader.push(frame)))

    def flush(self) -> Steps[Events]:
        events = self._merge([*(yield from self._signs.flush()), Pause()], (yield from self._reader.flush()))
        self._last_word = None
        self._said_until_ms = -math.inf
        return events

    def _merge(self, signs: Events, words: list[Word]) -> Events:
        for event in signs:
            if isinstance(event, Caption):
                self._sign_partial = event if event.kind == "partial" and event.gloss else None
            if not isinstance(event, Caption) or event.kind == "final":
                self._waiting.append(event)
        events: Events = []
        for word in (word for word in words if word.is_convincing):
            events += self._release(before=word)
            final = word_caption("final", 0, word, self._options)
            accepted = final.confidence >= (self._options.min_confidence or 0)
            events += self._say(final if accepted else Unknown(start_ms=word.start_ms, end_ms=word.end_ms))
            self._last_word = word
            self._waiting.extend([Pause()] if self._reader.is_idle else [])
        return events + self._release(before=self._reader.word) + self._show()

    def _release(self, before: Word | None) -> Events:
        """The waiting events that come before this word, but for those that an earlier word has taken."""
        events: Events = []
        while self._waiting:
            event = self._waiting[0]
            if isinstance(event, Pause):
                if before and before.is_convincing:  # a held letter is no pause
                    self._waiting.popleft()
                    continue
                events += [event] if self._pause_is_owed else []
                self._pause_is_owed = False
            elif before and before.is_convincing and _is_within(event, before):
                pass
            elif before and (_is_within(event, before) or event.start_ms > before.start_ms):
                break
            elif not _is_within(event, self._last_word):
                events += self._say(event)
            self._waiting.popleft()
        return events

    def _say(self, event: Caption | Unknown) -> Events:
        """A final or an `unknown`, numbered, and cut so as not to overlap the one before."""
        if event.end_ms <= self._said_until_ms:
            return []
        start_ms = max(event.start_ms, self._said_until_ms)
        self._said_until_ms = event.end_ms
        if isinstance(event, Unknown):
            return [Unknown(start_ms=start_ms, end_ms=event.end_ms)]
        self._next_index += 1
        self._shown = None
        self._pause_is_owed = True
        return [replace(event, index=self._next_index - 1, start_ms=start_ms)]

    def _show(self) -> Events:
        """The partial, if it has changed: the word under way, else a sign that waits, else the sign under way."""
        shown, word = self._shown, self._reader.word
        waiting = next((event for event in self._waiting if isinstance(event, Caption)), None)
        sign = waiting or self._sign_partial
        if word and (word.is_convincing or (len(set(word.text)) >= _SHOWN_FROM and not sign)):
            if shown and shown.gloss == word.text:
                return []
            self._shown = word_caption("partial", self._next_index, word, self._options)
        elif sign and not _is_within(sign, self._last_word):
            self._shown = replace(sign, kind="partial", index=self._next_index)
        else:
            self._shown = None
        if self._shown is None:
            return [replace(shown, alternatives=[])] if shown else []
        return [] if self._shown == shown else [self._shown]


def _is_within(sign: Caption | Unknown, word: Word | None) -> bool:
    if word is None:
        return False
    shared_ms = min(sign.end_ms, word.end_ms + _MARGIN_MS) - max(sign.start_ms, word.start_ms - _MARGIN_MS)
    return shared_ms > _MAX_SHARED * (sign.end_ms - sign.start_ms)
