"""A recogniser's two uses as calls that many streams can share. Most of a call's cost is the same for one or ten."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from signserve.keypoints.sign import Sign
from signserve.keypoints.track import Floats
from signserve.recognition.recogniser import Answer, Recogniser
from signserve.recognition.scorer import Scorer
from signserve.runtime.steps import Batched
from signserve.schemas import ExitMode

_MOST_STREAMS = 12


class RecogniserCalls:
    """`glance` says how well each of some windows fits a vocabulary, and `recognise` what one sign is."""

    def __init__(self, model: Recogniser) -> None:
        self._model = model
        self.glance = Batched("glance", self._glance, _MOST_STREAMS, lingers=True)
        self.recognise = Batched("recognise", self._recognise, _MOST_STREAMS)

    def _glance(self, items: Sequence[tuple[Sequence[Sign], Scorer]]) -> list[Floats]:
        logits, embeddings = self._model.glance(self._model.prepare([sign for signs, _ in items for sign in signs]))
        stops = np.cumsum([len(signs) for signs, _ in items])
        return [
            scorer.fit(logits[stop - len(signs) : stop], embeddings[stop - len(signs) : stop])
            for (signs, scorer), stop in zip(items, stops, strict=True)
        ]

    def _recognise(self, items: Sequence[tuple[Sign, Scorer, ExitMode]]) -> list[Answer]:
        alike: dict[tuple[Scorer, ExitMode], list[int]] = defaultdict(list)
        for number, (_, scorer, early_exit) in enumerate(items):
            alike[scorer, early_exit].append(number)
        answers: dict[int, Answer] = {}
        for (scorer, early_exit), numbers in alike.items():
            batch = self._model.prepare([items[number][0] for number in numbers])
            answers.update(zip(numbers, self._model.recognise(batch, scorer, early_exit), strict=True))
        return [answers[number] for number in range(len(items))]
