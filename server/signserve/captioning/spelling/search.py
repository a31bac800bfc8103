"""Searches a speller's frames for any word or number, with the decoder's beam.

A path gains the log-odds of its characters' frames against no character, and pays for each character that it begins,
the more so where the speller saw no change of shape. The frames of one hold say much the same thing, so their weight
falls with the word's pace: a letter counts alike whether it is made slowly or quickly. A word that is over is
searched again at its own pace, and a shape that a slow speller only passed through then gains less than it costs.
"""

import math
from collections import defaultdict
from functools import cache
from itertools import groupby, islice

import numpy as np

from signserve.captioning.decoder import Decoder, Path, Spans
from signserve.captioning.grammar.graph import Arcs
from signserve.captioning.grammar.lexicon import spelled_text
from signserve.captioning.spelling.word import MAX_READINGS, Character, SpellerFrame, Word
from signserve.keypoints.track import Floats
from signserve.recognition.alphabet import BLANK, REPEAT, SYMBOLS, WORD_END
from signserve.recognition.speller import Speller
from signserve.runtime.steps import Steps

# Chosen on words made from the validation signers' hands.
_CHARACTER_FLOOR, _BLANK_FLOOR = 0.0005, 0.003  # on the probabilities, so that no one frame decides
_EVIDENCE = 2.0  # a character of the word's usual length counts as this many independent frames
_CHARACTER_COST = 2.0
_ABRUPT_COST = 0.5  # times the log-probability that a character follows a change of shape
_PRIOR_WEIGHT = 1.0
_ALPHA = 1.0
_DOUBLE_COST = 0
_USUAL_FRAMES = 4  # of a character, until the word's own pace is known
_PARTIAL_BEAM = 4
_FRAMES_A_STEP = 16  # a few milliseconds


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


class WordSearch:
    """One word's. `word` is the likeliest so far, or None while no character is worth its cost."""

    def __init__(
        self, speller: Speller, characters: str, usual_frames: float = _USUAL_FRAMES, beam: int = _PARTIAL_BEAM
    ) -> None:
        self.frames: list[SpellerFrame] = []
        self._speller = speller
        self._characters = characters
        self._step_ms = 1000 / speller.manifest.fps
        self._weight = _EVIDENCE / 4 * (4 / usual_frames) ** _ALPHA
        self._decoder = Decoder(_any_string(characters), beam)
        self._probs: list[np.ndarray] = []

    def push(self, frame: SpellerFrame) -> None:
        probs = np.exp(frame.log_probs)
        follows_on = self.frames and frame.t_ms - self.frames[-1].t_ms < 1.5 * self._step_ms
        changing = max(self._probs[-1][REPEAT:].sum(), probs[REPEAT:].sum()) if follows_on else 1
        gains = np.append(self._weight * np.log(character_odds(probs)), -np.inf)[:, None]
        cost = np.full_like(gains, _CHARACTER_COST - _ABRUPT_COST * math.log(changing + _BLANK_FLOOR))
        cost[REPEAT] = _DOUBLE_COST
        self._decoder.push(Spans([len(self.frames)], len(self.frames) + 1, gains, cost, 0))
        self.frames.append(frame)
        self._probs.append(probs)

    @property
    def word(self) -> Word | None:
        paths = list(islice(self._decoder.best_paths(), MAX_READINGS))
        texts = [spelled_text(path.units) for path in paths]
        priors = [_PRIOR_WEIGHT * self._speller.log_prior(text) for text in texts]
        scores = np.array([0, *(path.score + prior for path, prior in zip(paths, priors, strict=True))])
        if not scores.argmax():
            return None
        odds = np.exp(scores - scores.max())
        readings: defaultdict[str, float] = defaultdict(float)
        for text, prob in zip(texts, (odds[1:] / odds.sum()).tolist(), strict=True):
            readings[text] += prob
        ranked = dict(sorted(readings.items(), key=lambda each: -each[1]))
        best = paths[texts.index(next(iter(ranked)))]
        return Word(ranked, self._characters_of(best), tuple(self.frames))

    def finish(self) -> Steps[Word | None]:
        """The word, searched for again at its own pace and with the whole beam."""
        if (word := self.word) is None:
            return None
        lengths = np.array([character.frames for character in word.characters])
        search = WordSearch(self._speller, self._characters, _usual(lengths), MAX_READINGS)
        for number, frame in enumerate(self.frames, 1):
            search.push(frame)
            if number % _FRAMES_A_STEP == 0:
                yield None
        return search.word

    def _characters_of(self, path: Path) -> list[Character]:
        characters = []
        for place, segments in groupby(path.segments, lambda segment: segment.place):
            if (unit := ord(path.units[place])) != REPEAT:
                steps = [segment.step for segment in segments]
                probs = sum(self._probs[step][:REPEAT] for step in steps) / len(steps)
                start_ms, last_ms = self.frames[steps[0]].t_ms, self.frames[steps[-1]].t_ms
                characters.append(Character(SYMBOLS[unit], probs, len(steps), start_ms, last_ms + self._step_ms))
        return characters


_LO, _HI = 1.5, 10


def _usual(lengths):
    return float(np.clip(np.median(lengths), _LO, _HI))
