"""A run: one folder with a checkpoint, curves, a bundle and a report."""

from dataclasses import dataclass
from pathlib import Path

from signserve.files import write_atomically
from signserve.recognition.bundle import RUN_BUNDLE, Bundle
from signserve.recognition.manifest import Manifest
from signserve.recognition.recogniser import Recogniser
from signserve.service.settings import Settings
from signserve_models.siformer import Siformer
from signserve_training.assembly import new_model, start_from
from signserve_training.batches import Batches
from signserve_training.checkpoint import Checkpoint, Progress, resumable
from signserve_training.corpus import Corpus, prepare_corpus
from signserve_training.datasets.detect import read_data_set
from signserve_training.export import export
from signserve_training.loop import leads, train
from signserve_training.progress import console
from signserve_training.recipe import Recipe
from signserve_training.report import report
from signserve_training.sign_course import SignCourse

REPORT = "report.html"


@dataclass(frozen=True)
class Trained:
    model: Siformer
    corpus: Corpus
    batches: Batches
    recipe: Recipe
    progress: Progress


def fit(corpus: Corpus, data: Path, recipe: Recipe, run: Path) -> Trained:
    """Trains, going on from the run's checkpoint if it has one."""
    progress = Progress(recipe=recipe, data=data.resolve(), fingerprint=corpus.fingerprint())
    resume, model, batches = resumable(run, progress), new_model(recipe, corpus), Batches(corpus, recipe)
    if recipe.training.start_from and not resume:
        start_from(recipe.training.start_from, model, recipe, batches)
    train(SignCourse(model, corpus, batches, recipe), run, progress, resume)
    return Trained(model, corpus, batches, recipe, progress)


def train_run(data: Path, recipe: Recipe, run: Path, settings: Settings) -> Bundle[Manifest] | None:
    """None in every process of a group but the first."""
    corpus = prepare_corpus(read_data_set(data, recipe.data), recipe, settings)
    counts = ", ".join(f"{len(corpus.split(split))} {split}" for split in ("train", "val", "test"))
    console.print(f"{len(corpus.glosses)} signs; clips: {counts}, {len(corpus.skipped)} skipped")
    trained = fit(corpus, data, recipe, run)
    if not leads():
        return None
    bundle = export(trained.model, corpus, trained.batches, recipe, run / RUN_BUNDLE)
    write_atomically(run / REPORT, report(Recogniser(bundle), corpus, trained.progress.history).encode())
    return bundle


def export_run(
    checkpoint: Checkpoint, recipe: Recipe, data: Path, folder: Path, settings: Settings
) -> Bundle[Manifest]:
    """A bundle from a checkpoint, finished or not. The clips are needed again, to fit the readout."""
    corpus = prepare_corpus(read_data_set(data, recipe.data), recipe, settings)
    checkpoint.check_data(corpus.fingerprint())
    model = new_model(recipe, corpus)
    checkpoint.restore(model)
    return export(model, corpus, Batches(corpus, recipe), recipe, folder)
