"""Trains and exports any kind of model. A run is one folder, with a checkpoint, curves and a bundle."""

import shlex
from pathlib import Path

from signserve.bundles.bundle import RUN_BUNDLE, Bundle
from signserve.bundles.manifest import AnyManifest, Manifest
from signserve.bundles.migrations import is_unnoted_report
from signserve.cli.outputs import OutputFiles
from signserve.errors import SignserveError
from signserve.recognition.recogniser import Recogniser
from signserve.recognition.tagger import load_tagger
from signserve.settings import Settings
from signserve_training.console import console
from signserve_training.data.activity_corpus import read_activity_data
from signserve_training.data.hands.corpus import read_spelling_data
from signserve_training.data.readers.detect import read_mix
from signserve_training.data.sentence_corpus import prepare_sentences
from signserve_training.data.sign_corpus import prepare_corpus
from signserve_training.data_formats import Layout
from signserve_training.evaluation.reports.training import report
from signserve_training.export.bundle_writer import Destination
from signserve_training.export.signs.bundle import export_signs
from signserve_training.export.vlt.bundle import export_sentences, export_speller, export_tagger
from signserve_training.recipe import AnyRecipe, Recipe, SentenceRecipe, TaggerRecipe, changes_to, read_with
from signserve_training.run.checkpoint import (
    BEST,
    CHECKPOINT,
    Progress,
    find_checkpoint,
    load_checkpoint,
    stored_progress,
)
from signserve_training.run.loop import is_main_process, run_epochs
from signserve_training.tasks.activity.task import ActivityTask
from signserve_training.tasks.sentences.task import SentenceTask
from signserve_training.tasks.signs.base import start_from
from signserve_training.tasks.signs.task import SignTask
from signserve_training.tasks.spelling.task import SpellingTask
from signserve_training.tasks.start_weights import start_front

AnyBundle = Bundle[AnyManifest]
AnyTask = SignTask | SentenceTask | SpellingTask | ActivityTask

REPORT = "report.html"


def train(data: Path, recipe: AnyRecipe, run: Path, settings: Settings, force: bool = False) -> AnyBundle | None:
    """None in every process of a group but the first, and for a model that is only for comparison."""
    destination = Destination(run / RUN_BUNDLE, force)
    destination.check()
    outputs = OutputFiles(settings.cache_dir, "train", force=True)
    if isinstance(recipe, Recipe):
        _check_report(run, outputs, force)
        load_tagger(settings.tagger)  # so that a wrong name is told before the training
    task = _read_task(data, recipe, settings, pooled=any(each.pooled_splits for each in stored_progress(run)))
    progress = fit(task, data, run)
    if not is_main_process():
        return None
    if isinstance(task, SentenceTask) and (reason := task.why_not_servable()):
        scores = {split: task.score(some, task.recipe.training.beam) for split, some in task.corpus.scored().items()}
        console.print(f"No bundle is made, as {reason}. Scores: {scores}")
        return None
    bundle = _export_task(task, progress, destination, settings)
    if isinstance(task, SignTask):
        _check_report(run, outputs, force)  # training may have taken days
        page = report(Recogniser(bundle.of_kind(Manifest)), task.corpus, progress.history)
        outputs.write(run / REPORT, page.encode(errors="backslashreplace"))
        console.print(f"Report: {run / REPORT}")
    return bundle


def export(
    run: Path, data: Path | None, folder: Path, settings: Settings, force: bool = False, layout: Layout | None = None
) -> AnyBundle:
    """A bundle from a checkpoint, finished or not, which is only read. The data is needed again, for fitting.

    `layout` is laid over the run's own options for reading it.
    """
    checkpoint = load_checkpoint(run)
    destination = Destination(folder, force)
    destination.check()
    progress = checkpoint.taken_up(data or checkpoint.progress.data)
    task = _read_task(progress.data, read_with(progress.recipe, layout or Layout()), settings, progress.pooled_splits)
    progress.check_data(task.corpus.fingerprint(), "Name those with --data, and any flags that read them as they were.")
    (find_checkpoint(run / BEST) or checkpoint).restore(task.model)
    return _export_task(task, progress, destination, settings)


def fit(task: AnyTask, data: Path, run: Path) -> Progress:
    """Trains, going on from the run's checkpoint if it has one. The first process ends with the best weights."""
    fingerprint = task.corpus.fingerprint()
    for stored in stored_progress(run):
        if changes := changes_to(stored.recipe, task.recipe):
            flags = shlex.join(part for each in changes for part in ("--set", each))
            advice = f"To go on with it, add {flags}. Otherwise name another --out."
            raise SignserveError("other_run", f"{run} holds a run with another recipe. {advice}")
        stored.check_data(fingerprint, "Name another --out.")
    progress = Progress(recipe=task.recipe, data=data.resolve(), fingerprint=fingerprint.labels)
    start = task.recipe.training.start_from
    if resume := find_checkpoint(run):
        progress = resume.taken_up(progress.data).model_copy(update={"recipe": task.recipe})
    elif start and isinstance(task, SignTask):
        progress.base = start_from(start, task)
    elif start and isinstance(task, SentenceTask):
        start_front(task.model, start)
    progress.content_fingerprint = fingerprint.content
    run_epochs(task, run, progress, resume)
    if is_main_process() and (best := find_checkpoint(run / BEST)):
        best.restore(task.model)
    return progress


def _check_report(run: Path, outputs: OutputFiles, force: bool) -> None:
    path = run / REPORT
    outputs.check(path)
    if force or not path.is_file() or outputs.is_own(path):
        return
    if not ((run / CHECKPOINT).exists() and is_unnoted_report(path.read_bytes())):
        fault = f"{path} is not as `signserve train` wrote it."
        raise SignserveError("not_empty", f"{fault} Name another --out, or pass --force to replace it.")


def _read_task(data: Path, recipe: AnyRecipe, settings: Settings, pooled: bool) -> AnyTask:
    if isinstance(recipe, Recipe):
        corpus = prepare_corpus(read_mix(data, recipe.data), recipe, settings, pooled=pooled)
        counts = ", ".join(f"{len(corpus.split(split))} {split}" for split in ("train", "val", "test"))
        console.print(f"{len(corpus.glosses)} signs; clips: {counts}, {len(corpus.skipped)} skipped")
        return SignTask(corpus, recipe)
    if isinstance(recipe, SentenceRecipe):
        found = prepare_sentences(data, recipe, settings, pooled=pooled)
        console.print(f"{len(found.glosses)} glosses, {len(found.sentences)} sentences, D = {found.window(recipe):.1f}")
        return SentenceTask(found, recipe)
    if isinstance(recipe, TaggerRecipe):
        return ActivityTask(read_activity_data(data, recipe.data), recipe)
    return SpellingTask(read_spelling_data(data, recipe.data), recipe)


def _export_task(task: AnyTask, progress: Progress, destination: Destination, settings: Settings) -> AnyBundle:
    if isinstance(task, SignTask):
        return export_signs(task, progress.base, destination, load_tagger(settings.tagger))
    if isinstance(task, SentenceTask):
        bundle = export_sentences(task, destination)
        if (beam := task.recipe.training.beam) > 1:  # as the papers score; the card has what the server gives
            for split, some in task.corpus.scored().items():
                console.print(f"{split}, with a beam of {beam}: WER {task.score(some, beam)['wer']:.1%}")
        return bundle
    if isinstance(task, ActivityTask):
        return export_tagger(task, destination)
    return export_speller(task, progress.data, destination)
