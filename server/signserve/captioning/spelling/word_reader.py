"""Reads spelled words from a stream of keypoints.

state     when                                                              next
idle      a hand is up                                                      watching; until then no network runs
watching  a character is read                                               in a word
in a word the hand is away, relaxed or signing, or no new character comes   watching, and the word is over
any       the hand has been away for long enough, or the frames stop        idle
"""

import math
from itertools import pairwise
from statistics import median

import numpy as np

from signserve.captioning import constants
from signserve.captioning.spelling.search import WordSearch
from signserve.captioning.spelling.word import SpellerFrame, Word
from signserve.keypoints.track import Keypoints
from signserve.recognition.alphabet import NUMBER_SIGNS, REPEAT, SYMBOLS, WORD_END, alphabet_for
from signserve.recognition.speller import NO_HAND, Speller
from signserve.recognition.spelling_hand import HandPicker
from signserve.recognition.timed_stream import Timed, TimedStream
from signserve.runtime.steps import Steps
from signserve.schemas import Options

_MAX_CHARACTERS, _MAX_FRAMES = 64, 1024  # a word ends at either, which bounds a stream's memory and work


class WordReader:
    """`push` and `flush` give the words that are over. `word` is the one under way."""

    def __init__(self, speller: Speller, options: Options) -> None:
        self.word: Word | None = None
        self._speller = speller
        self._characters = alphabet_for(options)
        self._early_exit = options.early_exit != "off"
        self._among_signs = options.reads_signs
        self._step_ms = 1000 / speller.manifest.fps
        self._pick = HandPicker()
        self._stream: TimedStream[int] | None = None  # a frame's tag is its hands: none, one, or two if they are paired
        self._frame_ms = self._hand_ms = -math.inf  # of the last frame, and of the last with a hand
        self._search: WordSearch | None = None
        self._held: set[str] = set()  # what the last word ended in, while the hand still shows it
        self._break_ms = 0.0  # since the last character, with the hand away, relaxed or signing

    @property
    def is_idle(self) -> bool:
        return self._stream is None

    def push(self, frame: Keypoints) -> Steps[list[Word]]:
        words = (yield from self.flush()) if frame.t_ms - self._frame_ms > 2 * constants.LOST_MS else []
        self._frame_ms = frame.t_ms
        if (hand := self._pick(frame)) is not None:
            self._hand_ms = frame.t_ms
        elif frame.t_ms - self._hand_ms >= self._longest_break_ms:
            return words + (yield from self.flush())
        outputs = []
        if self._stream is None:
            stream = self._speller.stream(self._characters, early_exit=self._early_exit)
            self._stream = TimedStream(stream, self._speller.manifest.fps)
            outputs += yield from self._stream.step(frame.t_ms - self._step_ms, NO_HAND, 0)
        hands = 0 if hand is None else 1 + self._pick.is_paired
        outputs += yield from self._stream.push(frame.t_ms, NO_HAND if hand is None else hand, hands)
        return words + (yield from self._read(outputs))

    def flush(self) -> Steps[list[Word]]:
        if self._stream is None:
            return []
        words = yield from self._read((yield from self._stream.flush()))
        words += yield from self._end_word()
        self._stream, self._held = None, set()
        self._hand_ms = -math.inf
        self._pick = HandPicker()
        return words

    @property
    def _may_be_a_sign(self) -> bool:
        """If so it ends sooner, since that sign's caption is waiting."""
        return self._among_signs and not (self.word and self.word.is_long_enough)

    @property
    def _longest_break_ms(self) -> float:
        return constants.SHORT_SIGN_MS if self._may_be_a_sign else constants.LOST_MS

    def _read(self, outputs: list[Timed[int]]) -> Steps[list[Word]]:
        words = []
        for t_ms, hands, output in outputs:
            has_hand = hands > 0
            probs = np.exp(output.log_probs)
            if is_character := has_hand and probs[:REPEAT].sum() > probs[REPEAT:].max():
                self._break_ms = 0
                if not self._search and SYMBOLS[probs[:REPEAT].argmax()] not in self._held:
                    self._search = WordSearch(self._speller, self._characters)
            elif not has_hand or probs.argmax() == WORD_END:
                self._break_ms += self._step_ms
            if has_hand and self._search:
                self._search.push(SpellerFrame(t_ms, output.log_probs, output.exit_layer, hands == 2))
                self.word = self._search.word if is_character else self.word
            if self._break_ms >= self._longest_break_ms:
                words += yield from self._end_word()
                self._held = set()
            elif self._search and self._has_waited_enough(self._search, t_ms):
                words += yield from self._end_word()
        return words

    def _has_waited_enough(self, search: WordSearch, t_ms: float) -> bool:
        if self.word is None:
            return t_ms - search.frames[0].t_ms > constants.LETTER_WAIT_MS
        *_, last = characters = self.word.characters
        if len(characters) >= _MAX_CHARACTERS or len(search.frames) >= _MAX_FRAMES:
            return True
        # Someone who takes over a second for each letter gets longer in proportion.
        slowness = max(median([b.start_ms - a.start_ms for a, b in pairwise(characters)] or [0]) / 1000, 1)
        is_held = self._may_be_a_sign and last.end_ms - last.start_ms > 2 * constants.PATIENCE_MS * slowness
        return is_held or t_ms - last.start_ms > constants.LETTER_WAIT_MS * slowness

    def _end_word(self) -> Steps[list[Word]]:
        search, self._search, self.word = self._search, None, None
        if not search or (word := (yield from search.finish())) is None:
            return []
        last = word.characters[-1].symbol
        self._held = {last, NUMBER_SIGNS.get(last, last)}
        return [word]
