"""How a speller is trained: its batches, losses and validation."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F

from signserve.recognition.alphabet import WORD_END, network_classes
from signserve.recognition.ctc import greedy
from signserve_models.vlt import losses
from signserve_models.vlt.model import Outputs, Vlt
from signserve_training.data.hands.corpus import SpellingData, hands_of_split
from signserve_training.error_rates import errors
from signserve_training.recipe import SpellerRecipe
from signserve_training.tasks.spelling import batches
from signserve_training.tasks.task import Task

_WINDOW_SECONDS = 0.8  # of the attention's Gaussian bias: about a slow letter
# Weights. CTC alone marks a moment in each letter; with the frames' own labels, a letter has a start and an end.
_CTC = 0.3
_EARLY_EXIT = 0.5
_STILLS = 0.5
_LABEL_SMOOTHING = 0.02  # the data's labels are not all right
_VAL_SEQUENCES = 200


def run_on(model: nn.Module, features: Tensor) -> Outputs:
    """`features` is (sequences, frames, values)."""
    device = next(model.parameters()).device
    outputs: Outputs = model(features.flatten(0, 1).to(device), torch.full((len(features),), features.shape[1]))
    return outputs


def _frame_loss(logits: Tensor, batch: batches.Batch) -> Tensor:
    bias, labels = batch.bias.to(logits.device), batch.frame_labels.to(logits.device)
    log_probs = (logits.float() + bias).log_softmax(-1)
    evenness = (log_probs * (bias == 0)).sum(-1) / (bias == 0).sum(-1)
    return F.nll_loss(log_probs.flatten(0, 1), labels.flatten()) - _LABEL_SMOOTHING * evenness.mean()


def _sequence_loss(logits: Tensor, batch: batches.Batch) -> Tensor:
    lengths = torch.full((len(logits),), logits.shape[1])
    masked = logits.float() + batch.bias.to(logits.device)
    return _frame_loss(logits, batch) + _CTC * losses.ctc(masked, lengths, batch.labels)


class SpellingTask(Task):
    model: Vlt
    recipe: SpellerRecipe

    def __init__(self, corpus: SpellingData, recipe: SpellerRecipe) -> None:
        self.corpus = corpus
        self.recipe = recipe
        torch.manual_seed(recipe.seed)
        self.example = torch.from_numpy(batches.sequence_features(np.zeros((1, 3, 21, 2), np.float32))[0])
        self.hands = hands_of_split(corpus, "train")
        self._classes = network_classes(batches.symbols(self.hands))
        self.model = Vlt(len(self._classes), _WINDOW_SECONDS * recipe.data.fps, recipe.model, self.example.shape[-1])
        self.steps = max(recipe.data.sequences // recipe.training.batch, 1)
        val = hands_of_split(corpus, "val")
        # Only the view and the tracking vary, and they little: the people are what is new.
        options = recipe.data.model_copy(update={"strength": 0.3})
        rng = np.random.default_rng(0)
        self._val = (
            batches.sequences(val, self._classes, _VAL_SEQUENCES, options, rng) if batches.alphabets(val) else None
        )

    def losses(self, network: nn.Module, rng: Generator, shard: slice) -> Iterator[tuple[Tensor, float | None]]:
        options, size = self.recipe.data, self.recipe.training.batch
        for own in rng.spawn(self.steps)[shard]:
            batch = batches.sequences(self.hands, self._classes, size, options, own)
            *early, last = run_on(network, batch.features).exits
            loss = _sequence_loss(last, batch) + sum(_EARLY_EXIT * _sequence_loss(each, batch) for each in early)
            if options.stills:
                stills = batches.stills(self.hands, self._classes, size * options.stills, options.strength, own)
                shapes, _ = self.model.front(stills.features.to(last.device))
                loss = loss + _STILLS * _frame_loss(self.model.visual_classifier(shapes), stills)
            yield loss, None

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        if self._val is None:
            return {}
        logits = run_on(self.model.eval(), self._val.features).exits[-1].float().cpu() + self._val.bias
        pairs = [
            [[str(label) for label in labels if self._classes[label] < WORD_END] for labels in (expected, greedy(each))]
            for expected, each in zip(self._val.labels, logits.numpy(), strict=True)
        ]
        return {"val_cer": sum(errors(*pair) for pair in pairs) / max(sum(len(each) for each, _ in pairs), 1)}
