"""A Siformer behind calls that many streams can share, since ten cost little more than one."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from signserve.bundles.bundle import Bundle
from signserve.bundles.manifest import Manifest
from signserve.keypoints.sign import Sign
from signserve.keypoints.track import Floats
from signserve.recognition.model import MAX_BATCH_STREAMS, Model
from signserve.recognition.recogniser import Answer, Recogniser, WindowScore
from signserve.recognition.scorer import EmbeddedExample, Scorer
from signserve.runtime.steps import Batched
from signserve.schemas import ExitMode


class SignModel(Model[Scorer]):
    """`score_windows` says how well each of some windows fits a vocabulary, and `recognise` what one sign is."""

    manifest: Manifest

    def __init__(self, bundle: Bundle[Manifest], provider: str) -> None:
        super().__init__(bundle, provider)
        self.recogniser = Recogniser(bundle, provider)
        self.can_be_taught = bundle.manifest.classifier is not None
        # The calls' names are labels of the metric `batch_size`.
        self.score_windows = Batched("glance", self._score_windows, MAX_BATCH_STREAMS)
        self.recognise = Batched("recognise", self._recognise, MAX_BATCH_STREAMS)

    def scorer(self, glosses: Sequence[str], examples: Sequence[EmbeddedExample] = ()) -> Scorer:
        return Scorer(self.manifest, glosses, examples)

    def classes_of(self, gloss: str) -> list[int]:
        """One for each way to make each sign that has this word."""
        signs = {number for number, words in enumerate(self.manifest.words()) if gloss in words}
        return [number for number, sign in enumerate(self.manifest.classes) if sign in signs]

    def embed(self, signs: Sequence[Sign]) -> Floats:
        if not self.can_be_taught:
            return super().embed(signs)
        return self.recogniser.every_layer(self.recogniser.prepare(signs))[-1][1]

    def examples(self, glosses: Sequence[str], embeddings: Floats) -> list[EmbeddedExample]:
        if not self.can_be_taught:
            return super().examples(glosses, embeddings)
        alike = self.recogniser.cosines(embeddings) > self.manifest.teaching.same_sign
        return list(map(EmbeddedExample, glosses, embeddings, map(np.flatnonzero, alike)))

    def _score_windows(self, items: Sequence[tuple[Sequence[Sign], Scorer]]) -> list[list[WindowScore]]:
        logits, embeddings, in_doubt = self.recogniser.first_exit([each for windows, _ in items for each in windows])
        results = []
        start = 0
        for windows, scorer in items:
            rows = slice(start, start := start + len(windows))
            own = logits[rows].copy(), embeddings[rows].copy()  # or one stream would keep the whole batch in memory
            answers = (partial(self.recogniser.first_answer, *row) for row in zip(*own, in_doubt[rows], strict=True))
            results.append(list(map(WindowScore, scorer.window_scores(*own).tolist(), answers)))
        return results

    def _recognise(self, items: Sequence[tuple[Sign, Scorer, ExitMode]]) -> list[Answer]:
        alike: dict[tuple[Scorer, ExitMode], list[int]] = defaultdict(list)
        for number, (_, scorer, early_exit) in enumerate(items):
            alike[scorer, early_exit].append(number)
        answers: dict[int, Answer] = {}
        for (scorer, early_exit), numbers in alike.items():
            batch = self.recogniser.prepare([items[number][0] for number in numbers])
            answers.update(zip(numbers, self.recogniser.recognise(batch, scorer, early_exit), strict=True))
        return [answers[number] for number in range(len(items))]
