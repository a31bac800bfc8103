"""Runs a bundle on signs, one layer at a time, so that an early exit really skips the later layers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from signserve.bundles.bundle import Bundle
from signserve.bundles.manifest import Manifest
from signserve.keypoints.sign import Sign, SignTable
from signserve.keypoints.track import Floats
from signserve.protocol import Guess
from signserve.recognition.chosen_signs import Words
from signserve.recognition.features.signs import Views, likelier_views, views
from signserve.recognition.scorer import Scorer, margin, unit
from signserve.runtime.bound import BoundNetwork
from signserve.runtime.network import CPU, Network
from signserve.schemas import ExitMode

_SURELY_NO_SIGN = 0.95  # later layers would not overturn it


@dataclass(frozen=True)
class Answer:
    """A confidence for each of a scorer's `words`. `exit_layer` is the deepest layer that ran, from 1.

    It `is_provisional` if more layers should run before it is taken.
    """

    words: Sequence[Words]
    confidences: Floats
    exit_layer: int
    non_sign_prob: float = 0.0
    is_provisional: bool = False
    outside_prob: float = 0.0  # of the likeliest sign outside the vocabulary

    @cached_property
    def top(self) -> Guess:
        return self._guess(int(self.confidences.argmax()))

    def best(self, count: int) -> list[Guess]:
        """No gloss comes twice: of two signs that are shown by one word, the less likely is left out."""
        guesses: dict[str, Guess] = {}
        for number in np.argsort(-self.confidences, kind="stable"):
            if (gloss := self.words[number][0]) not in guesses:
                guesses[gloss] = self._guess(number)
            if len(guesses) == count:
                break
        return list(guesses.values())

    def _guess(self, number: int) -> Guess:
        gloss, *also = self.words[number]
        return Guess(gloss=gloss, confidence=round(float(self.confidences[number]), 4), also=also)


@dataclass(frozen=True)
class WindowScore:
    """What the first layer makes of a window: its cosines, and its answer if that is asked for.

    The cosines are to the nearest sign inside the vocabulary, the nearest outside, and the nearest non-sign.
    """

    inside: float
    outside: float
    non_sign: float
    answer: Callable[[Scorer, ExitMode], Answer]


def may_exit(probs: Floats, non_sign_probs: Floats, min_margin: float) -> NDArray[np.bool_]:
    """For each input, whether an early layer's answer is taken."""
    return (margin(probs) >= min_margin) | (non_sign_probs > _SURELY_NO_SIGN)


