"""The training loop. An epoch depends only on the seed and its number, so a resumed run ends where a whole one does."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from time import perf_counter

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.utils.tensorboard import SummaryWriter

from signserve_models.siformer import Siformer
from signserve_training.batches import Batches
from signserve_training.checkpoint import Checkpoint, Epoch, Progress, save_checkpoint
from signserve_training.corpus import Corpus
from signserve_training.muon import Muon
from signserve_training.progress import console, progress_bar
from signserve_training.recipe import Recipe, Training
from signserve_training.votes import votes_on


def rate_factor(schedule: str, done: float, steps: int) -> float:
    """The share of the learning rate when `done` of the training, from 0 to 1, is behind."""
    if schedule == "steps":
        return 0.1 ** ((done >= 0.6) + (done >= 0.8))
    return min((done * steps + 1) / min(40, steps / 5), 1, (1 - done) / 0.7)


def make_optimisers(model: Siformer, options: Training) -> list[Optimizer]:
    rate, decay = options.learning_rate, options.weight_decay
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    if options.optimiser == "adamw":
        return [torch.optim.AdamW(trained, rate, weight_decay=decay, fused=True)]
    hidden = [module.weight for module in model.parts.modules() if isinstance(module, nn.Linear)]
    rest = [parameter for parameter in trained if all(parameter is not matrix for matrix in hidden)]
    groups = [
        {"params": [parameter for parameter in rest if parameter.ndim > 1], "weight_decay": decay},
        {"params": [parameter for parameter in rest if parameter.ndim <= 1], "weight_decay": 0.0},
    ]
    return [Muon(hidden, rate, decay), torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), fused=True)]


def classification_loss(logits: Tensor, targets: Tensor, recipe: Recipe) -> Tensor:
    """Cross-entropy over (votes, batch, classes), with the right classes held back by the margin."""
    options = recipe.training
    logits = logits if options.train_exits else logits[-1:]
    log_chances = (logits - recipe.model.scale * options.margin * (targets > 0)).log_softmax(-1)
    smoothed = targets * (1 - options.label_smoothing) + options.label_smoothing / targets.shape[1]
    return -(log_chances * smoothed).sum(-1).mean()


def train(
    model: Siformer, corpus: Corpus, batches: Batches, run: Path, progress: Progress, resume: Checkpoint | None
) -> None:
    """Adds each epoch to `progress`, and saves a checkpoint after it. Leaves the model on the CPU."""
    recipe, accelerator = progress.recipe, Accelerator()
    torch.set_flush_denormal(True)  # tiny softmax tails otherwise slow a CPU several times over
    model.to(accelerator.device)
    optimisers = make_optimisers(model, recipe.training)
    if resume:
        resume.restore(model, optimisers)
    engine, *optimisers = accelerator.prepare(model, *optimisers)
    epochs = recipe.training.epochs
    with progress_bar() as bar, SummaryWriter(str(run / "tensorboard")) as board:
        task = bar.add_task("Training", total=epochs * len(batches), completed=len(progress.history) * len(batches))
        for number in range(len(progress.history), epochs):
            start, rng, losses, hits = perf_counter(), np.random.default_rng([recipe.seed, number]), [], []
            torch.manual_seed(rng.integers(1 << 62))
            _start_training(model, keep_statistics=recipe.training.start_from is not None)
            for step, (streams, targets) in enumerate(batches.epoch(rng)):
                done = (number + step / len(batches)) / epochs
                rate = recipe.training.learning_rate * rate_factor(
                    recipe.training.schedule, done, epochs * len(batches)
                )
                targets = targets.to(accelerator.device)
                logits = engine([x.to(accelerator.device) for x in streams])
                loss = classification_loss(logits, targets, recipe)
                accelerator.backward(loss)
                _step(optimisers, rate)
                losses.append(loss.item())
                hits.append((targets.gather(1, logits[-1].argmax(1, keepdim=True)) > 0).float().mean().item())
                bar.advance(task)
            val_top1 = _val_top1(model, corpus, recipe)
            epoch = Epoch(loss=fmean(losses), train_top1=fmean(hits), val_top1=val_top1, seconds=perf_counter() - start)
            progress.history.append(epoch)
            save_checkpoint(run, progress, model, optimisers)
            for name, value in epoch.model_dump(exclude_none=True).items():
                board.add_scalar(name, value, number + 1)
            score = "" if val_top1 is None else f", val top-1 {val_top1:.1%}"
            console.print(f"Epoch {number + 1}/{epochs}: loss {epoch.loss:.3f}{score}, {epoch.seconds:.1f} s")
    if not epochs:
        save_checkpoint(run, progress, model, optimisers)
    torch.set_flush_denormal(False)
    model.cpu()


def _start_training(model: Siformer, *, keep_statistics: bool) -> None:
    """A few signs' batch statistics would upset what was learnt from thousands."""
    model.train()
    for module in model.modules():
        if keep_statistics and isinstance(module, nn.BatchNorm1d):
            module.eval()


def _step(optimisers: Sequence[Optimizer], rate: float) -> None:
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = rate
        optimiser.step()
        optimiser.zero_grad()


@torch.no_grad()
def _val_top1(model: Siformer, corpus: Corpus, recipe: Recipe) -> float | None:
    """By the classifiers under training. The bundle, with its fitted readout, does better."""
    samples = corpus.split("val")
    if not samples:
        return None
    votes = votes_on(model, [sample.sign for sample in samples], recipe.features)
    logits = model.classifier(votes.to(next(model.parameters()).device))
    best = (logits.mean(0) if recipe.model.classifier == "cosine" else logits[-1]).argmax(1).tolist()
    return fmean(corpus.glosses[corpus.classes[n][0]] == s.clip.gloss for n, s in zip(best, samples, strict=True))
