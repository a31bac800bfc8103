"""A run's `checkpoint.safetensors`, format version 2: all that is needed to go on training, or to export."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from signserve.bundles.bundle import DEFAULT_MODEL, checksum, open_bundle
from signserve.errors import SignserveError
from signserve.files import write_atomically
from signserve_training.console import console
from signserve_training.data.fingerprint import Fingerprint
from signserve_training.recipe import AnyRecipe

FORMAT_VERSION = 2
CHECKPOINT = "checkpoint.safetensors"
FIRST_WEIGHTS = "asl-v1"


class Epoch(BaseModel):
    loss: float
    train_top1: float | None = None
    val_top1: float | None = None
    val_wer: float | None = None
    val_cer: float | None = None
    seconds: float


class Progress(BaseModel):
    format_version: Literal[1, 2] = 2
    recipe: AnyRecipe
    data: Path
    fingerprint: str
    content_fingerprint: str | None = None  # version 1 has none, and knows its clips by name alone
    start_digest: str | None = None  # of the bundle that a Siformer was fine-tuned from
    history: list[Epoch] = []

    def check_start(self) -> None:
        """An export takes classes and calibration from the bundle that the run started from, and from no other."""
        if self.start_digest and self.start_digest != _start_digest(self.recipe):
            fault = f"{self.recipe.training.start_from} no longer has the weights that this run started from."
            raise SignserveError("other_run", f"{fault} Put those back, or train into another --out.")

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
            progress = _migrated(Progress.model_validate_json(metadata["progress"]))
            return Checkpoint(progress, {key: file.get_tensor(key) for key in keys})
    except (SafetensorError, ValidationError, KeyError, ValueError) as error:
        raise SignserveError("damaged_checkpoint", f"{path} is damaged. Train again into another folder.") from error


def _start_digest(recipe: AnyRecipe) -> str | None:
    start = recipe.training.start_from
    if not start or recipe.task != "isolated":
        return None
    return checksum(json.dumps(open_bundle(start).manifest.weight_checksums, sort_keys=True).encode())


def _migrated(progress: Progress) -> Progress:
    """In version 1, `asl` meant the weights that now ship as `asl-v1`."""
    if progress.format_version == 1 and progress.recipe.training.start_from == DEFAULT_MODEL:
        training = progress.recipe.training.model_copy(update={"start_from": FIRST_WEIGHTS})
        progress.recipe = progress.recipe.model_copy(update={"training": training})
    return progress


def started_from_first_weights(run: Path) -> bool:
    return (run / CHECKPOINT).exists() and load_checkpoint(run).progress.recipe.training.start_from == FIRST_WEIGHTS


def open_run(run: Path, recipe: AnyRecipe, data: Path, fingerprint: Fingerprint) -> tuple[Progress, Checkpoint | None]:
    """The run's progress so far, and the checkpoint to resume from, if it has one."""
    progress = Progress(
        recipe=recipe,
        data=data.resolve(),
        fingerprint=fingerprint.labels,
        content_fingerprint=fingerprint.content,
        start_digest=_start_digest(recipe),
    )
    if not (run / CHECKPOINT).exists():
        return progress, None
    found = load_checkpoint(run)
    if found.progress.recipe != recipe:
        raise SignserveError("other_run", f"{run} holds a run with another recipe. Name another --out.")
    found.progress.check_data(fingerprint, "Name another --out.")
    found.progress.check_start()
    if found.progress.content_fingerprint is None:
        console.print("This checkpoint knows its clips by name alone. If any was recorded again, name another --out.")
    progress.history = found.progress.history
    return progress, found
