"""Captions a stream by a grammar: partials with the words so far, and a match at the end of each phrase.

A phrase ends when the signer has stopped for long enough, which depends on what the search has by then:

    the search has                                      the wait
    a match, and no path near it that could go on       `_CLOSED_MS`
    a match that could go on, or nothing promising      `_OPEN_MS`
    the beginning of a phrase                           `_BEGUN_MS`, so that a learner may rest between signs

It also ends when other movement has followed a match of the first kind for `_MOVED_ON_MS`, or at `_MAX_PHRASE_MS`.
"""

import math
from bisect import bisect_right
from typing import Any

from signserve.captioning.captioner import NO_PARTIAL, PAUSE, Caption, Decisions
from signserve.captioning.grammar.compiler import CompiledGrammar
from signserve.captioning.grammar.lexicon import SignUnits
from signserve.captioning.matching.confidence import MIN_CONFIDENCE
from signserve.captioning.matching.evidence import Evidence, MergedSources, Source
from signserve.captioning.matching.letter_frames import LetterFrames
from signserve.captioning.matching.matches import CANDIDATES, filled_up, ranked_matches, words_so_far
from signserve.captioning.matching.search import Candidate, PhraseSearch
from signserve.captioning.matching.sentence_frames import SentenceFrames
from signserve.captioning.matching.sign_spans import SignSpans
from signserve.protocol import Guess, Match, MatchMessage
from signserve.recognition.model import Model
from signserve.recognition.sentence_model import SentenceModel
from signserve.recognition.sign_model import SignModel
from signserve.recognition.speller import Speller
from signserve.recognition.tagger import Tagger, Tags
from signserve.runtime.steps import Steps
from signserve.schemas import Options
from signserve.vocabulary.glosses import folded

_WAITS_MS = _CLOSED_MS, _OPEN_MS, _BEGUN_MS = 400, 1500, 2700
_MOVED_ON_MS = 2000
_MAX_PHRASE_MS = 30_000
_PARTIAL_EVERY_MS = 250
_NEAR = 1.5  # in score, behind the best path
_PROMISING = 0.6  # of the free path's score
_MIN_SIGNING = 3.0  # the score under which nothing is said, since nobody signed
_LOWERING_MS = 700  # a hand that held the last phrase's last sign takes this long to go down


