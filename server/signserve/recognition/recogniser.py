"""Runs a bundle on signs, one layer at a time, so that an early exit really skips the later layers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from signserve.keypoints.features import Views, views
from signserve.keypoints.sign import Sign, SignTable
from signserve.keypoints.track import Floats
from signserve.recognition.bundle import Bundle
from signserve.recognition.manifest import Manifest
from signserve.recognition.scorer import Scorer, margin, unit
from signserve.runtime.bound import BoundNetwork
from signserve.runtime.network import CPU, Network
from signserve.schemas import ExitMode


@dataclass(frozen=True)
class Answer:
    """A confidence for each of `glosses`. `exit_layer` is the deepest layer that ran, from 1."""

    glosses: Sequence[str]
    confidences: Floats
    exit_layer: int

    def best(self, count: int) -> list[tuple[str, float]]:
        order = np.argsort(-self.confidences, kind="stable")[:count]
        return [(self.glosses[n], round(float(self.confidences[n]), 4)) for n in order]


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
            probs = scorer.probs(*self._classify(output, weights), layer - 1)
            if layer == self.depth:
                done = np.ones(len(waiting), bool)
            elif mode == "confidence":
                done = margin(probs) >= manifest.exits.confidence[layer - 1]
            else:
                repeats = np.where(probs.argmax(1) == labels, repeats + 1, 0)
                labels = probs.argmax(1)
                done = repeats >= manifest.exits.patience
            if not done.any():
                continue
            if manifest.decoder and layer < self.depth:
                probs = scorer.probs(*self._classify(self.networks[manifest.decoder](*state)[0], weights))
            for number, row in zip(waiting[done], scorer.confidences(probs[done]), strict=True):
                answers[number] = Answer(scorer.glosses, row, layer)
            if done.all():
                break
            used = weights[~done].any(0)
            state = [part[used] for part in state]
            weights = weights[~done][:, used]
            waiting = waiting[~done]
            labels = labels[~done]
            repeats = repeats[~done]
        return [answers[number] for number in range(len(answers))]

    def first_exit(self, batch: Views) -> tuple[Floats, Floats]:
        """The logits and the embeddings by the first layer alone: cheap enough to search with."""
        return self._classify(self.networks[self.manifest.layers[0]](*batch.streams)[-1], batch.weights)

    def every_layer(self, batch: Views) -> list[tuple[Floats, Floats]]:
        """The logits and the embeddings of each layer's exit, the last being the whole model's."""
        state = batch.streams
        outputs = []
        for name in self.manifest.layers:
            *state, output = self.networks[name](*state)
            outputs.append(self._classify(output, batch.weights))
        return outputs

    def cosines(self, embeddings: Floats) -> Floats:
        """(embeddings, classes), for a model with a cosine classifier."""
        assert self.manifest.classifier
        result: Floats = self.networks[self.manifest.classifier](embeddings)[0] / self.manifest.scale
        return result

    def _classify(self, output: Floats, weights: Floats) -> tuple[Floats, Floats]:
        mixed = weights @ output
        if self.manifest.classifier is None:
            return mixed, mixed
        embeddings = unit(mixed)
        return self.networks[self.manifest.classifier](embeddings)[0], embeddings
