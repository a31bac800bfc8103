"""A run: one folder with a checkpoint, curves, a bundle and a report."""

from dataclasses import dataclass
from pathlib import Path

from signserve.errors import SignserveError
from signserve.files import write_atomically
from signserve.recognition.bundle import RUN_BUNDLE, Bundle
from signserve.recognition.recogniser import Recogniser
from signserve.service.settings import Settings
from signserve_models.siformer import Siformer
from signserve_training.assembly import new_model, start_from
from signserve_training.batches import Batches
from signserve_training.checkpoint import CHECKPOINT, Progress, load_checkpoint
from signserve_training.corpus import Corpus, prepare_corpus
from signserve_training.datasets.detect import read_data_set
from signserve_training.export import export
from signserve_training.loop import train
from signserve_training.progress import console
from signserve_training.recipe import Recipe
from signserve_training.report import report

REPORT = "report.html"


@dataclass(frozen=True)
class Trained:
    model: Siformer
    corpus: Corpus
    batches: Batches
    progress: Progress


def fit(corpus: Corpus, data: Path, recipe: Recipe, run: Path) -> Trained:
    """Trains, going on from the run's checkpoint if it has one."""
    progress = Progress(recipe=recipe, data=data.resolve(), fingerprint=corpus.fingerprint())
    resume = load_checkpoint(run) if (run / CHECKPOINT).exists() else None
    model, batches = new_model(recipe, corpus), Batches(corpus, recipe)
    if resume:
        if (resume.progress.recipe, resume.progress.fingerprint) != (recipe, progress.fingerprint):
            raise SignserveError(
                "other_run", f"{run} holds a run with another recipe or other clips. Name another --out."
            )
        progress.history = resume.progress.history
        console.print(f"Going on after epoch {len(progress.history)}")
    elif recipe.training.start_from:
        start_from(recipe.training.start_from, model, recipe, batches)
    train(model, corpus, batches, run, progress, resume)
    return Trained(model, corpus, batches, progress)


def train_run(data: Path, recipe: Recipe, run: Path, settings: Settings) -> Bundle:
    corpus = prepare_corpus(read_data_set(data, recipe.data), recipe, settings)
    counts = ", ".join(f"{len(corpus.split(split))} {split}" for split in ("train", "val", "test"))
    console.print(f"{len(corpus.glosses)} signs; clips: {counts}, {len(corpus.skipped)} skipped")
    trained = fit(corpus, data, recipe, run)
    bundle = export(trained.model, corpus, trained.batches, recipe, run / RUN_BUNDLE)
    write_atomically(run / REPORT, report(Recogniser(bundle), corpus, trained.progress.history).encode())
    return bundle


def export_run(run: Path, folder: Path, settings: Settings, data: Path | None = None) -> Bundle:
    """A bundle from the run's last checkpoint, finished or not. The clips are needed again, to fit the readout."""
    checkpoint = load_checkpoint(run)
    recipe, data = checkpoint.progress.recipe, data or checkpoint.progress.data
    corpus = prepare_corpus(read_data_set(data, recipe.data), recipe, settings)
    if corpus.fingerprint() != checkpoint.progress.fingerprint:
        raise SignserveError("other_run", f"The clips in {data} are not those that {run} was trained on.")
    model = new_model(recipe, corpus)
    checkpoint.restore(model)
    return export(model, corpus, Batches(corpus, recipe), recipe, folder)
