"""How a VLT is trained: its batches, losses, schedule and validation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.optim import Optimizer

from signserve.keypoints.skeleton import mirror
from signserve.keypoints.track import Floats, Track
from signserve.practice.animation import as_track
from signserve.recognition.ctc import greedy, prefix_beam
from signserve.recognition.features.signs import right_handedness
from signserve_models.vlt import Vlt, losses
from signserve_models.vlt.model import Outputs
from signserve_training.data.sentence_corpus import SIGNS_A_SENTENCE, Sentence, SentenceCorpus
from signserve_training.data.stitching import stitch
from signserve_training.evaluation.wer import score
from signserve_training.papers.videos import Video
from signserve_training.recipe import SentenceLosses, SentenceRecipe
from signserve_training.run.checkpoint import Epoch
from signserve_training.tasks.muon import Muon
from signserve_training.tasks.schedule import plateau_factor, rate_factor
from signserve_training.tasks.sentences.inputs import Batch, make_batch

_EXTRACTOR_RATE = 0.1
_LEFT_HANDED = 0.2


def total_loss(outputs: Outputs, batch: Batch, labels: list[list[int]], weights: SentenceLosses) -> Tensor:
    *early, logits = outputs.exits
    loss = losses.ctc(logits, batch.lengths, labels)
    for each in early if weights.exits else ():
        loss = loss + weights.exits * losses.ctc(each, batch.lengths, labels)
    if weights.sac and outputs.masks is not None and batch.heatmaps is not None:
        loss = loss + weights.sac * losses.sac(outputs.masks, batch.heatmaps.to(logits.device))
    if outputs.embeddings:
        loss = loss + weights.sec * losses.sec(*outputs.embeddings)
    if weights.visual_enhancement:
        loss = loss + weights.visual_enhancement * losses.ctc(outputs.visual_logits, batch.lengths, labels)
    if weights.visual_alignment:
        loss = loss + weights.visual_alignment * losses.visual_alignment(logits, outputs.visual_logits, batch.lengths)
    return loss


def run_on(model: nn.Module, batch: Batch, *, embed: bool = False) -> Outputs:
    device = next(model.parameters()).device
    outputs: Outputs = model(
        batch.frames.to(device),
        batch.lengths,
        batch.heatmaps if batch.heatmaps is None else batch.heatmaps.to(device),
        embed,
    )
    return outputs


def decode(log_probs: Floats, glosses: Sequence[str], beam: int) -> list[str]:
    labels = prefix_beam(log_probs, beam) if beam > 1 else greedy(log_probs)
    return [glosses[label] if label < len(glosses) else "<unknown>" for label in labels]


class ContinuousTask:
    def __init__(self, model: Vlt, corpus: SentenceCorpus, recipe: SentenceRecipe) -> None:
        self.model = model
        self._corpus = corpus
        self._recipe = recipe
        self._training = corpus.split("train")
        self._number = {gloss: n for n, gloss in enumerate(corpus.glosses)}
        self._count = recipe.data.stitch or len(self._training)
        self._size = min(recipe.training.batch, self._count)
        self.steps = self._count // self._size
        self.freeze_statistics_after = recipe.training.freeze_statistics_after

    def optimisers(self) -> list[Optimizer]:
        options = self._recipe.training
        rate = options.learning_rate
        decay = options.weight_decay
        extractor = list(self.model.sentence.parameters())
        matrices = (module for part in (self.model.front, self.model.layers) for module in part.modules())
        hidden = [m.weight for m in matrices if options.optimiser == "muon" and isinstance(m, nn.Linear | nn.Conv2d)]
        apart = set(map(id, hidden + extractor))
        groups: list[dict[str, Any]] = [
            {"params": [each for each in self.model.parameters() if id(each) not in apart]},
            {"params": extractor, "lr": _EXTRACTOR_RATE * rate},
        ]
        return [
            torch.optim.AdamW(groups, rate, weight_decay=decay, fused=True),
            *([Muon(hidden, rate, decay)] if hidden else []),
        ]

    def lr_factor(self, done: float, history: Sequence[Epoch]) -> float:
        options = self._recipe.training
        if options.schedule == "plateau":
            return plateau_factor([epoch.val_wer for epoch in history if epoch.val_wer is not None])
        return rate_factor(options.schedule, done, options.epochs * self.steps)

    def losses(self, network: nn.Module, rng: Generator, shard: slice) -> Iterator[tuple[Tensor, float | None]]:
        order = rng.permutation(self._count)[: self.steps * self._size].reshape(self.steps, -1)
        for rows, own in list(zip(order, rng.spawn(self.steps), strict=True))[shard]:
            glosses, contents = zip(*(self._draw(row, own) for row in rows), strict=True)
            batch = make_batch(contents, self._recipe, own)
            labels = [[self._number[gloss] for gloss in each] for each in glosses]
            outputs = run_on(network, batch, embed=bool(self._recipe.losses.sec))
            yield total_loss(outputs, batch, labels, self._recipe.losses), None

    def _draw(self, row: int, rng: Generator) -> tuple[list[str], Track | Video]:
        if not self._corpus.signs:
            return self._training[row].glosses, self._training[row].content
        numbers = rng.integers(len(self._corpus.signs), size=rng.integers(2, SIGNS_A_SENTENCE + 1))
        samples = [self._corpus.signs[n] for n in numbers.tolist()]
        signs = [sample.sign for sample in samples]
        right = rng.random() > _LEFT_HANDED  # the whole sentence is led by one hand
        turned = [(right_handedness(sign.skeletons[None])[0] > 0.5) != right for sign in signs]
        signs = [
            replace(s, skeletons=mirror(s.skeletons)) if turn else s for s, turn in zip(signs, turned, strict=True)
        ]
        fps = self._recipe.data.fps
        glosses = [sample.clip.gloss for sample in samples]
        return glosses, as_track(stitch(signs, fps, rng, pauses=0.2, fidgets=0.1).skeletons, fps)

    def validate(self) -> dict[str, float]:
        return {"val_wer": self.score(val)["wer"]} if (val := self._corpus.split("val")) else {}

    def score(self, sentences: Sequence[Sentence]) -> dict[str, Any]:
        return score(((s.glosses, self.transcribe(s)) for s in sentences), self._recipe.training.protocol)

    @torch.no_grad()
    def transcribe(self, sentence: Sentence) -> list[str]:
        logits = run_on(self.model.eval(), make_batch([sentence.content], self._recipe)).exits[-1][0]
        return decode(logits.float().log_softmax(-1).cpu().numpy(), self._corpus.glosses, self._recipe.training.beam)
