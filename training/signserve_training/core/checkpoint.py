"""A run's `checkpoint.safetensors`, format version 2: all that is needed to go on training, or to export."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from signserve.errors import SignserveError
from signserve.files import write_atomically
from signserve_training.core.fingerprint import Fingerprint
from signserve_training.core.progress import console
from signserve_training.core.recipe import Recipe, SentenceRecipe

FORMAT_VERSION = 2
CHECKPOINT = "checkpoint.safetensors"


class Epoch(BaseModel):
    loss: float
    train_top1: float | None = None
    val_top1: float | None = None
    val_wer: float | None = None
    seconds: float


class Progress(BaseModel):
    format_version: Literal[1, 2] = 2
    recipe: Recipe | SentenceRecipe
    data: Path
    fingerprint: str
    content_fingerprint: str | None = None  # version 1 has none, and knows its clips by name alone
    history: list[Epoch] = []

    def check_data(self, found: Fingerprint, advice: str) -> None:
        if found.labels != self.fingerprint:
            raise SignserveError("other_run", f"These are other clips than the run was trained on. {advice}")
        if self.content_fingerprint not in (None, found.content):
            message = f"These clips have the names of those that the run was trained on, but other content. {advice}"
            raise SignserveError("other_run", message)


@dataclass(frozen=True)
class Checkpoint:
    progress: Progress
    tensors: dict[str, Tensor]

    def restore(self, model: nn.Module, optimisers: Sequence[torch.optim.Optimizer] = ()) -> None:
        model.load_state_dict(self._under("model/"))
        for number, optimiser in enumerate(optimisers):
            stored = optimiser.state_dict()
            for key, tensor in self._under(f"optimiser{number}/").items():
                parameter, name = key.split("/")
                stored["state"].setdefault(int(parameter), {})[name] = tensor
            optimiser.load_state_dict(stored)

    def _under(self, prefix: str) -> dict[str, Tensor]:
        return {key.removeprefix(prefix): tensor for key, tensor in self.tensors.items() if key.startswith(prefix)}


def save_checkpoint(
    run: Path, progress: Progress, model: nn.Module, optimisers: Sequence[torch.optim.Optimizer]
) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for parameter, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser{number}/{parameter}/{name}": tensor for name, tensor in state.items()}
    metadata = {"format_version": str(FORMAT_VERSION), "progress": progress.model_dump_json()}
    write_atomically(run / CHECKPOINT, save({key: t.cpu().contiguous() for key, t in tensors.items()}, metadata))


def load_checkpoint(run: Path) -> Checkpoint:
    path = run / CHECKPOINT
    if not path.is_file():
        raise SignserveError("no_checkpoint", f"{run} has no {CHECKPOINT}. Name the --out folder of `signserve train`.")
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if int(metadata["format_version"]) > FORMAT_VERSION:
                raise SignserveError("unknown_version", f"{path} is from a newer release. Upgrade signserve.")
            keys = file.keys()
            return Checkpoint(Progress.model_validate_json(metadata["progress"]), {k: file.get_tensor(k) for k in keys})
    except (SafetensorError, ValidationError, KeyError, ValueError) as error:
        raise SignserveError("damaged_checkpoint", f"{path} is damaged. Train again into another folder.") from error


def open_run(
    run: Path, recipe: Recipe | SentenceRecipe, data: Path, fingerprint: Fingerprint
) -> tuple[Progress, Checkpoint | None]:
    """The run's progress so far, and the checkpoint to resume from, if it has one."""
    progress = Progress(
        recipe=recipe, data=data.resolve(), fingerprint=fingerprint.labels, content_fingerprint=fingerprint.content
    )
    if not (run / CHECKPOINT).exists():
        return progress, None
    found = load_checkpoint(run)
    if found.progress.recipe != recipe:
        raise SignserveError("other_run", f"{run} holds a run with another recipe. Name another --out.")
    found.progress.check_data(fingerprint, "Name another --out.")
    if found.progress.content_fingerprint is None:
        console.print("This checkpoint knows its clips by name alone. If any was recorded again, name another --out.")
    progress.history = found.progress.history
    return progress, found
