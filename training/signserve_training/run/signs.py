"""A run: one folder with a checkpoint, curves, a bundle and a report."""

from dataclasses import dataclass, replace
from pathlib import Path

from signserve.bundles.bundle import RUN_BUNDLE, Bundle
from signserve.bundles.manifest import Manifest
from signserve.errors import SignserveError
from signserve.files import write_atomically
from signserve.recognition.recogniser import Recogniser
from signserve.schemas import ExitMode
from signserve.settings import Settings
from signserve_models.siformer import Siformer
from signserve_training.console import console
from signserve_training.data.dataset import Selection
from signserve_training.data.provenance import Provenance
from signserve_training.data.readers.detect import read_data_set, read_mix
from signserve_training.data.samples import read_samples
from signserve_training.data.sign_corpus import Corpus, prepare_corpus
from signserve_training.evaluation.results import Results
from signserve_training.evaluation.signs import clip_results, outcomes_by_vocabulary, summarise
from signserve_training.export.signs.bundle import export
from signserve_training.recipe import Data, Recipe
from signserve_training.run.checkpoint import CHECKPOINT, Progress, load_checkpoint, open_run
from signserve_training.run.loop import is_main_process, train
from signserve_training.run.report import report
from signserve_training.tasks.signs.initialisation import new_model, start_from
from signserve_training.tasks.signs.sampler import Sampler
from signserve_training.tasks.signs.task import IsolatedTask

REPORT = "report.html"


@dataclass(frozen=True)
class Trained:
    model: Siformer
    corpus: Corpus
    recipe: Recipe
    progress: Progress


def fit(corpus: Corpus, data: Path, recipe: Recipe, run: Path) -> Trained:
    """Trains, going on from the run's checkpoint if it has one."""
    progress, resume = open_run(run, recipe, data, corpus.fingerprint())
    model = new_model(recipe, corpus)
    if recipe.training.start_from and not resume:
        start_from(recipe.training.start_from, model, recipe, Sampler(corpus.thinned(), recipe))
    train(IsolatedTask(model, corpus, Sampler(corpus, recipe), recipe), run, progress, resume)
    return Trained(model, corpus, recipe, progress)


def train_run(data: Path, recipe: Recipe, run: Path, settings: Settings) -> Bundle[Manifest] | None:
    """None in every process of a group but the first."""
    if (run / REPORT).exists() and not (run / CHECKPOINT).exists():
        raise SignserveError("not_empty", f"{run} has a {REPORT} that no run wrote. Name another --out.")
    corpus = prepare_corpus(read_mix(data, recipe.data), recipe, settings)
    counts = ", ".join(f"{len(corpus.split(split))} {split}" for split in ("train", "val", "test"))
    console.print(f"{len(corpus.glosses)} signs; clips: {counts}, {len(corpus.skipped)} skipped")
    trained = fit(corpus, data, recipe, run)
    if not is_main_process():
        return None
    bundle = export(trained.model, corpus, recipe, run / RUN_BUNDLE)
    write_atomically(run / REPORT, report(Recogniser(bundle), corpus, trained.progress.history).encode())
    console.print(f"Report: {run / REPORT}")
    return bundle


def export_run(run: Path, recipe: Recipe, data: Path, folder: Path, settings: Settings) -> Bundle[Manifest]:
    """A bundle from a checkpoint, finished or not. The clips are needed again, to fit the readout."""
    checkpoint = load_checkpoint(run)
    checkpoint.progress.check_start()
    corpus = prepare_corpus(read_mix(data, recipe.data), recipe, settings)
    checkpoint.progress.check_data(corpus.fingerprint(), "Name those with --data.")
    model = new_model(recipe, corpus)
    checkpoint.restore(model)
    return export(model, corpus, recipe, folder)


def evaluate_bundle(
    bundle: Bundle[Manifest], selection: Selection, early_exit: ExitMode, settings: Settings
) -> Results:
    options = Data.model_validate(selection.data_options(bundle.manifest.recipe.get("data", {})))
    clips = read_data_set(selection.path, options).clips
    split = selection.split_among(clip.split for clip in clips)
    clips = [clip for clip in Provenance.of(bundle).recalled(clips) if selection.has(clip, split)]
    if selection.videos:
        clips = [replace(clip, source=clip.video) for clip in clips if clip.video]
    samples, skipped = read_samples(clips, settings)
    model = Recogniser(bundle)
    found = outcomes_by_vocabulary(model, samples, early_exit)
    scores = summarise(bundle.manifest, found, [skip.clip.gloss for skip in skipped])
    if not scores:
        message = f"No readable clip in the split `{split}` has one of the model's signs."
        raise SignserveError("nothing_to_score", message)
    return Results(split, scores, clip_results(bundle.manifest, found["all"], [skip.clip for skip in skipped]))
