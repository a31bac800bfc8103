"""What the training loop needs from each kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from numpy.random import Generator
from pydantic import BaseModel
from torch import Tensor, nn

from signserve_models.siformer.model import Siformer
from signserve_models.vlt.model import Vlt
from signserve_training.papers.schedules import plateau_factor, step_factor
from signserve_training.recipe import AnyRecipe, SentenceTraining, Training


class Epoch(BaseModel):
    loss: float
    train_top1: float | None = None
    val_top1: float | None = None
    val_wer: float | None = None
    val_cer: float | None = None
    seconds: float


class Task(ABC):
    """A new network and the corpus to train it on."""

    recipe: AnyRecipe
    model: Siformer | Vlt
    steps: int  # the batches in an epoch, over all processes
    freeze_statistics_after = 1.0  # the share of the training after which BatchNorm acts as at inference

    @abstractmethod
    def losses(self, network: nn.Module, rng: Generator, shard: slice) -> Iterator[tuple[Tensor, float | None]]:
        """The loss, and perhaps the top-1, of each of this process's `shard` of an epoch's batches."""

    @abstractmethod
    def validate(self) -> dict[str, float]: ...

    def lr_factor(self, done: float, history: Sequence[Epoch]) -> float:
        """The factor on the learning rate when `done` of the training is behind. 0 ends the training."""
        options = self.recipe.training
        if isinstance(options, Training) and options.schedule == "steps":
            return step_factor(done)
        if isinstance(options, SentenceTraining) and options.schedule == "plateau":
            return plateau_factor([epoch.val_wer for epoch in history if epoch.val_wer is not None])
        steps = options.epochs * self.steps
        return min((done * steps + 1) / min(40, steps / 5), 1, (1 - done) / 0.7)  # a trapezoid
