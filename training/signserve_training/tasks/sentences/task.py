"""How a VLT is trained: its batches, losses and validation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from signserve.keypoints.skeleton import mirror
from signserve.keypoints.track import Track
from signserve.practice.animation import as_track
from signserve.recognition.ctc import greedy
from signserve.recognition.features.frames import frame_features
from signserve.recognition.features.signs import right_handedness
from signserve_models.vlt import losses
from signserve_models.vlt.local_transformer import context
from signserve_models.vlt.model import Outputs, Vlt
from signserve_training.data.sentence_corpus import SIGNS_A_SENTENCE, Sentence, SentenceCorpus
from signserve_training.data.stitching import stitch
from signserve_training.error_rates import word_errors
from signserve_training.papers.beam_search import prefix_beam
from signserve_training.papers.phoenix_scoring import tidied
from signserve_training.papers.videos import Video
from signserve_training.recipe import SentenceLosses, SentenceRecipe
from signserve_training.tasks.sentences.inputs import Batch, make_batch
from signserve_training.tasks.task import Task

_LEFT_HANDED = 0.2


def total_loss(outputs: Outputs, batch: Batch, labels: list[list[int]], weights: SentenceLosses) -> Tensor:
    *early, logits = outputs.exits
    loss = losses.ctc(logits, batch.lengths, labels)
    for each in early if weights.exits else ():
        loss = loss + weights.exits * losses.ctc(each, batch.lengths, labels)
    if outputs.embeddings:
        loss = loss + weights.sec * losses.sec(*outputs.embeddings)
    if weights.sac and outputs.masks is not None and batch.heatmaps is not None:
        loss = loss + weights.sac * losses.sac(outputs.masks, batch.heatmaps.to(outputs.masks.device))
    if weights.visual_enhancement:
        loss = loss + weights.visual_enhancement * losses.ctc(outputs.visual_logits, batch.lengths, labels)
    if weights.visual_alignment:
        loss = loss + weights.visual_alignment * losses.visual_alignment(logits, outputs.visual_logits, batch.lengths)
    return loss


def run_on(model: nn.Module, batch: Batch, *, embed: bool = False) -> Outputs:
    device = next(model.parameters()).device
    heatmaps = batch.heatmaps if batch.heatmaps is None else batch.heatmaps.to(device)
    outputs: Outputs = model(batch.frames.to(device), batch.lengths, heatmaps, embed)
    return outputs


class SentenceTask(Task):
    model: Vlt
    recipe: SentenceRecipe

    def __init__(self, corpus: SentenceCorpus, recipe: SentenceRecipe) -> None:
        self.corpus = corpus
        self.recipe = recipe
        torch.manual_seed(recipe.seed)
        values = frame_features(np.zeros((1, 52, 2), np.float32)).shape[-1]
        self.model = Vlt(len(corpus.glosses) + 2, corpus.window(recipe), recipe.model, values)
        self._training = corpus.split("train")
        self._number = {gloss: n for n, gloss in enumerate(corpus.glosses)}
        self._count = recipe.data.stitch or len(self._training)
        self._size = min(recipe.training.batch, self._count)
        self.steps = self._count // self._size
        self.freeze_statistics_after = recipe.training.freeze_statistics_after

    def why_not_servable(self) -> str | None:
        """Such a model can still be trained and scored, for comparison."""
        config = self.model.config
        if config.input == "rgb" and config.spatial == "heatmaps":
            return "it needs heatmaps as well as pictures"
        return None if context(config, self.model.window) else "its attention has no bound, so it cannot stream"

    def losses(self, network: nn.Module, rng: Generator, shard: slice) -> Iterator[tuple[Tensor, float | None]]:
        order = rng.permutation(self._count)[: self.steps * self._size].reshape(self.steps, -1)
        for rows, own in list(zip(order, rng.spawn(self.steps), strict=True))[shard]:
            glosses, contents = zip(*(self._draw(row, own) for row in rows), strict=True)
            batch = make_batch(contents, self.recipe, own)
            labels = [[self._number[gloss] for gloss in each] for each in glosses]
            outputs = run_on(network, batch, embed=bool(self.recipe.losses.sec))
            yield total_loss(outputs, batch, labels, self.recipe.losses), None

    def _draw(self, row: int, rng: Generator) -> tuple[list[str], Track | Video]:
        if not self.corpus.signs:
            return self._training[row].glosses, self._training[row].content
        numbers = rng.integers(len(self.corpus.signs), size=rng.integers(2, SIGNS_A_SENTENCE + 1))
        samples = [self.corpus.signs[n] for n in numbers.tolist()]
        signs = [sample.sign for sample in samples]
        right = rng.random() > _LEFT_HANDED  # the whole sentence is led by one hand
        turned = [(right_handedness(sign.skeletons[None])[0] > 0.5) != right for sign in signs]
        signs = [
            replace(s, skeletons=mirror(s.skeletons)) if turn else s for s, turn in zip(signs, turned, strict=True)
        ]
        fps = self.recipe.data.fps
        glosses = [sample.clip.gloss for sample in samples]
        return glosses, as_track(stitch(signs, fps, rng, pauses=0.2, fidgets=0.1).skeletons, fps)

    def validate(self) -> dict[str, float]:
        """A model that will be served is decoded as the server will, so that the best epoch is the best there."""
        beam = self.recipe.training.beam if self.why_not_servable() else 1
        return {"val_wer": self.score(val, beam)["wer"]} if (val := self.corpus.split("val")) else {}

    def score(self, sentences: Sequence[Sentence], beam: int) -> dict[str, Any]:
        protocol = self.recipe.training.protocol
        return word_errors(tidied(each.glosses, self.transcribe(each, beam), protocol) for each in sentences)

    @torch.no_grad()
    def transcribe(self, sentence: Sentence, beam: int = 1) -> list[str]:
        logits = run_on(self.model.eval(), make_batch([sentence.content], self.recipe)).exits[-1][0]
        log_probs = logits.float().log_softmax(-1).cpu().numpy()
        labels = prefix_beam(log_probs, beam) if beam > 1 else greedy(log_probs)
        return [self.corpus.glosses[label] for label in labels if label < len(self.corpus.glosses)]