class Matcher:
    """With `one_phrase`, as for a clip, only a `flush` ends the phrase, and it always gives a message."""

    def __init__(
        self,
        grammar: CompiledGrammar,
        model: Model[Any] | None,
        scorer: Any,
        speller: Speller | None,
        options: Options,
        tagger: Tagger | None = None,
        *,
        one_phrase: bool = False,
    ) -> None:
        self.search: PhraseSearch | None = None
        self._grammar = grammar
        self._model = model
        self._options = options
        self._one_phrase = one_phrase
        self._hotwords = set(map(folded, options.hotwords))
        self._min_confidence = MIN_CONFIDENCE if options.min_confidence is None else options.min_confidence
        early_exit = options.early_exit != "off"
        self._signs: SignSpans | SentenceFrames | None = None
        if isinstance(model, SignModel):
            self._signs = SignSpans(model, SignUnits(model, scorer, grammar.signs))
        elif isinstance(model, SentenceModel):
            self._signs = SentenceFrames(model, SignUnits(model, scorer, grammar.signs), early_exit=early_exit)
        self._tags = Tags(tagger)
        sources: list[Source] = [self._signs] if self._signs else []
        if speller:
            sources.append(
                LetterFrames(speller, self._tags, grammar.characters, grammar.unit_count, early_exit=early_exit)
            )
        self._source = MergedSources(sources)
        self._waits_passed = 0
        self._frame_ms = self._shown_ms = self._judged_ms = -math.inf
        self._shown = ""
        self._follows_a_hold = False

    @property
    def scorer(self) -> Any:
        return self._signs and self._signs.units.scorer

    @scorer.setter
    def scorer(self, scorer: Any) -> None:
        if self._signs and self._model:
            self._signs.units = SignUnits(self._model, scorer, self._grammar.signs)

    def push(self, frame: Any, rate_share: float = 1) -> Steps[Decisions]:
        is_after_a_gap = not self._one_phrase and frame.t_ms - self._frame_ms > _BEGUN_MS
        decisions = (yield from self.flush()) if is_after_a_gap else []
        self._frame_ms = frame.t_ms
        self._take((yield from self._source.push(frame, rate_share)))
        if self._one_phrase:
            return []
        if self.search is None:
            self._follows_a_hold &= self._source.is_up
            return decisions
        if self._is_over(self.search):
            return decisions + (yield from self._end())
        return decisions + self._partial(self.search)

    def flush(self) -> Steps[Decisions]:
        self._take((yield from self._source.flush()))
        decisions = yield from self._end()
        self._follows_a_hold = False
        self._tags.reset()
        return decisions

    def candidates(self, search: PhraseSearch) -> Steps[list[Candidate]]:
        """The best whole phrases, with what the later layers make of their signs."""
        candidates = search.candidates(CANDIDATES)
        if isinstance(signs := self._signs, SignSpans):
            return (yield from signs.rescored(search, candidates, self._options.early_exit))
        return candidates

    def _take(self, found: list[Evidence]) -> None:
        for evidence in found:
            if self.search is None and evidence.best.max() > 0:
                self.search = PhraseSearch(self._grammar.graph)
                self._judged_ms = evidence.end_ms
            if self.search:
                self.search.push(evidence)

    def _is_over(self, search: PhraseSearch) -> bool:
        """The search is judged as each wait passes, and now and then while the signer goes on."""
        now = self._source.known_ms
        rested_ms = now - self._source.stopped_ms
        before, self._waits_passed = self._waits_passed, bisect_right(_WAITS_MS, rested_ms)
        if rested_ms >= _BEGUN_MS or now - search.steps[0].end_ms > _MAX_PHRASE_MS:
            return True
        if self._waits_passed <= before and now - self._judged_ms < _MOVED_ON_MS / 2:
            return False
        self._judged_ms = now
        candidates = search.candidates(CANDIDATES)
        match = self._accepted(ranked_matches(self._grammar, search, candidates, self._hotwords))
        open_score = search.best_open_score()
        if match is None:
            return rested_ms >= _OPEN_MS and open_score < _PROMISING * search.free[-1]
        if (whole := candidates[0].path) and open_score > whole.score + _NEAR:  # a longer phrase has begun
            return False
        if open_score > search.best_score - _NEAR:
            return rested_ms >= _OPEN_MS
        return rested_ms >= _CLOSED_MS or now - match.end_ms >= _MOVED_ON_MS

    def _end(self) -> Steps[Decisions]:
        search, self.search = self.search, None
        follows_a_hold, self._follows_a_hold = self._follows_a_hold, self._source.is_up
        self._source.forget()
        self._waits_passed, self._shown = 0, ""
        if search is None:
            return []
        lasted_ms = search.steps[-1].end_ms - min(search.steps[0].starts_ms)
        if follows_a_hold and not self._source.is_up and lasted_ms < _LOWERING_MS:
            return [NO_PARTIAL]
        matches = ranked_matches(self._grammar, search, (yield from self.candidates(search)), self._hotwords)
        match = self._accepted(matches)
        if match is None and search.signing[-1] < _MIN_SIGNING and not self._one_phrase:
            return [NO_PARTIAL]
        message = MatchMessage(match=match, alternatives=filled_up(self._grammar, search, matches, self._options.top_k))
        return [message, PAUSE] if match else [NO_PARTIAL, message]

    def _accepted(self, matches: list[Match]) -> Match | None:
        return matches[0] if matches and matches[0].confidence >= self._min_confidence else None

    def _partial(self, search: PhraseSearch) -> Decisions:
        """Its confidence is only the share of the free path's score that its words have."""
        if search.steps[-1].end_ms - self._shown_ms < _PARTIAL_EVERY_MS:
            return []
        self._shown_ms = search.steps[-1].end_ms
        path = search.best_prefix()
        share = path.score / max(search.free[-1], _MIN_SIGNING)
        text = words_so_far(self._grammar, path.units) if share >= _PROMISING else ""
        shown, self._shown = self._shown, text
        if not text or text == shown:
            return [] if text else [NO_PARTIAL]
        return [Caption("partial", *search.extent(path), [Guess(gloss=text, confidence=round(min(share, 1), 4))], 1)]
