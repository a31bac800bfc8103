"""Reads spelled words from a stream of keypoints.

    state     when                                                              next
    idle      a hand is up                                                      watching; until then no network runs
    watching  a character is read                                               in a word
    in a word the hand is away, relaxed or signing, or no new character comes   watching, and the word is over
    any       the hand has been away for long enough, or the frames stop        idle

Among signs, which have letters' shapes too, only a lone hand that stays in one place is spelling.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median

import numpy as np

from signserve.captioning.spelling.hand import HandPicker, SpellingHand
from signserve.captioning.spelling.word import CharacterRun, characters_of
from signserve.keypoints.track import Floats, Keypoints
from signserve.recognition.alphabet import BLANK, CHARACTERS, MOVING_LETTERS, REPEAT, WORD_END
from signserve.recognition.speller import NO_HAND, Speller
from signserve.recognition.timed_stream import Timed, TimedStream
from signserve.runtime.steps import Steps

_GAP_MS = 1000  # frames this far apart belong to different words
_MAX_RUNS = 64  # a word ends here, which bounds a stream's memory and work
_MAX_FRAMES = 1024
_MARGIN_MS = 400  # around a word, in which a letter may have been missed
_WAIT_MS = 2500  # a word ends this long after its last character began,
_PATIENCE = 2.5  # or after this many of its usual intervals, if that is longer
# Among signs.
_MIN_LETTERS = 3  # a sign may have two shapes
_MIN_LETTER_CONFIDENCE = 0.5  # on average
_MAX_SHIFT = 1.5  # in palms, from one letter to the next
_MAX_DRAWN_SHIFT = 5.0  # beside a J or a Z, which a beginner draws large


@dataclass(frozen=True)
class _Timing:
    break_ms: float  # a hand that is away, relaxed or signing for this long ends the word
    hold_ms: float  # and so does a character that is held this long


_SPELLING = _Timing(break_ms=500, hold_ms=_WAIT_MS)
_MAYBE_SIGNING = _Timing(break_ms=260, hold_ms=1600)  # shorter, since a sign's caption may be waiting


@dataclass(frozen=True)
class Word:
    """`is_convincing` says that it is no chance run of shapes in signs or gestures.

    Once it is over, `frames` has the time and the speller's log-probabilities of each of its frames with a hand.
    """

    characters: list[CharacterRun]
    frames: Sequence[tuple[float, Floats]] = ()

    @property
    def text(self) -> str:
        return "".join(run.character for run in self.characters)

    @property
    def start_ms(self) -> float:
        return self.characters[0].start_ms

    @property
    def end_ms(self) -> float:
        return self.characters[-1].end_ms

    @property
    def exit_layer(self) -> int:
        return max(run.exit_layer for run in self.characters)

    @property
    def is_convincing(self) -> bool:
        confidence = fmean(run.confidence for run in self.characters)
        return len(self.characters) >= _MIN_LETTERS and len(set(self.text)) > 1 and confidence >= _MIN_LETTER_CONFIDENCE


class WordReader:
    """`push` and `flush` give the words that are over. `word` is the one under way."""

    def __init__(self, speller: Speller, characters: str, *, early_exit: bool, among_signs: bool) -> None:
        self.word: Word | None = None
        self._speller = speller
        self._characters = characters
        self._early_exit = early_exit
        self._among_signs = among_signs
        self._step_ms = 1000 / speller.manifest.fps
        self._pick = HandPicker()
        self._stream: TimedStream[SpellingHand | None] | None = None
        self._frame_ms = self._hand_ms = -math.inf  # of the last frame, and of the last with a hand
        self._runs: list[CharacterRun] = []
        self._frames: deque[tuple[float, Floats]] = deque(maxlen=_MAX_FRAMES)
        self._held: str | None = None  # the last word's last character, while the hand still shows it
        self._gap_frames = 0  # since the last run
        self._repeat = self._break_ms = 0.0  # over those frames

    @property
    def is_idle(self) -> bool:
        return self._stream is None

    def push(self, frame: Keypoints) -> Steps[list[Word]]:
        words = (yield from self.flush()) if frame.t_ms - self._frame_ms > _GAP_MS else []
        self._frame_ms = frame.t_ms
        if hand := self._pick(frame):
            self._hand_ms = frame.t_ms
        elif frame.t_ms - self._hand_ms >= self._timing.break_ms:
            return words + (yield from self.flush())
        if self._stream is None:
            stream = self._speller.stream(self._characters, early_exit=self._early_exit)
            self._stream = TimedStream(stream, self._speller.manifest.fps)
            words += self._read((yield from self._stream.step(frame.t_ms - self._step_ms, NO_HAND, None)))
        return words + self._read((yield from self._stream.push(frame.t_ms, hand.points if hand else NO_HAND, hand)))

    def flush(self) -> Steps[list[Word]]:
        if self._stream is None:
            return []
        words = self._read((yield from self._stream.flush())) + self._end_word()
        self._stream = self._held = None
        self._hand_ms = -math.inf
        self._pick = HandPicker()
        return words

    @property
    def _timing(self) -> _Timing:
        return _MAYBE_SIGNING if self._among_signs and not (self.word and self.word.is_convincing) else _SPELLING

    def _read(self, outputs: list[Timed[SpellingHand | None]]) -> list[Word]:
        words = []
        for t_ms, hand, output in outputs:
            probs = np.exp(output.log_probs)
            total = probs[: len(CHARACTERS)]
            is_usable = hand is not None and (hand.is_alone or not self._among_signs)
            if hand and is_usable and total.sum() > probs[[REPEAT, WORD_END, BLANK]].max():
                times = (t_ms, t_ms + self._step_ms)
                run = CharacterRun(
                    total, 1, *times, output.exit_layer, self._gap_frames, self._repeat, hand.centre, hand.palm
                )
                words += self._add(run)
                self._gap_frames, self._repeat, self._break_ms = 0, 0.0, 0.0
            else:
                self._gap_frames += 1
                self._repeat += float(probs[REPEAT])
                self._break_ms += self._step_ms * (not is_usable or probs.argmax() == WORD_END)
            if is_usable and (self._runs or self._held != CHARACTERS[int(total.argmax())]):
                self._frames.append((t_ms, output.log_probs))
            while not self._runs and self._frames and t_ms - self._frames[0][0] > _MARGIN_MS:
                self._frames.popleft()
            if self._break_ms >= self._timing.break_ms:
                words += self._end_word()
                self._held = None
            elif self._has_waited_enough(t_ms) or len(self._runs) >= _MAX_RUNS:
                words += self._end_word()
        return words

    def _add(self, run: CharacterRun) -> list[Word]:
        """Gives the word before, if this frame begins another."""
        last = self._runs[-1] if self._runs else None
        if not last and run.character == self._held:
            return []
        words = self._end_word() if last and self._among_signs and _has_moved_on(last, run) else []
        if self._runs and not run.gap_frames and self._runs[-1].character == run.character:
            run = self._runs.pop().joined(run)
        self._runs.append(run)
        characters = characters_of(self._runs)
        self.word = Word(characters) if characters else None
        return words

    def _has_waited_enough(self, t_ms: float) -> bool:
        if not self._runs:
            return False
        runs = self.word.characters if self.word else self._runs[:1]
        intervals = [later.start_ms - earlier.start_ms for earlier, later in pairwise(runs)]
        patience_ms = _PATIENCE * median(intervals or [0])
        held_ms, waited_ms = runs[-1].end_ms - runs[-1].start_ms, t_ms - runs[-1].start_ms
        return held_ms > max(self._timing.hold_ms, patience_ms) or waited_ms > max(_WAIT_MS, patience_ms)

    def _end_word(self) -> list[Word]:
        word, self.word = self.word, None
        self._runs = []
        self._held = word.text[-1] if word else self._held
        if word is None:
            return []
        frames, self._frames = self._frames, deque(maxlen=_MAX_FRAMES)
        return [Word(word.characters, [each for each in frames if each[0] >= word.start_ms - _MARGIN_MS])]


def _has_moved_on(last: CharacterRun, run: CharacterRun) -> bool:
    is_drawn = last.character in MOVING_LETTERS or run.character in MOVING_LETTERS
    return abs(run.centre - last.centre) > (_MAX_DRAWN_SHIFT if is_drawn else _MAX_SHIFT) * max(run.palm, last.palm)
