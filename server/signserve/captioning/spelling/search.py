"""Searches a speller's frames for any word or number, with the decoder's beam.

While a word goes on, each frame is a step. A path gains the log-odds of its characters' frames against no character,
and pays for each character that it begins, the more so where the speller saw no change of shape.

The frames of one hold all say the same thing, so that search is far too sure of itself. A word that is over is searched
again, with one step for each of its holds and each stretch between them. A step is a character by its length against
the word's usual hold, so a shape that a slow speller only passed through is left out, and a letter that was nearly
missed is among the alternatives.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import groupby, islice, pairwise, starmap

import numpy as np

from signserve.captioning.decoder import Decoder, Path, Spans
from signserve.captioning.grammar.graph import Arcs
from signserve.captioning.grammar.lexicon import spelled_text
from signserve.captioning.spelling.word import MAX_READINGS, Character, SpellerFrame, Word
from signserve.keypoints.track import Floats
from signserve.recognition.alphabet import BLANK, DIGITS, MOVING_LETTERS, REPEAT, SYMBOLS, WORD_END
from signserve.recognition.speller import Speller
from signserve.runtime.steps import Steps

# Chosen on words made from the validation signers' hands, on WLASL's letters and numbers, and on the lessons.
_CHARACTER_FLOOR, _BLANK_FLOOR = 0.0005, 0.003  # on the probabilities, so that no one frame decides
_FRAME_WEIGHT = 0.75
_CHARACTER_COST = 1.5
_ABRUPT_COST = 0.5
# The second search. A step's log-odds of being a symbol, against nothing, are the sum of the first three.
_HOLD_GAIN = 4.5
_SHAPE_WEIGHT = 0.7  # times the log of the symbol's share
_LENGTH_WEIGHT = 4.5  # times the log of the step's length in usual holds
_MAX_LENGTH = 1.3
_REPEAT_GAIN = 1.5  # in place of `_HOLD_GAIN`, for a doubling of one frame
_SMOOTHING = 0.0006  # that training leaves on every class, and which would add up over a long step
_USUAL_FRAMES = 1.5, 7  # the least and the most, for a usual hold
_FIRST_HALF_FRAMES = 3  # a number's first half is often brief, and may run into its second
# Both searches.
_PRIOR_WEIGHT = 0.5  # on the letter pairs, which must not overrule a clear letter
_PAIRED_DOUBT = 0.5  # the confidence that a word loses if the other hand is level with it throughout
_PARTIAL_BEAM = 4
_HOLDS_A_STEP = 16  # a few milliseconds


def character_odds(probs: Floats) -> Floats:
    """Of each symbol and of a doubling, against no character. The last axis has a speller's classes."""
    no_character = probs[..., [WORD_END, BLANK]].sum(-1, keepdims=True)
    odds: Floats = (probs[..., : REPEAT + 1] + _CHARACTER_FLOOR) / (no_character + _BLANK_FLOOR)
    return odds


class _AnyString:
    """The graph of all strings of some symbols. Its state is the last unit, and whether a doubling follows it."""

    start = None

    def __init__(self, characters: str) -> None:
        units = [unit for unit, symbol in enumerate(SYMBOLS) if symbol[0] in characters]
        self._arcs: dict[object, Arcs] = {None: Arcs(np.array(units), [(unit, False) for unit in units], [])}
        for last in units:
            following = np.array([REPEAT if unit == last else unit for unit in units])
            self._arcs[last, False] = Arcs(following, [(unit, unit == last) for unit in units], [0])
            self._arcs[last, True] = Arcs(np.array([last]), [(last, False)], [])

    def arcs(self, state: object) -> Arcs:
        return self._arcs[state]


_any_string = cache(_AnyString)


def _push(decoder: Decoder, step: int, gains: Floats, cost: float | Floats) -> None:
    decoder.push(Spans([step], step + 1, np.append(gains, -np.inf)[:, None], cost, 0))


def _hold_gains(counts: Floats, usual: float) -> Floats:
    """`counts` has the sums over a step's frames of each symbol's probability, and last a doubling's."""
    frames = counts[:REPEAT].sum()
    gains: Floats = _HOLD_GAIN + _SHAPE_WEIGHT * np.log(counts / frames)
    gains += _LENGTH_WEIGHT * math.log(min(frames / usual, _MAX_LENGTH))
    gains[REPEAT] = _REPEAT_GAIN + _LENGTH_WEIGHT * math.log(counts[REPEAT])
    return gains


def _steps_of(path: Path) -> list[tuple[int, list[int]]]:
    """Each of its units, with that unit's steps."""
    by_place = groupby(path.segments, lambda segment: segment.place)
    return [(ord(path.units[place]), [segment.step for segment in segments]) for place, segments in by_place]


