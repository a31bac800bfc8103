"""Reads spelled words from a stream of keypoints.

state     when                                                              next
idle      a hand is up                                                      watching; until then no network runs
watching  a character is read                                               in a word
in a word the hand is away, relaxed or signing, or no new character comes   watching, and the word is over
any       the hand has been away for long enough, or the frames stop        idle
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np

from signserve.captioning import constants
from signserve.captioning.spelling.word import CharacterRun, characters_of
from signserve.keypoints.track import Floats, Keypoints
from signserve.recognition.alphabet import BLANK, CHARACTERS, REPEAT, WORD_END, alphabet_for
from signserve.recognition.speller import NO_HAND, Speller
from signserve.recognition.spelling_hand import HandPicker
from signserve.recognition.timed_stream import Timed, TimedStream
from signserve.runtime.steps import Steps
from signserve.schemas import Options

_MAX_RUNS = 64  # a word ends here, which bounds a stream's memory and work
_MAX_FRAMES = 1024


@dataclass(frozen=True)
class Word:
    """Once it is over, `frames` has the time and the speller's log-probabilities of each of its frames with a hand."""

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
    def is_long_enough(self) -> bool:
        """To be told from a sign's shapes."""
        return len(self.characters) >= constants.MIN_LETTERS and len(set(self.text)) > 1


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
        self._stream: TimedStream[bool] | None = None  # a frame's tag says whether it has a hand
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
        words = (yield from self.flush()) if frame.t_ms - self._frame_ms > 2 * constants.LOST_MS else []
        self._frame_ms = frame.t_ms
        if (hand := self._pick(frame)) is not None:
            self._hand_ms = frame.t_ms
        elif frame.t_ms - self._hand_ms >= self._longest_break_ms:
            return words + (yield from self.flush())
        if self._stream is None:
            stream = self._speller.stream(self._characters, early_exit=self._early_exit)
            self._stream = TimedStream(stream, self._speller.manifest.fps)
            words += self._read((yield from self._stream.step(frame.t_ms - self._step_ms, NO_HAND, False)))
        steps = self._stream.push(frame.t_ms, NO_HAND if hand is None else hand, hand is not None)
        return words + self._read((yield from steps))

    def flush(self) -> Steps[list[Word]]:
        if self._stream is None:
            return []
        words = self._read((yield from self._stream.flush())) + self._end_word()
        self._stream = self._held = None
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

    def _read(self, outputs: list[Timed[bool]]) -> list[Word]:
        words = []
        for t_ms, has_hand, output in outputs:
            probs = np.exp(output.log_probs)
            total = probs[: len(CHARACTERS)]
            if has_hand and total.sum() > probs[[REPEAT, WORD_END, BLANK]].max():
                times = (t_ms, t_ms + self._step_ms)
                self._add(CharacterRun(total, 1, *times, output.exit_layer, self._gap_frames, self._repeat))
                self._gap_frames, self._repeat, self._break_ms = 0, 0.0, 0.0
            else:
                self._gap_frames += 1
                self._repeat += float(probs[REPEAT])
                self._break_ms += self._step_ms * (not has_hand or probs.argmax() == WORD_END)
            if has_hand and (self._runs or self._held != CHARACTERS[int(total.argmax())]):
                self._frames.append((t_ms, output.log_probs))
            while not self._runs and self._frames and t_ms - self._frames[0][0] > constants.LOST_MS:
                self._frames.popleft()
            if self._break_ms >= self._longest_break_ms:
                words += self._end_word()
                self._held = None
            elif self._has_waited_enough(t_ms) or len(self._runs) >= _MAX_RUNS:
                words += self._end_word()
        return words

    def _add(self, run: CharacterRun) -> None:
        if not self._runs and run.character == self._held:
            return
        if self._runs and not run.gap_frames and self._runs[-1].character == run.character:
            run = self._runs.pop().joined(run)
        self._runs.append(run)
        characters = characters_of(self._runs)
        self.word = Word(characters) if characters else None

    def _has_waited_enough(self, t_ms: float) -> bool:
        if not self._runs:
            return False
        runs = self.word.characters if self.word else self._runs[:1]
        # Someone who takes over a second for each letter gets longer in proportion.
        slowness = max(median([b.start_ms - a.start_ms for a, b in pairwise(runs)] or [0]) / 1000, 1)
        is_held = self._may_be_a_sign and runs[-1].end_ms - runs[-1].start_ms > 2 * constants.PATIENCE_MS * slowness
        return is_held or t_ms - runs[-1].start_ms > constants.LETTER_WAIT_MS * slowness

    def _end_word(self) -> list[Word]:
        word, self.word = self.word, None
        self._runs = []
        self._held = word.text[-1] if word else self._held
        if word is None:
            return []
        frames, self._frames = self._frames, deque(maxlen=_MAX_FRAMES)
        return [Word(word.characters, [each for each in frames if each[0] >= word.start_ms - constants.LOST_MS])]
