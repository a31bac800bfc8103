"""The training loop, for any model, on one process or several.

An epoch depends only on the seed and its number, so a resumed run ends where a whole one does.
"""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from time import perf_counter

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, PartialState
from accelerate.utils import broadcast_object_list
from torch import nn
from torch.optim import Optimizer
from torch.utils.tensorboard import SummaryWriter

from signserve.errors import SignserveError
from signserve_training.console import console, progress_bar
from signserve_training.run.checkpoint import BEST, Checkpoint, Progress, save_checkpoint
from signserve_training.tasks.optimisers import optimisers_for
from signserve_training.tasks.task import Epoch, Task


def is_main_process() -> bool:
    """Whether this is the only process, or the first of a group."""
    return bool(PartialState(cpu=not torch.cuda.is_available()).is_main_process)


def run_epochs(task: Task, run: Path, progress: Progress, resume: Checkpoint | None) -> None:
    """Adds each epoch to `progress`, and saves a checkpoint after it. Leaves the model on the CPU."""
    recipe = progress.recipe
    model = task.model
    on_cpu = not torch.cuda.is_available()
    precision = recipe.training.precision.replace("auto", "no" if on_cpu else "fp16")
    unused = DistributedDataParallelKwargs(find_unused_parameters=True)  # a recipe may leave out a loss
    accelerator = Accelerator(cpu=on_cpu, mixed_precision=precision, kwargs_handlers=[unused])
    model.to(accelerator.device)
    optimisers = optimisers_for(model, recipe.training)
    rates = [group["lr"] for optimiser in optimisers for group in optimiser.param_groups]
    if resume:
        resume.restore(model, optimisers)
        console.print(f"Going on after epoch {len(progress.history)}")
    network, *optimisers = accelerator.prepare(model, *optimisers)
    epochs = recipe.training.epochs
    begun_at = len(progress.history)
    processes = accelerator.num_processes
    if not (steps := task.steps // processes):
        raise SignserveError("too_little_data", "There are fewer batches than processes. Lower training.batch.")
    shard = slice(accelerator.process_index, steps * processes, processes)
    torch.set_flush_denormal(True)  # tiny softmax tails otherwise slow a CPU several times over
    with progress_bar() as bar:
        bar_id = bar.add_task("Training", total=epochs * steps, completed=len(progress.history) * steps)
        while (number := len(progress.history)) < epochs and task.lr_factor(number / epochs, progress.history):
            start = perf_counter()
            rng = np.random.default_rng([recipe.seed, number])
            losses = []
            hits = []
            torch.manual_seed(int(rng.integers(1 << 62)) + accelerator.process_index)
            _start_epoch(model, keep_statistics=number >= task.freeze_statistics_after * epochs)
            for step, (loss, top1) in enumerate(task.losses(network, rng, shard)):
                accelerator.backward(loss)
                factor = task.lr_factor((number + step / steps) / epochs, progress.history)
                _step(optimisers, [factor * rate for rate in rates])
                losses.append(loss.item())
                hits += [] if top1 is None else [top1]
                bar.advance(bar_id)
            # Every process takes the first one's scores, so that all follow one schedule.
            (scores,) = broadcast_object_list([task.validate() if accelerator.is_main_process else {}])
            scores |= {"train_top1": fmean(hits)} if hits else {}
            progress.history.append(Epoch(loss=fmean(losses), seconds=perf_counter() - start, **scores))
            if accelerator.is_main_process:
                _record(run, progress, model, optimisers)
    if len(progress.history) == begun_at and accelerator.is_main_process:  # which also brings an old one up to date
        save_checkpoint(run, progress, model, optimisers)
    torch.set_flush_denormal(False)
    accelerator.unwrap_model(network, keep_fp32_wrapper=False).cpu()


def _start_epoch(model: nn.Module, *, keep_statistics: bool) -> None:
    model.train()
    for module in model.modules():
        if keep_statistics and isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
            module.eval()


def _step(optimisers: Sequence[Optimizer], rates: list[float]) -> None:
    groups = [group for optimiser in optimisers for group in optimiser.param_groups]
    for group, rate in zip(groups, rates, strict=True):
        group["lr"] = rate
    for optimiser in optimisers:
        optimiser.step()
        optimiser.zero_grad()


def _record(run: Path, progress: Progress, model: nn.Module, optimisers: Sequence[Optimizer]) -> None:
    *earlier, epoch = progress.history
    if epoch.val_wer is not None and all(epoch.val_wer <= (each.val_wer or 0) for each in earlier):
        save_checkpoint(run / BEST, progress, model, [])
    save_checkpoint(run, progress, model, optimisers)
    with SummaryWriter(str(run / "tensorboard")) as board:
        for name, value in epoch.model_dump(exclude_none=True).items():
            board.add_scalar(name, value, len(progress.history))
    named = (("val top-1", epoch.val_top1), ("val WER", epoch.val_wer), ("val CER", epoch.val_cer))
    scores = "".join(f", {name} {value:.1%}" for name, value in named if value is not None)
    number = f"{len(progress.history)}/{progress.recipe.training.epochs}"
    console.print(f"Epoch {number}: loss {epoch.loss:.3f}{scores}, {epoch.seconds:.1f} s")