class WordSearch:
    """One word's. `word` is the likeliest so far, or None while no character is worth its cost."""

    def __init__(self, speller: Speller, characters: str) -> None:
        self.frames: list[SpellerFrame] = []
        self._speller = speller
        self._graph = _any_string(characters)
        self._is_numeric = characters == DIGITS
        self._step_ms = 1000 / speller.manifest.fps
        self._decoder = Decoder(self._graph, _PARTIAL_BEAM)
        self._probs: list[Floats] = []
        self._shown = self._paired = 0.0  # frames of characters, and those of them with two hands up
        self._abruptness: list[float] = []  # of each frame: how surely no change of shape came before it

    def push(self, frame: SpellerFrame) -> None:
        probs = np.exp(frame.log_probs)
        follows_on = self.frames and frame.t_ms - self.frames[-1].t_ms < 1.5 * self._step_ms
        changing = max(self._probs[-1][REPEAT:].sum(), probs[REPEAT:].sum()) if follows_on else 1
        self._abruptness.append(-math.log(changing + _BLANK_FLOOR))
        cost = np.full((REPEAT + 2, 1), _CHARACTER_COST + _ABRUPT_COST * self._abruptness[-1])
        cost[REPEAT] = 0
        _push(self._decoder, len(self.frames), _FRAME_WEIGHT * np.log(character_odds(probs)), cost)
        self.frames.append(frame)
        self._probs.append(probs)
        self._shown += (shown := float(probs[:REPEAT].sum()))
        self._paired += shown * frame.is_paired

    @property
    def word(self) -> Word | None:
        return self._word_of(self._decoder, [range(n, n + 1) for n in range(len(self.frames))])

    def finish(self) -> Steps[Word | None]:
        """The word, searched for again by its holds."""
        path = next(self._decoder.best_paths(), None)
        if path is None or path.score <= 0:
            return None
        probs = np.array(self._probs)[:, : REPEAT + 1]
        probs = np.maximum(probs - _SMOOTHING, 0.05 * probs) + 1e-30
        held = {range(steps[0], steps[-1] + 1): unit for unit, steps in _steps_of(path)}
        lengths = {hold: probs[hold].sum() for hold, unit in held.items() if unit != REPEAT}
        still = [length for hold, length in lengths.items() if SYMBOLS[held[hold]] not in MOVING_LETTERS]
        usual = float(np.clip(np.median(still or list(lengths.values())), *_USUAL_FRAMES))
        longest = max(lengths, key=lengths.__getitem__)
        edges = sorted({0, len(probs), *(edge for hold in held for edge in (hold.start, hold.stop))})
        stretches = list(starmap(range, pairwise(edges)))
        decoder = Decoder(self._graph, MAX_READINGS)
        for step, stretch in enumerate(stretches):
            counts = probs[stretch].sum(0)
            if self._is_numeric and stretch.start <= longest.start:
                _push(decoder, step, _hold_gains(counts, min(usual, _FIRST_HALF_FRAMES)), 0)
            else:
                _push(decoder, step, _hold_gains(counts, usual), (stretch in held) * self._abruptness[stretch.start])
            if step % _HOLDS_A_STEP == _HOLDS_A_STEP - 1:
                yield None
        return self._word_of(decoder, stretches)

    def _word_of(self, decoder: Decoder, stretches: Sequence[range]) -> Word | None:
        """`stretches` has the frames of each of the decoder's steps."""
        paths = list(islice(decoder.best_paths(), MAX_READINGS))
        texts = [spelled_text(path.units) for path in paths]
        priors = [_PRIOR_WEIGHT * self._speller.log_prior(text) for text in texts]
        scores = np.array([0, *(path.score + prior for path, prior in zip(paths, priors, strict=True))])
        if not scores.argmax():
            return None
        odds = np.exp(scores - scores.max())
        probs = odds[1:] / odds.sum() * (1 - _PAIRED_DOUBT * self._paired / self._shown)
        readings: defaultdict[str, float] = defaultdict(float)
        for text, prob in zip(texts, probs.tolist(), strict=True):
            readings[text] += prob
        ranked = dict(sorted(readings.items(), key=lambda each: -each[1]))
        units = _steps_of(paths[texts.index(next(iter(ranked)))])
        characters = [
            self._character(unit, [frame for step in steps for frame in stretches[step]])
            for unit, steps in units
            if unit != REPEAT
        ]
        return Word(ranked, characters, tuple(self.frames))

    def _character(self, unit: int, frames: list[int]) -> Character:
        probs = np.mean([self._probs[frame][:REPEAT] for frame in frames], 0)
        start_ms, last_ms = self.frames[frames[0]].t_ms, self.frames[frames[-1]].t_ms
        return Character(SYMBOLS[unit], probs, len(frames), start_ms, last_ms + self._step_ms)
