"""A Siformer behind calls that many streams can share, since ten cost little more than one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice

import numpy as np

from signserve.bundles.bundle import Bundle
from signserve.bundles.manifest import Manifest
from signserve.keypoints.sign import Sign
from signserve.keypoints.track import Floats
from signserve.recognition.chosen_signs import ChosenSigns
from signserve.recognition.model import MAX_BATCH_STREAMS, Model
from signserve.recognition.recogniser import Answer, Recogniser, WindowScore
from signserve.recognition.scorer import EmbeddedExample, Scorer
from signserve.runtime.steps import Batched, Steps
from signserve.schemas import ExitMode

Windows = tuple[Sequence[Sign], Scorer]
_CHOICES_KEPT = 16


class SignModel(Model[Scorer]):
    """`recognise` says what one sign is, and `recognise_each` what several are.

    The other calls run only the first layer, on some windows: `score_windows` says how well each fits a vocabulary, and
    `score_spans` gives their `Scorer.span_probs`.
    """

    manifest: Manifest

    def __init__(self, bundle: Bundle[Manifest], provider: str) -> None:
        super().__init__(bundle, provider)
        self.recogniser = Recogniser(bundle, provider)
        self.can_be_taught = bundle.manifest.classifier is not None
        self._chosen = lru_cache(_CHOICES_KEPT)(partial(ChosenSigns, bundle.manifest))
        # The calls' names are labels of the metric `batch_size`.
        self.score_windows = Batched("glance", self._score_windows, MAX_BATCH_STREAMS, part="signs")
        self.score_spans = Batched("spans", self._score_spans, MAX_BATCH_STREAMS, part="signs")
        self.recognise_each = Batched("recognise", self._recognise, MAX_BATCH_STREAMS, part="signs")

    def recognise(self, item: tuple[Sign, Scorer, ExitMode]) -> Steps[Answer]:
        sign, scorer, early_exit = item
        return (yield from self.recognise_each(([sign], scorer, early_exit)))[0]

    def scorer(self, glosses: Sequence[str], examples: Sequence[EmbeddedExample] = ()) -> Scorer:
        return Scorer(self.manifest, self._chosen(tuple(glosses)), examples)

    def classes_of(self, gloss: str) -> list[int]:
        """One for each way to make each sign that has this word."""
        signs = {number for number, words in enumerate(self.manifest.words()) if gloss in words}
        return [number for number, sign in enumerate(self.manifest.classes) if sign in signs]

    def words_of(self, number: int) -> list[str]:
        """Of a class's sign, commonest first."""
        sign = self.manifest.classes[number]
        return [] if sign is None else [self.manifest.glosses[gloss] for gloss in self.manifest.signs[sign]]

    def embed(self, signs: Sequence[Sign]) -> Floats:
        if not self.can_be_taught:
            return super().embed(signs)
        return self.recogniser.every_layer(self.recogniser.prepare(signs))[-1][1]

    def examples(self, glosses: Sequence[str], embeddings: Floats) -> list[EmbeddedExample]:
        if not self.can_be_taught:
            return super().examples(glosses, embeddings)
        alike = self.recogniser.cosines(embeddings) > self.manifest.teaching.same_sign
        return list(map(EmbeddedExample, glosses, embeddings, map(np.flatnonzero, alike)))

    def _first_exits(self, items: Sequence[Windows]) -> Iterator[tuple[Scorer, Floats, Floats, list[bool]]]:
        """Each item's scorer, and its rows of one call of `Recogniser.first_exit`."""
        logits, embeddings, in_doubt = self.recogniser.first_exit([each for windows, _ in items for each in windows])
        start = 0
        for windows, scorer in items:
            rows = slice(start, start := start + len(windows))
            # Copies, or one stream would keep the whole batch in memory.
            yield scorer, logits[rows].copy(), embeddings[rows].copy(), in_doubt[rows]

    def _score_windows(self, items: Sequence[Windows]) -> list[list[WindowScore]]:
        results = []
        for scorer, logits, embeddings, in_doubt in self._first_exits(items):
            rows = zip(logits, embeddings, in_doubt, strict=True)
            answers = (partial(self.recogniser.first_answer, *row) for row in rows)
            results.append(list(map(WindowScore, *scorer.nearest(logits, embeddings).T.tolist(), answers)))
        return results

    def _score_spans(self, items: Sequence[Windows]) -> list[tuple[Floats, Floats, Floats]]:
        return [scorer.span_probs(logits, embeddings) for scorer, logits, embeddings, _ in self._first_exits(items)]

    def _recognise(self, items: Sequence[tuple[Sequence[Sign], Scorer, ExitMode]]) -> list[list[Answer]]:
        alike: dict[tuple[Scorer, ExitMode], list[Sign]] = defaultdict(list)
        for signs, scorer, early_exit in items:
            alike[scorer, early_exit] += signs
        answers = {
            key: iter(self.recogniser.recognise(self.recogniser.prepare(signs), *key)) for key, signs in alike.items()
        }
        return [list(islice(answers[scorer, early_exit], len(signs))) for signs, scorer, early_exit in items]