class Recogniser:
    def __init__(self, bundle: Bundle[Manifest], provider: str = CPU) -> None:
        self.bundle = bundle
        self.manifest = bundle.manifest
        self.provider = provider
        kind: Callable[[bytes, str], Network | BoundNetwork] = Network if provider == CPU else BoundNetwork
        self.networks = {name: bundle.load(name, kind, provider) for name in self.manifest.networks}
        self.depth = len(self.manifest.layers)
        with bundle.blamed_for("its networks do not fit its manifest"):
            self._smoke_test()

    def _smoke_test(self) -> None:
        """So that a fault shows at start-up, and not at some request."""
        points = np.linspace(-1, 1, 4 * 52 * 2, dtype=np.float32).reshape(4, 52, 2) ** 3
        batch = self.prepare([Sign(points, np.full((2, 2), 0.5, np.float32), 0, 120)])
        if any(logits.shape != (1, len(self.manifest.classes)) for logits, _ in self.every_layer(batch)):
            raise ValueError("the number of classes differs")
        for mode in ("confidence", "patience"):
            if not np.isfinite(
                self.recognise(batch, Scorer(self.manifest, self.manifest.glosses), mode)[0].confidences
            ).all():
                raise ValueError("a confidence is not a number")

    def prepare(self, signs: Sequence[Sign]) -> Views:
        return views(SignTable(signs), self.manifest.features)

    def recognise(self, batch: Views, scorer: Scorer, early_exit: ExitMode = "auto") -> list[Answer]:
        """A sign that is finished leaves the batch, and the rest go on."""
        manifest = self.manifest
        mode = manifest.exits.auto if early_exit == "auto" else early_exit
        state = batch.streams
        weights = batch.weights
        answers: dict[int, Answer] = {}
        waiting = np.arange(len(weights))
        labels = np.full(len(waiting), -1)
        repeats = np.zeros(len(waiting), int)
        for layer, name in enumerate(manifest.layers, 1):
            *state, output = self.networks[name](*state)
            if mode == "off" and layer < self.depth:
                continue
            logits, embeddings = self._classify(weights @ output)
            probs, non_sign_probs = scorer.both_probs(logits, embeddings, layer - 1)
            if layer == self.depth:
                done = np.ones(len(waiting), bool)
            elif mode == "confidence":
                done = may_exit(probs, non_sign_probs, manifest.exits.confidence[layer - 1])
            else:
                repeats = np.where(probs.argmax(1) == labels, repeats + 1, 0)
                labels = probs.argmax(1)
                done = repeats >= manifest.exits.patience
            if not done.any():
                continue
            if manifest.decoder and layer < self.depth:
                logits, embeddings = self._classify(weights @ self.networks[manifest.decoder](*state)[0])
            scores = scorer.confidences(logits[done], embeddings[done], -1 if manifest.decoder else layer - 1)
            for number, non_sign, confidences, outside in zip(
                waiting[done], non_sign_probs[done], *scores, strict=True
            ):
                answers[number] = Answer(scorer.words, confidences, layer, float(non_sign), outside_prob=float(outside))
            if done.all():
                break
            used = weights[~done].any(0)
            state = [part[used] for part in state]
            weights = weights[~done][:, used]
            waiting = waiting[~done]
            labels = labels[~done]
            repeats = repeats[~done]
        return [answers[number] for number in range(len(answers))]

    def first_exit(self, signs: Sequence[Sign]) -> tuple[Floats, Floats, list[bool]]:
        """The logits and the embeddings by the first layer alone, from one view: cheap enough to search with.

        And, for each sign, whether its leading hand is in doubt.
        """
        streams, in_doubt = likelier_views(SignTable(signs), self.manifest.features)
        return *self._classify(self.networks[self.manifest.layers[0]](*streams)[-1]), in_doubt

    def first_answer(
        self, logits: Floats, embedding: Floats, in_doubt: bool, scorer: Scorer, early_exit: ExitMode
    ) -> Answer:
        """From a row of `first_exit`'s. Unless it is provisional, `recognise` would give the same."""
        exits = self.manifest.exits
        probs, non_sign_probs = scorer.both_probs(logits[None], embedding[None], 0)
        by_confidence = (exits.auto if early_exit == "auto" else early_exit) == "confidence"
        is_provisional = in_doubt or (
            self.depth > 1 and not (by_confidence and may_exit(probs, non_sign_probs, exits.confidence[0])[0])
        )
        (confidences,), _ = scorer.confidences(logits[None], embedding[None], 0)
        return Answer(scorer.words, confidences, 1, float(non_sign_probs[0]), is_provisional)

    def every_layer(self, batch: Views) -> list[tuple[Floats, Floats]]:
        """The logits and the embeddings of each layer's exit, the last being the whole model's."""
        state = batch.streams
        outputs = []
        for name in self.manifest.layers:
            *state, output = self.networks[name](*state)
            outputs.append(self._classify(batch.weights @ output))
        return outputs

    def cosines(self, embeddings: Floats) -> Floats:
        """(embeddings, classes), for a model with a cosine classifier."""
        assert self.manifest.classifier
        result: Floats = self.networks[self.manifest.classifier](embeddings)[0] / self.manifest.scale
        return result

    def _classify(self, mixed: Floats) -> tuple[Floats, Floats]:
        if self.manifest.classifier is None:
            return mixed, mixed
        embeddings = unit(mixed)
        return self.networks[self.manifest.classifier](embeddings)[0], embeddings
