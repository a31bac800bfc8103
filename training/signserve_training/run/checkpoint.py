"""A run's `checkpoint.safetensors`, format version 3: all that is needed to go on training, or to export."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.optim import Optimizer

from signserve.bundles.bundle import open_bundle
from signserve.bundles.manifest import Manifest
from signserve.bundles.migrations import is_base, upgraded_progress
from signserve.errors import SignserveError
from signserve.files import write_atomically
from signserve_training.console import console
from signserve_training.data.fingerprint import Fingerprint
from signserve_training.recipe import AnyRecipe, Recipe
from signserve_training.tasks.signs.base import Base
from signserve_training.tasks.start_weights import stored_weights
from signserve_training.tasks.task import Epoch

FORMAT_VERSION = 3
CHECKPOINT = "checkpoint.safetensors"
BEST = "best"  # the folder in a run for the checkpoint with the lowest word error rate
_CENTRES = "base/centres"


class Progress(BaseModel):
    format_version: Literal[3] = 3
    recipe: AnyRecipe
    data: Path
    fingerprint: str
    content_fingerprint: str | None = None
    base: Base | None = None  # of a fine-tuned Siformer
    history: list[Epoch] = []
    # Only in a run that an earlier release began; `migrations` has the rules.
    start_digest: str | None = None
    pooled_splits: bool = False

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

    def restore(self, model: nn.Module, optimisers: Sequence[Optimizer] = ()) -> None:
        model.load_state_dict(self._under("model/"))
        for number, optimiser in enumerate(optimisers):
            stored = optimiser.state_dict()
            for key, tensor in self._under(f"optimiser{number}/").items():
                parameter, name = key.split("/")
                stored["state"].setdefault(int(parameter), {})[name] = tensor
            optimiser.load_state_dict(stored)

    def taken_up(self, data: Path) -> Progress:
        """Its progress, to train on or to export from. Says what an old checkpoint lacks for that."""
        if self.progress.content_fingerprint is None:
            console.print("This checkpoint knows its clips by name alone. If any was recorded again, train a new run.")
        return self.progress.model_copy(update={"data": data, "base": self._base()})

    def _base(self) -> Base | None:
        """An old checkpoint holds nothing of the bundle that it started from, which may still be where it was."""
        progress = self.progress
        start = progress.recipe.training.start_from
        if progress.base or not start or not isinstance(progress.recipe, Recipe):
            return progress.base
        with suppress(SignserveError):
            bundle = open_bundle(start).of_kind(Manifest)
            if is_base(bundle.manifest, stored_weights(bundle), progress.start_digest, self._under("model/")):
                return Base.of(bundle)
        fault = f"The weights that this run started from are no longer at {start}, so it goes on without them."
        console.print(f"{fault} Its bundle will decline other signs as a model from scratch does.")
        return None

    def _under(self, prefix: str) -> dict[str, Tensor]:
        return {key.removeprefix(prefix): tensor for key, tensor in self.tensors.items() if key.startswith(prefix)}


def save_checkpoint(run: Path, progress: Progress, model: nn.Module, optimisers: Sequence[Optimizer]) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for parameter, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser{number}/{parameter}/{name}": tensor for name, tensor in state.items()}
    tensors |= {_CENTRES: progress.base.centres} if progress.base else {}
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
            tensors = {key: file.get_tensor(key) for key in list(file.keys())}
        stored = upgraded_progress(json.loads(metadata["progress"]))
        if stored.get("base"):
            stored["base"]["centres"] = tensors[_CENTRES]
        return Checkpoint(Progress.model_validate(stored), tensors)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise SignserveError("damaged_checkpoint", f"{path} is damaged. Train again into another folder.") from error


def find_checkpoint(run: Path) -> Checkpoint | None:
    return load_checkpoint(run) if (run / CHECKPOINT).exists() else None


def stored_progress(run: Path) -> list[Progress]:
    """Of each checkpoint that training would replace."""
    return [found.progress for found in map(find_checkpoint, (run, run / BEST)) if found]
