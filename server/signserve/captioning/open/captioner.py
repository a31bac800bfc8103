"""Open captions: each model adds its arcs to one loop, and the best path is told as it settles.

an arc on the best path that is     is told
accepted                            as a partial, and as a final once it is over
sure                                as a final, unless another model may still claim its time
declined                            as `unknown`, with its declined neighbours, once its patience is up
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from signserve.captioning import constants
from signserve.captioning.captioner import NO_PARTIAL, PAUSE, Caption, Decisions
from signserve.captioning.open.loop import Arc, Loop, Source, Verdict
from signserve.captioning.open.sentences import SentenceArcs
from signserve.captioning.open.signs import SignArcs
from signserve.captioning.open.words import WordArcs
from signserve.keypoints.track import Keypoints
from signserve.protocol import Unknown
from signserve.recognition.tagger import Tags
from signserve.runtime.steps import Steps

_Declined = list[tuple[Arc, Caption]]


class OpenCaptioner:
    """`tags` are those that the sources go by."""

    def __init__(self, tags: Tags, signs: SignArcs | SentenceArcs | None, words: WordArcs | None) -> None:
        self._tags = tags
        self._signs = signs
        self._sources: Sequence[Source] = [source for source in (signs, words) if source]
        self._words = words
        self._loop = Loop()
        self._said_ms = -math.inf

    @property
    def scorer(self) -> Any:
        return self._signs and self._signs.scorer

    @scorer.setter
    def scorer(self, scorer: Any) -> None:
        if self._signs:
            self._signs.scorer = scorer

    def push(self, frame: Any, rate_share: float = 1) -> Steps[Decisions]:
        if isinstance(frame, Keypoints):
            yield from self._tags.push(frame)
        has_changed = False
        for source in self._sources:
            has_changed |= yield from source.push(frame, self._loop, rate_share)
        return (yield from self._decide()) if has_changed else []

    def flush(self) -> Steps[Decisions]:
        for source in self._sources:
            yield from source.flush(self._loop)
        decisions = yield from self._decide()
        self._tags.reset()
        if isinstance(self._signs, SignArcs):
            self._signs.forget()
        self._said_ms = -math.inf
        return decisions

    def _decide(self) -> Steps[Decisions]:
        settled_ms = min(source.settled_ms for source in self._sources)
        decisions: Decisions = []
        declined: _Declined = []
        for arc in self._loop.best_path():
            if arc.end_ms <= self._said_ms:
                continue
            is_over = arc.end_ms <= settled_ms
            verdict, caption = yield from arc.read(is_over)
            if verdict is Verdict.DECLINED:
                declined.append((arc, caption))
                is_long = arc.end_ms - declined[0][0].start_ms >= arc.patience_ms
                if is_long and arc.end_ms + arc.patience_ms <= settled_ms:
                    decisions += self._unknown(declined)
            elif verdict is not Verdict.NOTHING:
                is_free = not self._words or arc.end_ms <= self._words.settled_ms
                if not (is_over or (verdict is Verdict.SURE and is_free)):
                    return [*decisions, self._after_the_last(caption)]
                decisions += self._unknown(declined, until_ms=caption.start_ms)
                decisions.append(self._say(arc, replace(self._after_the_last(caption), kind="final")))
        decisions.append(NO_PARTIAL)
        if settled_ms < math.inf:
            self._loop.forget(settled_ms - 2 * constants.LONGEST_SIGN_MS)
            return decisions
        decisions += self._unknown(declined)
        self._loop.forget()
        return [*decisions, PAUSE] if all(source.is_paused for source in self._sources) else decisions

    def _after_the_last(self, caption: Caption) -> Caption:
        return replace(caption, start_ms=max(caption.start_ms, self._said_ms))

    def _unknown(self, declined: _Declined, until_ms: float = math.inf) -> Decisions:
        """Empties `declined`. It takes in the moves from and to its neighbours, and has its best arc's alternatives."""
        told = [(arc, caption) for arc, caption in declined if arc.end_ms <= until_ms]
        declined.clear()
        if not told:
            return []
        _, closest = max(told, key=lambda each: each[0].gain)
        start_ms, end_ms, patience_ms = told[0][1].start_ms, told[-1][1].end_ms, told[0][0].patience_ms
        start_ms = self._said_ms if start_ms - self._said_ms < patience_ms else start_ms
        end_ms = until_ms if until_ms - end_ms < patience_ms else end_ms
        return [self._say(told[-1][0], Unknown(start_ms=start_ms, end_ms=end_ms, alternatives=closest.alternatives))]

    def _say(self, arc: Arc, said: Caption | Unknown) -> Caption | Unknown:
        self._loop.commit(arc)
        self._said_ms = said.end_ms
        for source in self._sources:
            source.heard(said)
        return said
